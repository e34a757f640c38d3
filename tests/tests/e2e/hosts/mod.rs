//! Subagents on a host, through `exec`. `cargo xtask interop` has `ssh` and Kubernetes.

mod external;
mod failures;
mod files;
mod limits;
mod settings;

use serde_json::{Value, json};
use tests::{Fixture, Part, Setup, Step, TestDirs, bash, text};

use crate::changes::{command, last_result, lead_calls, task_with};
use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

/// The far home folder, below the test's folder.
const HOME: &str = "far";

/// Adds the host `box`, with further keys, and puts `worker` on it.
pub(crate) fn on_box(setup: Setup, keys: Value) -> Setup {
    setup.config(|config| {
        config["hosts"]["box"] = json!({"type": "exec", "command": ["../../../reach"]});
        for (key, value) in keys.as_object().into_iter().flatten() {
            config["hosts"]["box"][key] = value.clone();
        }
        config["agents"]["worker"]["host"] = "box".into();
    })
}

/// Writes the program that reaches `box`. As with `ssh`, no signal to it gets to the far side.
/// It first runs `before`, which may start `"$@"` in its own way.
pub(crate) fn reach_with(dirs: &TestDirs, before: &str) {
    let (root, path) = (dirs.root().display(), std::env::var("PATH").unwrap());
    let script = format!(
        "#!/bin/sh\nexport PATH='{path}' HOME='{root}/{HOME}' FAR=far\ncd '{root}'\n\
         command -v setsid >/dev/null && set -- setsid -w \"$@\"\n{before}\nexec \"$@\"\n"
    );
    dirs.write("../next", &script);
    dirs.sh("cp ../next ../new; chmod +x ../new; mv ../new ../reach");
}

fn open(setup: Setup) -> Fixture {
    let test = setup.open();
    reach_with(&test.dirs, "");
    test.dirs.write("notes.txt", "one\n");
    test.dirs.write(".gitignore", "*.log\nbuild/\n");
    test.dirs.commit_all();
    test
}

fn allowing_all(keys: Value) -> Fixture {
    open(on_box(setup(), keys).permissions("allow-all"))
}

/// Has `worker` make the calls one after the other, and gives the lead's result.
#[track_caller]
fn work(test: &Fixture, calls: impl IntoIterator<Item = Step>) -> String {
    script(test, calls);
    lead_calls(test, task_with("work", json!({})))
}

fn script(test: &Fixture, calls: impl IntoIterator<Item = Step>) {
    for step in calls.into_iter().chain([text("Done.")]) {
        test.model.reply("worker", [step]);
    }
}

/// The results of the calls in `worker`'s last task.
#[track_caller]
fn results<const N: usize>(test: &Fixture) -> [String; N] {
    let parts = test.model.last_request("worker").parts.into_iter();
    let results = parts.filter_map(|part| match part {
        Part::Result { text, .. } => Some(text),
        _ => None,
    });
    Vec::from_iter(results).try_into().unwrap()
}

/// A step that runs a script in the workspace, in the middle of a reply.
fn meanwhile(test: &Fixture, script: &str) -> Step {
    let (script, folder) = (script.to_owned(), test.dirs.workspace());
    tests::run(move || {
        let mut sh = std::process::Command::new("sh");
        assert!(
            sh.args(["-ec", &script])
                .current_dir(&folder)
                .status()
                .unwrap()
                .success()
        );
    })
}
