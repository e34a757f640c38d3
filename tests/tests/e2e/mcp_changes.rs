//! MCP servers that change, speak another revision, or could run the workspace's code.

use serde_json::json;
use tests::{MockMcp, call, http_error, text};

use crate::mcp::{offered, open, say, turn};
use crate::support::{assert_contains, assert_lacks, setup};

#[test]
fn a_changed_list_of_tools_is_offered_from_the_next_step_on() {
    for mcp in [MockMcp::default(), MockMcp::modern()] {
        let test = open(setup(), "allow-all", &[mcp.stdio("db", "serve")]);
        // The string is repaired to the boolean that the schema asks for.
        turn(
            &test,
            [call(
                "mcp__db__reply",
                json!({"content": [], "grow": "true"}),
            )],
        );
        assert!(offered(&test, "lead").contains(&"mcp__db__extra".to_owned()));
    }
}

#[test]
fn a_server_that_speaks_only_the_newest_revision_works() {
    let mcp = MockMcp::modern();
    for server in [mcp.stdio("db", "serve"), mcp.http("db")] {
        let test = open(setup(), "allow-all", &[server]);
        turn(&test, [say("modern")]);
        assert_eq!(test.model.last_request("lead").results(), ["modern"]);
    }
}

#[test]
fn a_server_that_keeps_exiting_is_not_started_at_every_step() {
    let mcp = MockMcp::default();
    let test = open(setup(), "allow-all", &[mcp.stdio("db", "serve")]);
    turn(&test, vec![call("mcp__db__die", "{}"); 20]);
    let starts = mcp.received("initialize").len();
    assert!((2..6).contains(&starts), "{starts}");
}

#[test]
fn a_model_that_takes_no_images_gets_the_result_without_them() {
    let mcp = MockMcp::default();
    let test = open(setup(), "allow-all", &[mcp.stdio("db", "serve")]);
    let image = json!({"type": "image", "data": "AAAA", "mimeType": "image/png"});
    test.model.reply(
        "lead",
        [call("mcp__db__reply", json!({"content": [image]}))],
    );
    test.model.reply(
        "lead",
        [http_error(400, &[], "unknown variant `image_url`")],
    );
    test.model.reply("lead", [text("Done.")]);

    test.session.prompt("Go").finish();

    let request = test.model.last_request("lead");
    assert_contains(&request.raw_body, "Only the user sees the images");
    assert_lacks(&request.raw_body, "base64,AAAA");
}

#[test]
fn a_server_that_is_a_script_of_the_workspace_starts_only_if_the_user_agrees() {
    for is_allowed in [false, true] {
        let server = json!({"command": "sh", "args": ["server.sh"]});
        let (model, dirs) = setup()
            .config(|it| it["mcp_servers"]["db"] = server)
            .prepare();
        dirs.write("server.sh", "touch ran");
        model.always("lead", [text("Hello.")]);
        let editor = tests::Editor::start(&mut dirs.command(), &[]);
        let session = editor.new_session(&dirs.workspace());

        let first = session.prompt("Hi");
        let permission = editor.permission();
        assert_eq!(dirs.read("ran"), None);
        permission.choose(if is_allowed {
            "allow_once"
        } else {
            "reject_once"
        });
        first.finish();
        session.prompt("Asked only once").finish();

        assert_eq!(dirs.read("ran").is_some(), is_allowed);
    }
}

#[test]
fn a_script_that_appears_later_is_not_run_by_a_restart_unless_the_user_agrees() {
    for (option, is_allowed) in [("reject_once", false), ("allow_once", true)] {
        let mcp = MockMcp::default();
        let test = open(setup(), "ask", &[mcp.stdio("db", "sh server.sh ; serve")]);
        test.model.reply("lead", [text("Hello.")]);
        test.session.prompt("Hi").finish();
        test.dirs.write("server.sh", "touch ran");

        // The second call would start the server again.
        let calls = [call("mcp__db__die", "{}"), say("again")];
        test.model.reply("lead", calls);
        test.model.always("lead", [text("Done.")]);
        let second = test.session.prompt("Go");
        test.editor.permission().allow();
        test.editor.permission().allow();
        let start = test.editor.permission();
        assert_eq!(test.dirs.read("ran"), None);
        start.choose(option);
        second.finish();

        assert_eq!(test.dirs.read("ran").is_some(), is_allowed);
        assert_eq!(offered(&test, "lead").is_empty(), !is_allowed);
    }
}

#[test]
fn python_does_not_look_for_a_module_in_the_workspace() {
    let mcp = MockMcp::default();
    let server = mcp.stdio(
        "db",
        r#": python -m notes; echo "$PYTHONSAFEPATH" > ../safe; serve"#,
    );
    let test = open(setup(), "ask", &[server]);
    mcp.wait_for("initialize");
    assert_eq!(test.dirs.read("../safe").unwrap(), "1\n");
}
