//! Finds the processes that outlive a test or a scenario. Without `/proc`, it finds none.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::poll::within;
use crate::scratch::Scratch;

/// A process that was killed just before the server's exit may take a moment to go.
const GRACE: Duration = Duration::from_secs(30);

/// Kills the processes that still use the scratch folder after 30 s, and gives the command lines.
pub fn end(scratch: &Scratch) -> Vec<String> {
    within(GRACE, || processes_in(scratch).is_empty());
    let end = |pid: u32| {
        let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        Command::new("sh")
            .args(["-c", &format!("kill -KILL {pid}")])
            .output()
            .ok();
        line.replace('\0', " ").trim().to_owned()
    };
    processes_in(scratch).into_iter().map(end).collect()
}

/// The processes whose `HOME` or working directory is in the folder. A daemon seldom changes both.
fn processes_in(scratch: &Scratch) -> Vec<u32> {
    let home = format!("HOME={}", scratch.path("home").display());
    let is_inside = |pid: &u32| {
        let process = Path::new("/proc").join(pid.to_string());
        let variables = fs::read(process.join("environ")).unwrap_or_default();
        variables
            .split(|byte| *byte == 0)
            .any(|it| it == home.as_bytes())
            || fs::read_link(process.join("cwd")).is_ok_and(|it| it.starts_with(scratch.path("")))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|it| it.file_name().to_str()?.parse().ok());
    pids.filter(is_inside).collect()
}

#[test]
#[cfg(target_os = "linux")]
fn a_process_is_found_by_its_home_or_its_folder() {
    use std::io::{Read, Write};

    use crate::process::Process;

    let scratch = Scratch::new().unwrap();
    let (mut moved, mut without_home) = (scratch.command("cat"), scratch.command("cat"));
    for command in [moved.current_dir("/"), without_home.env_remove("HOME")] {
        let (cat, mut stdin, mut stdout) = Process::spawn_piped(command);
        // The echo proves that `cat` has replaced the forked process.
        stdin.write_all(b"x").unwrap();
        stdout.read_exact(&mut [0]).unwrap();
        assert_eq!(processes_in(&scratch), [cat.pid()]);
    }
    assert!(end(&scratch).is_empty());
}
