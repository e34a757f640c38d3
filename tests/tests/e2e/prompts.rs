//! What reaches the model: the prompt's content, the system prompt and the tools.

use serde_json::{Value, json};
use tests::{Api, Part, Request, Setup, task, text};

use crate::support::{assert_contains, assert_lacks, calls_then_done, lead_delegates, setup};

in_every_api!(
    an_answer_streams_to_the_editor,
    an_image_reaches_the_model,
    a_resource_link_reaches_the_model,
    an_embedded_resource_reaches_the_model,
    each_agent_is_told_its_instructions_and_the_workspace,
    an_agent_is_offered_only_its_own_tools,
);

/// A PNG file of one pixel.
const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// The request that a question with this attachment leads to.
fn request_with(api: Api, attachment: Value) -> Request {
    let test = Setup::new(api).open();
    test.model.reply("lead", [text("I see.")]);
    let question = json!({"type": "text", "text": "What is this?"});
    test.session.prompt_with(&[question, attachment]).finish();

    let request = test.model.last_request("lead");
    assert_contains(&request.user_text(), "What is this?");
    request
}

/// PROMPT-001, PROMPT-002, META-001, TRANSPORT-001, TRANSPORT-002.
fn an_answer_streams_to_the_editor(api: Api) {
    let test = Setup::new(api).open();
    test.model
        .reply("lead", [text("Grüße,\n"), text("世界 \u{2028}🦀")]);
    let params = json!({"prompt": [{"type": "text", "text": "Say hi 👋"}], "_meta": {"trace": 1}});

    test.session.request("session/prompt", params).finish();

    assert_eq!(test.session.transcript().text, "Grüße,\n世界 \u{2028}🦀");
    assert_eq!(test.model.last_request("lead").user_text(), "Say hi 👋");
}

/// PROMPTCAP-001.
fn an_image_reaches_the_model(api: Api) {
    let request = request_with(
        api,
        json!({"type": "image", "mimeType": "image/png", "data": PIXEL}),
    );
    let image = Part::Image {
        mime_type: "image/png".into(),
        data: PIXEL.into(),
    };
    assert!(request.parts.contains(&image));
}

/// PROMPT-003.
fn a_resource_link_reaches_the_model(api: Api) {
    let link = json!({"type": "resource_link", "name": "notes", "uri": "file:///project/notes.md"});
    assert_contains(&request_with(api, link).user_text(), "/project/notes.md");
}

/// PROMPTCAP-003.
fn an_embedded_resource_reaches_the_model(api: Api) {
    let resource = json!({"uri": "file:///project/main.rs", "text": "fn unsaved() {}"});
    let said = request_with(api, json!({"type": "resource", "resource": resource})).user_text();
    assert_contains(&said, "/project/main.rs");
    assert_contains(&said, "fn unsaved() {}");
}

fn each_agent_is_told_its_instructions_and_the_workspace(api: Api) {
    let test = Setup::new(api)
        .config(|config| {
            config["agents"]["lead"]["system_prompt"] = "You plan.".into();
            config["agents"]["worker"]["system_prompt"] = "You toil.".into();
        })
        .open();
    test.dirs.write("AGENTS.md", "Indent with seven spaces.");
    let session = test.editor.new_session(&test.dirs.workspace());
    lead_delegates(&test.model);
    test.model.reply("worker", [text("Did it.")]);

    session.prompt("Go").finish();

    for (agent, own, other) in [
        ("lead", "You plan.", "You toil."),
        ("worker", "You toil.", "You plan."),
    ] {
        let system = test.model.last_request(agent).system();
        assert_contains(&system, own);
        assert_lacks(&system, other);
        assert_contains(&system, &test.dirs.workspace().to_string_lossy());
        assert_contains(&system, "Indent with seven spaces.");
    }
}

fn an_agent_is_offered_only_its_own_tools(api: Api) {
    let test = Setup::new(api).open();
    calls_then_done(&test.model, "lead", [task("explorer", "look")]);
    test.model.reply("explorer", [text("Looked.")]);

    test.session.prompt("Go").finish();

    let offered = test.model.last_request("lead").tool_names();
    for name in ["task", "read", "grep", "glob", "write", "edit", "bash"] {
        assert!(offered.iter().any(|it| it == name), "{name} in {offered:?}");
    }
    let mut offered = test.model.last_request("explorer").tool_names();
    offered.sort();
    assert_eq!(offered, ["glob", "grep", "read"]);
}

/// The lead's `task` tool, as JSON text.
fn task_tool(setup: Setup) -> String {
    let test = setup
        .config(|config| config["agents"]["lead"]["description"] = "Makes plans".into())
        .open();
    test.model.reply("lead", [text("Hello")]);
    test.session.prompt("Hi").finish();
    test.model.last_request("lead").tool("task").to_string()
}

#[test]
fn the_task_tool_lists_every_other_agent() {
    let tool = task_tool(setup());
    for part in [
        "worker",
        "Makes changes",
        "tester",
        "Runs checks",
        "explorer",
        "Finds things",
    ] {
        assert_contains(&tool, part);
    }
    assert_lacks(&tool, "Makes plans");
}

#[test]
fn the_only_agent_of_a_pool_may_delegate_to_itself() {
    let alone =
        setup().config(|config| config["agents"] = json!({"lead": config["agents"]["lead"]}));
    assert_contains(&task_tool(alone), "Makes plans");
}
