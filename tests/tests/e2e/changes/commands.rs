//! `/changes`, `/diff`, `/apply`, `/undo` and their `sessions` commands.

use tests::{bash, write};

use super::*;
use crate::sessions_command::{error, output, parsed};

#[test]
fn an_undo_keeps_later_edits_and_one_that_conflicts_changes_nothing() {
    let test = allowing_all();
    work_isolated(&test, [shout("one"), write("new.txt", "new\n")]);
    test.dirs.write("notes.txt", &NOTES.replace("one", "ONE!"));

    assert_eq!(
        refusal(&test, "/undo worker#1"),
        "nothing was undone: it conflicts with other changes in `notes.txt`; take out the later changes first"
    );
    assert!(test.dirs.read("new.txt").is_some());

    test.dirs.write(
        "notes.txt",
        &NOTES.replace("one", "ONE").replace("three", "mine"),
    );
    command(&test, "/undo `Worker#1`");
    assert_eq!(
        (&*notes(&test), test.dirs.read("new.txt")),
        ("one two mine ", None)
    );
    assert_contains(&refusal(&test, "/undo worker#1"), "it is undone already");
    assert_contains(
        &refusal(&test, "/undo worker#7"),
        "Subagents: worker#1 (completed).",
    );
    assert_contains(&refusal(&test, "/apply"), "write a subagent's label");
    assert_contains(
        &command(&test, "/diff worker#1"),
        "```diff\ndiff --git a/new.txt b/new.txt",
    );
}

#[test]
fn the_command_line_shows_diffs_undoes_and_applies_and_the_lead_is_told() {
    let test = allowing_all();
    work_isolated(
        &test,
        [
            shout("one"),
            bash(r"printf '\0\377' > binary"),
            write("x.log", "log\n"),
        ],
    );
    let (dirs, worker) = (&test.dirs, &*child(&test, "worker#1"));

    assert_contains(
        &output(dirs, &["sessions", "show", &test.session.id]),
        "`worker#1`: Landed (2 files, +1 -1)",
    );
    assert_contains(
        &error(dirs, &["sessions", "apply", worker]),
        "it has landed already",
    );
    output(dirs, &["sessions", "undo", worker]);
    assert_eq!(dirs.sh("git status --porcelain"), "");
    let change = &parsed(dirs, &["sessions", "show", worker])["changes"][0];
    assert_eq!(
        (&change["state"], &change["files"][1]["added"]),
        (&json!("undone"), &json!(1))
    );

    test.model
        .reply("lead", [text("I see.")])
        .reply("lead", [text("Yes.")]);
    test.session.prompt("Next").finish();
    test.session.prompt("And then").finish();
    let told = test.model.last_request("lead").user_text();
    assert_eq!(told.matches("Undid the change of `worker#1`").count(), 1);

    dirs.write(
        "../change.patch",
        &output(dirs, &["sessions", "diff", worker]),
    );
    let by_git = dirs.sh("git apply ../change.patch; cksum *; git checkout -q .; rm binary");
    output(dirs, &["sessions", "apply", worker]);
    assert_eq!(dirs.sh("cksum *"), by_git);
    assert_contains(
        &output(dirs, &["sessions", "diff", "--ignored", worker]),
        "+++ b/x.log",
    );
    dirs.configure("agents: {lead: {model: 'script:none.yml'}}");
    dirs.write("../home/.config/acp-server/none.yml", "- say: Hello");
    assert_contains(&output(dirs, &["doctor"]), "; 1 on the disk");
}

#[test]
fn a_change_lasts_until_the_last_session_that_names_it_is_deleted() {
    let test = allowing_all();
    work_isolated(&test, [write("secret.txt", "only here\n")]);
    let blob = test.dirs.sh("git hash-object secret.txt");
    command(&test, "/undo");
    test.model
        .reply("worker", [shout("one")])
        .reply("worker", [tests::http_error(400, &[], "No.")]);
    lead_calls(&test, isolated("fail"));
    let fork = test
        .session
        .open_by("session/fork", &test.dirs.workspace())
        .result();
    let fork = fork["sessionId"].as_str().unwrap();
    let mut other = test.editor.new_session(&test.dirs.workspace());
    other.set_mode("allow-all").result();
    let mut test = test;
    std::mem::swap(&mut test.session, &mut other);
    work_isolated(&test, [shout("three")]);
    let (dirs, find) = (
        &test.dirs,
        format!(
            "git --git-dir=$(echo ../data/changes/projects/*/store.git) cat-file -p {} || :",
            blob.trim()
        ),
    );

    assert_lacks(
        &output(dirs, &["sessions", "delete", &other.id]),
        "had not landed",
    );
    assert_contains(
        &output(dirs, &["sessions", "diff", &format!("{fork}/worker#2")]),
        "+ONE",
    );
    assert_eq!(dirs.sh(&find), "only here\n");

    let deleted = output(dirs, &["sessions", "delete", fork]);
    assert_contains(
        &deleted,
        "The change of worker#2 (1 file, +1 -1) had not landed",
    );
    assert_eq!(dirs.sh(&find), "");
    dirs.sh("rm -rf .git");
    command(&test, "/undo");
    assert_eq!(notes(&test), "one two three ");

    output(dirs, &["sessions", "delete", &test.session.id]);
    assert_eq!(dirs.sh("find ../data/changes -type f -size +1"), "");
}
