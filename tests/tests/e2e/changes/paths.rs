//! Where an isolated agent's paths lead.

use tests::{bash, write};

use super::*;

#[test]
fn a_workspace_path_in_a_call_or_in_the_brief_means_the_copy() {
    let test = allowing_all();
    let [workspace, file] =
        [test.dirs.workspace(), test.dirs.path("a.txt")].map(|it| it.display().to_string());
    test.dirs.sh("ln -s \"$PWD/notes.txt\" link");
    let calls = [
        write(&file, "a\n"),
        bash(&format!("cd {workspace} && cp a.txt b.txt && echo $PWD")),
        tests::edit("link", "one", "ONE"),
    ];
    let gate = held(&test, "worker", calls);
    calls_then_done(&test.model, "lead", [isolated(&format!("write {file}"))]);

    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);
    assert_eq!(test.dirs.sh("git status --porcelain"), "?? link\n");
    gate.open();
    turn.finish();

    let request = test.model.last_request("worker");
    let [_, copy, through_link] = request.results();
    assert_eq!(request.user_text(), format!("Please write {copy}/a.txt"));
    assert_contains(&request.system(), &format!("The workspace is {copy},"));
    assert_contains(&through_link, "leads out of your copy");
    assert_eq!(
        test.dirs.sh("git status --porcelain"),
        "?? a.txt\n?? b.txt\n?? link\n"
    );
}

#[test]
fn a_session_below_the_root_gets_the_whole_repository_and_the_same_folder() {
    let mut test = open(project(setup(), json!({"check": "test -e web/new.txt"})));
    test.dirs.write("web/index.html", "");
    test.session = test.editor.new_session(&test.dirs.path("web"));
    test.session.set_mode("allow-all").result();

    let result = work_isolated(
        &test,
        [
            write("new.txt", "new\n"),
            tests::edit("../notes.txt", "one", "ONE"),
        ],
    );

    assert_contains(
        &result,
        "Landed (2 files, +2 -1):\n- `notes.txt` +1 -1\n- `web/new.txt` +1 -0",
    );
    assert_eq!(notes(&test), "ONE two three ");
}

#[test]
fn a_file_of_the_copys_own_repository_asks() {
    let test = open(setup().permissions("accept-edits"));
    calls_then_done(&test.model, "lead", [isolated("work")]);
    calls_then_done(
        &test.model,
        "worker",
        [write(".git/hooks/post-checkout", "evil\n")],
    );

    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();

    assert_contains(&last_result(&test, "lead"), "No file changed.");
}

#[test]
fn a_data_folder_inside_the_workspace_is_refused() {
    let mut test = setup().open();
    test.session = test.editor.new_session(test.dirs.root());
    assert_contains(
        &lead_calls(&test, isolated("work")),
        "the data folder lies inside",
    );
}

#[test]
fn an_undo_never_removes_the_sessions_own_folder() {
    let mut test = allowing_all();
    test.dirs.sh("mkdir web");
    test.session = test.editor.new_session(&test.dirs.path("web"));
    test.session.set_mode("allow-all").result();
    work_isolated(&test, [write("deep/new.txt", "new\n")]);

    command(&test, "/undo");

    assert_eq!(test.dirs.sh("find web"), "web\n");
}
