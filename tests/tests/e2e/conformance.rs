//! The rules of the conformance test kit that no other subject covers.

use acp_schema as acp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tests::{Capability, Editor, Mode, bash, call, read, text, thought, write};

use crate::external_support::{
    delegate, led_by, mock_agent, open_lead, open_with, prompted, start_editor,
};
use crate::support::{assert_contains, calls_then_done, lead_delegates, setup, setup_in};

in_every_mode!(every_message_fits_the_schema);

/// The protocol's types, from which its JSON Schema is generated, drop an unknown key or an
/// invalid value when they read it. So only what fits the schema is written back unchanged.
#[track_caller]
fn assert_fits<T: DeserializeOwned + Serialize>(sent: &Value) {
    let typed = T::deserialize(sent).unwrap_or_else(|error| panic!("{error}: {sent}"));
    assert_eq!(json!(typed), *sent);
}

/// Checks the server's requests and notifications, and the root keys of all its messages.
#[track_caller]
fn assert_all_fit(editor: &Editor) {
    for message in editor.received() {
        let known = ["jsonrpc", "id", "method", "params", "result", "error"];
        let mut keys = message.as_object().expect("an object").keys();
        assert!(keys.all(|key| known.contains(&key.as_str())), "{message}");
        let check = match message["method"].as_str() {
            None => continue,
            Some("session/update") => assert_fits::<acp::SessionNotification>,
            Some("session/request_permission") => assert_fits::<acp::RequestPermissionRequest>,
            Some("fs/read_text_file") => assert_fits::<acp::ReadTextFileRequest>,
            Some("fs/write_text_file") => assert_fits::<acp::WriteTextFileRequest>,
            Some("terminal/create") => assert_fits::<acp::CreateTerminalRequest>,
            Some("terminal/wait_for_exit") => assert_fits::<acp::WaitForTerminalExitRequest>,
            Some("terminal/output") => assert_fits::<acp::TerminalOutputRequest>,
            Some("terminal/release") => assert_fits::<acp::ReleaseTerminalRequest>,
            Some(other) => panic!("an unexpected method, {other}"),
        };
        check(&message["params"]);
    }
}

/// SCHEMA-001, SCHEMA-002, SUBAGENT-015.
fn every_message_fits_the_schema(mode: Mode) {
    let setup = setup_in(mode)
        .offering(Capability::Fs)
        .offering(Capability::Terminal);
    let test = setup.permissions("accept-edits").open();
    test.editor.set_terminal_outcome("ok", 0);
    lead_delegates(&test.model);
    let plan = call("plan", json!({"entries": [{"content": "Look"}]}));
    let steps = [
        thought("Hm", "seal"),
        plan,
        write("a.txt", "A"),
        bash("make"),
    ];
    calls_then_done(&test.model, "worker", steps);

    let turn = test.session.prompt("Go");
    test.editor.permission().allow();

    assert_fits::<acp::PromptResponse>(&turn.result());
    let workspace = test.dirs.workspace();
    assert_fits::<acp::LoadSessionResponse>(&test.session.load(&workspace).result());
    let listed = test.editor.request("session/list", json!({}));
    assert_fits::<acp::ListSessionsResponse>(&listed.result());
    let received = test.editor.received();
    assert_fits::<acp::InitializeResponse>(&received[0]["result"]);
    assert_fits::<acp::NewSessionResponse>(&received[1]["result"]);
    assert_all_fit(&test.editor);
}

/// What an agent might send that this editor must not see as it is.
fn unruly_updates() -> [Value; 6] {
    let choices = json!([{"value": "a", "name": "A"}, {"value": "b", "name": "B"}]);
    let option =
        json!({"id": "x", "name": "X", "type": "select", "currentValue": "a", "options": choices});
    let words = json!({"type": "text", "text": "Hi"});
    [
        json!({"sessionUpdate": "config_option_update", "configOptions": [option]}),
        json!({"sessionUpdate": "session_message_chunk", "messageId": "m", "content": words}),
        json!({"sessionUpdate": "compaction_update", "compactionId": "c", "status": "completed"}),
        json!({"sessionUpdate": "plan_removed", "planId": "p"}),
        json!({"sessionUpdate": "tool_call", "toolCallId": "1", "title": "T", "status": "completed", "custom": 1}),
        json!({"sessionUpdate": "agent_message_chunk", "content": words, "custom": 1}),
    ]
}

