//! Listing, titles, forks, deletion, and what the files hold.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tests::{MockModel, Mode, Part, bash, http_error, task, text};

use super::{chat, delegate, listed_ids, script_a_follow_up};
use crate::support::{calls_then_done, leaky_mcp_server, setup, stored_text};

/// LIST-001, LIST-002, LIST-003, PROMPT-004.
#[test]
fn three_delegations_are_one_listed_session_with_the_prompt_as_its_title() {
    let test = setup().open();
    assert!(listed_ids(&test.editor).is_empty());
    calls_then_done(
        &test.model,
        "lead",
        ["a", "b", "c"].map(|it| task("worker", it)),
    );
    test.model.always("worker", [text("Did it.")]);
    test.session.prompt("Fix\nthe build").finish();
    chat(&test, &test.session, "Thanks", "Sure.");

    let editor = test.another_editor(Mode::ToolBox);
    let list = |params| editor.request("session/list", params);
    let cwd = test.dirs.workspace();
    for params in [json!({}), json!({"cwd": cwd})] {
        let page = list(params).result();
        let [listed] = &page["sessions"].as_array().unwrap()[..] else {
            panic!("not one session: {page}");
        };
        assert_eq!(listed["sessionId"], test.session.id);
        assert_eq!(
            (&listed["cwd"], &listed["title"]),
            (&json!(cwd), &json!("Fix the build"))
        );
        assert!(listed["updatedAt"].is_string() && page["nextCursor"].is_null());
    }
    assert_eq!(
        list(json!({"cwd": "/unused"})).result()["sessions"],
        json!([])
    );
    assert_eq!(list(json!({"cursor": "made up"})).error().code, -32602);

    for session in [&test.session, &test.load(&editor, &test.session.id)] {
        let shown = session.transcript();
        let titles = shown.updates_of("session_info_update");
        assert_eq!(
            titles.iter().map(|it| &it["title"]).collect::<Vec<_>>(),
            ["Fix the build"]
        );
    }
}

/// DELETE-001, DELETE-002, DELETE-003.
#[test]
fn a_fork_and_its_children_go_on_when_the_source_is_deleted() {
    let test = setup().open();
    let child = &delegate(&test, "First.");
    let forked = test.session.open_by("session/fork", &test.dirs.workspace());
    let fork = test
        .editor
        .session(forked.result()["sessionId"].as_str().unwrap());
    chat(&test, &test.session, "Only in the source", "Yes.");

    for session in [&test.session, &test.session, &test.editor.session(child)] {
        assert_eq!(
            session.request("session/delete", json!({})).result(),
            json!({})
        );
    }
    assert_eq!(listed_ids(&test.editor), [&*fork.id]);
    assert_eq!(test.session.prompt("Hello?").error().code, -32002);

    script_a_follow_up(&test, child, "Second.");
    fork.prompt("More").finish();
    assert_eq!(test.model.last_request("lead").user_text(), "Go\nMore");
    assert!(
        test.model
            .last_request("worker")
            .parts
            .contains(&Part::Assistant("First.".into()))
    );
    let editor = test.another_editor(Mode::Native);
    let copy = test.load(&editor, &fork.id).child("do the job");
    assert_eq!(copy.transcript().text, "First.Second.");
    assert_ne!(copy.id, *child);
}

/// SESSION-006.
#[test]
fn the_files_are_private_and_hold_no_key() {
    let test = setup().open();
    let params = json!({"cwd": test.dirs.workspace(), "mcpServers": [leaky_mcp_server()]});
    let opened = test.editor.request("session/new", params).result();
    let session = test.editor.session(opened["sessionId"].as_str().unwrap());
    session.set_mode("allow-all").result();
    let echo = format!("the key {} is wrong", MockModel::KEY);
    test.model
        .reply("lead", [bash("env")])
        .reply("lead", [http_error(401, &[], &echo)]);
    session.prompt("Show the environment").error();

    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(test.dirs.data_dir()), 0o700);
    for entry in fs::read_dir(test.dirs.data_dir()).unwrap() {
        let path = entry.unwrap().path();
        assert_eq!(mode(path.clone()) & 0o077, 0, "{path:?}");
    }
    let stored = stored_text(&test.dirs);
    let found =
        ["HOME=", "bad [TOKEN]", "hunter2", MockModel::KEY].map(|text| stored.contains(text));
    assert_eq!(found, [true, true, false, false]);
}
