//! What a session keeps when it is reopened, and what a project keeps.

use super::*;
use crate::sessions_command::{error, output, parsed};

/// Opens the session in a new server, and gives its mode.
fn reopen(test: &mut Fixture, cwd: &str) -> Value {
    test.editor.quit();
    test.editor = test.another_editor(Mode::Inline);
    test.session = test.editor.session(&test.session.id);
    test.session.load(&test.dirs.root().join(cwd)).result()["modes"]["currentModeId"].take()
}

#[test]
fn a_session_keeps_its_mode_and_its_grants_but_never_allow_all() {
    let mut test = setup().open();
    let turn = begin(&test, bash("ls"));
    test.editor.permission().allow_always();
    turn.finish();
    test.session.set_mode("accept-edits").result();

    assert_eq!(reopen(&mut test, "workspace"), "accept-edits");
    lead_calls(&test, bash("ls -l"));
    assert_eq!(question_count(&test), 0);

    test.session.set_mode("allow-all").result();
    assert_eq!(reopen(&mut test, "workspace"), "ask");

    test.dirs.write("../elsewhere/a", "");
    reopen(&mut test, "elsewhere");
    assert_asks(&test, bash("ls"));
}

#[test]
fn run_takes_its_mode_from_the_flag_or_else_the_file_and_never_from_the_session() {
    let (model, dirs) = with_permissions(json!({"mode": "accept-edits"})).prepare();
    for (file, flags) in [
        ("a", &["--permission-mode", "read-only"][..]),
        ("b", &["--continue"]),
    ] {
        calls_then_done(&model, "lead", [write(file, "")]);
        start(&dirs, &[&["run", "Go"], flags].concat()).exit();
    }

    assert_eq!(dirs.sh("ls"), "b\n");
}

#[test]
fn a_rule_that_is_saved_for_the_project_holds_in_its_other_sessions_until_it_is_revoked() {
    let mut test = setup().open();
    let turn = begin(&test, bash("git status -s"));
    let question = test.editor.permission();
    assert_eq!(
        options(&test.editor)[2],
        "Always in this project: Bash(git status *)"
    );
    question
        .respond(json!({"result": {"outcome": {"outcome": "selected", "optionId": "always-2"}}}));
    turn.finish();

    test.session = test.editor.new_session(&test.dirs.root().join("home"));
    assert_asks(&test, bash("git status"));
    test.session = test.editor.new_session(&test.dirs.workspace());
    lead_calls(&test, bash("git status"));
    assert_eq!(question_count(&test), 2);

    let (dirs, project) = (&test.dirs, test.dirs.workspace().display().to_string());
    assert_eq!(
        parsed(dirs, &["permissions", "list"]),
        json!({&project: ["Bash(git status *)"]})
    );
    assert_contains(
        &error(dirs, &["permissions", "revoke", "Bash(git)"]),
        "has no rule `Bash(git)`",
    );
    output(
        dirs,
        &[
            "permissions",
            "revoke",
            "Bash(git status *)",
            "--project",
            &project,
        ],
    );
    assert_asks(&test, bash("git status"));
}

#[test]
fn a_damaged_file_of_saved_rules_allows_nothing_and_is_not_overwritten() {
    let test = setup().open();
    let file = test
        .dirs
        .write(test.dirs.data_dir().join("permissions.json"), "{oops");

    let turn = begin(&test, bash("ls"));
    let chosen = json!({"outcome": "selected", "optionId": "always-2"});
    test.editor
        .permission()
        .respond(json!({"result": {"outcome": chosen}}));
    turn.finish();

    assert_eq!(notices(&test, "The rule was not saved"), 1);
    assert_eq!(test.dirs.read(file).unwrap(), "{oops");
}