/// SUBAGENT-006, SUBAGENT-013, SUBAGENT-014, SCHEMA-002. The harness refuses what would break
/// CLIENTCAP-003, CLIENTCAP-005 or CLIENTCAP-006.
#[test]
fn an_unruly_child_breaks_no_rule() {
    let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);

    child.update(json!({"sessionUpdate": "subagent_update", "sessionId": "kid", "cwd": "sub", "state": {"state": "running"}}));
    for update in unruly_updates() {
        child.update_in("kid", update.clone());
        child.update(update);
    }
    child.request(
        "elicitation/create",
        json!({"mode": "form", "message": "Name?"}),
    );
    assert_eq!(child.receive()["error"]["code"], -32601);
    child.finish("Did it.");
    child.update(
        json!({"sessionUpdate": "subagent_update", "sessionId": "kid", "state": {"state": "idle"}}),
    );
    turn.finish();

    let shown = test.session.child("do the job").transcript();
    let folder = &shown.updates_of("subagent_update")[0]["cwd"];
    assert_eq!(*folder, json!(test.dirs.path("sub")));
    let grandchild = test.editor.session(&shown.children()[0]).transcript();
    for shown in [shown, grandchild] {
        assert_contains(&shown.text, "Hi");
        for kind in ["config_option_update", "session_message_chunk"] {
            assert!(shown.updates_of(kind).is_empty(), "{kind}");
        }
    }
    assert_all_fit(&test.editor);
}

/// SCHEMA-002, ERROR-008. The harness refuses what would break CLIENTCAP-005 or CLIENTCAP-006.
#[test]
fn an_unruly_lead_breaks_no_rule() {
    let (test, _puppet, mut lead, _) = open_lead(setup(), &[]);
    for reserved in [-32050, -32850] {
        let turn = test.session.prompt("Go");
        lead.expect("session/prompt");

        for update in unruly_updates() {
            lead.update(update);
        }
        lead.refuse(reserved, "Out of biscuits");

        assert_eq!(turn.error().code, -32603);
    }
    assert_all_fit(&test.editor);
}

/// AUTH-001.
#[test]
fn a_login_method_is_offered_once() {
    let agent = mock_agent();
    let (_model, dirs) = led_by(setup(), &agent).prepare();
    let methods = ["web", "key", "web"].map(|id| json!({"id": id, "name": id}));

    let (_editor, introduction) = start_editor(&dirs, &agent, &[], json!(methods));

    let offered = introduction["authMethods"].as_array().unwrap();
    let ids: Vec<_> = offered.iter().map(|method| &method["id"]).collect();
    assert_eq!(ids, ["web", "key"]);
}

/// ADDDIRS-001.
#[test]
fn an_additional_directory_is_part_of_the_workspace() {
    let test = setup().open();
    let file = test
        .dirs
        .write(test.dirs.root().join("extra/a.txt"), "Inside");
    let open = |folder: Value| {
        let params = json!({"cwd": test.dirs.workspace(), "mcpServers": [], "additionalDirectories": [folder]});
        test.editor.request("session/new", params)
    };
    assert_eq!(open(json!("extra")).error().code, -32602);
    let opened = open(json!(file.parent())).result();
    let session = test.editor.session(opened["sessionId"].as_str().unwrap());
    calls_then_done(
        &test.model,
        "lead",
        [text("Reading"), read("../extra/a.txt")],
    );

    session.prompt("Go").finish();

    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "Inside");
}
