//! Finds the processes that outlive a scenario. Without `/proc`, it finds none.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::poll::within;
use crate::scratch::Scratch;

/// A process that was killed just before the server's exit may take a moment to go.
const GRACE: Duration = Duration::from_secs(30);

/// Kills what still lives in the scratch folder after the grace, and gives the command lines.
pub(super) fn end(scratch: &Scratch) -> Vec<String> {
    within(GRACE, || living_in(scratch).is_empty());
    let end = |pid: u32| {
        let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        Command::new("sh")
            .args(["-c", &format!("kill -KILL {pid}")])
            .output()
            .ok();
        line.replace('\0', " ").trim().to_owned()
    };
    living_in(scratch).into_iter().map(end).collect()
}

/// Those with its home or a working directory in it: a daemon drops one, but hardly both.
fn living_in(scratch: &Scratch) -> Vec<u32> {
    let home = format!("HOME={}", scratch.path("home").display());
    let lives_there = |pid: &u32| {
        let process = Path::new("/proc").join(pid.to_string());
        let variables = fs::read(process.join("environ")).unwrap_or_default();
        variables
            .split(|byte| *byte == 0)
            .any(|it| it == home.as_bytes())
            || fs::read_link(process.join("cwd")).is_ok_and(|it| it.starts_with(scratch.path("")))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|it| it.file_name().to_str()?.parse().ok());
    pids.filter(lives_there).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_is_found_by_its_home_or_its_folder() {
    use crate::client::Client;

    let scratch = Scratch::new().unwrap();
    let (mut moved, mut homeless) = (scratch.command("cat"), scratch.command("cat"));
    for command in [moved.current_dir("/"), homeless.env_remove("HOME")] {
        let mut cat = Client::start(command, GRACE).unwrap();
        cat.send(&0.into());
        cat.receive().unwrap();
        assert_eq!(living_in(&scratch), [cat.pid()]);
    }
    assert!(end(&scratch).is_empty());
}
