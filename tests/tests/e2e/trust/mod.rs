//! What lets a team run unwatched: the sandbox, rules, stored grants, prices and budgets.

mod budgets;
mod external;
mod grants;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;

use std::io::Write;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tests::{Fixture, Mode, Setup, Step, bash, call, read, text, write};

use crate::changes::{last_result, lead_calls, question_count};
use crate::command_line::start;
use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

/// Asks bubblewrap itself, so that a fault of the server cannot switch these tests off.
pub(crate) static HAS_SANDBOX: LazyLock<bool> = LazyLock::new(|| {
    let args =
        "--unshare-user --unshare-pid --unshare-net --ro-bind / / --proc /proc true".split(' ');
    let works = (Command::new("bwrap").args(args).output()).is_ok_and(|it| it.status.success());
    if !works {
        // `eprintln!` is hidden for a test that passes.
        let note =
            "\nnote: bubblewrap is missing or forbidden, so the tests that need it are left out";
        let _ = writeln!(std::io::stderr(), "{note}");
    }
    works
});

pub(crate) fn with_permissions(section: Value) -> Setup {
    setup().config(|config| config["permissions"] = section)
}

/// The labels of the last question's options.
fn options(editor: &tests::Editor) -> Vec<String> {
    let request = editor
        .received_params("session/request_permission")
        .pop()
        .unwrap();
    let options = request["options"].as_array().unwrap().iter();
    options
        .map(|it| it["name"].as_str().unwrap().to_owned())
        .collect()
}

/// Starts a turn in which the lead makes one call.
pub(crate) fn begin(test: &Fixture, call: Step) -> tests::Pending {
    calls_then_done(&test.model, "lead", [call]);
    test.session.prompt("Go")
}

/// Runs a turn whose one call must ask, and rejects that.
#[track_caller]
pub(crate) fn assert_asks(test: &Fixture, call: Step) {
    let turn = begin(test, call);
    test.editor
        .permission_during(&turn)
        .expect("a question")
        .reject();
    turn.finish();
}

/// How many notices have this text.
pub(crate) fn notices(test: &Fixture, text: &str) -> usize {
    let updates = test
        .editor
        .received_params("session/update")
        .into_iter()
        .map(|mut it| it["update"].take());
    let notices = updates.filter(|it| it["title"].as_str().is_some_and(|it| it.starts_with('⚠')));
    notices.filter(|it| it.to_string().contains(text)).count()
}
