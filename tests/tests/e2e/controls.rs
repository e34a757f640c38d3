//! The editor's pickers and slash commands.

use serde_json::{Value, json};
use tests::{Editor, Part, Pending, Session, task, text, write};

use crate::support::{assert_contains, assert_lacks, calls_then_done, setup};

fn choose(session: &Session, option: &str, value: &str) -> Pending {
    let params = json!({"configId": option, "value": value});
    session.request("session/set_config_option", params)
}

/// The current values of the mode, the lead and the model.
///
/// CONFIG-001 and CONFIG-003: each option is a select whose value is among its choices.
#[track_caller]
fn current(holder: &Value) -> Vec<&str> {
    let options = holder["configOptions"].as_array().expect("options").iter();
    let values = options.map(|option| {
        assert_eq!(option["type"], "select");
        let mut choices = option["options"].as_array().expect("choices").iter();
        assert!(
            choices.any(|it| it["value"] == option["currentValue"]),
            "{option}"
        );
        option["currentValue"].as_str().expect("a value")
    });
    values.collect()
}

fn latest_commands(session: &Session) -> Vec<String> {
    let shown = session.transcript();
    let latest = shown
        .updates_of("available_commands_update")
        .pop()
        .expect("an update");
    let commands = latest["availableCommands"]
        .as_array()
        .expect("commands")
        .iter();
    let names = commands.map(|command| command["name"].as_str().expect("a name").to_owned());
    names.filter(|name| name != "compact").collect()
}

/// CONFIG-002.
#[test]
fn the_lead_and_its_model_can_be_changed_and_keep_the_conversation() {
    let test = setup().open();
    test.model.reply("lead", [text("One.")]);
    test.session.prompt("First").finish();

    let options = choose(&test.session, "agent", "explorer").result();
    assert_eq!(current(&options), ["ask", "explorer", "mock:explorer"]);
    assert_eq!(
        latest_commands(&test.session),
        [
            "lead", "worker", "tester", "continue", "tell", "stop", "changes", "diff", "apply",
            "undo", "usage"
        ]
    );
    let options = choose(&test.session, "model", "mock:tester").result();
    assert_eq!(current(&options), ["ask", "explorer", "mock:tester"]);

    test.model.reply("tester", [text("Two.")]);
    test.session.prompt("Second").finish();
    let request = test.model.last_request("tester");
    assert_eq!(request.tool_names(), ["read", "grep", "glob"]);
    assert!(request.parts.contains(&Part::Assistant("One.".into())));
}

#[test]
fn a_reopened_session_keeps_its_lead_and_model_but_asks_again() {
    let test = setup().open();
    for (option, value) in [
        ("agent", "worker"),
        ("model", "mock:tester"),
        ("mode", "allow-all"),
    ] {
        choose(&test.session, option, value).result();
    }

    let editor = Editor::start(&mut test.dirs.command(), &[]);
    let place = json!({"cwd": test.dirs.workspace(), "mcpServers": []});
    let loaded = editor
        .session(&test.session.id)
        .request("session/load", place);
    assert_eq!(current(&loaded.result()), ["ask", "worker", "mock:tester"]);
}

/// MODES-002.
#[test]
fn the_mode_is_the_same_through_either_method() {
    let test = setup().open();
    test.session.set_mode("read-only").result();
    let shown = test.session.transcript();
    assert_eq!(
        current(shown.updates_of("config_option_update")[0])[0],
        "read-only"
    );

    choose(&test.session, "mode", "accept-edits").result();
    let shown = test.session.transcript();
    assert_eq!(
        shown.updates_of("current_mode_update")[0]["currentModeId"],
        "accept-edits"
    );
    calls_then_done(&test.model, "lead", [write("a.txt", "alpha")]);
    test.session.prompt("Go").finish();
    assert_eq!(test.dirs.read("a.txt").unwrap(), "alpha");
}

/// ERROR-004 and ERROR-007.
#[test]
fn an_unknown_option_value_or_session_is_refused_with_the_choices() {
    let test = setup().open();
    for (option, value, hint) in [
        ("colour", "red", "`agent`"),
        ("mode", "yolo", "allow-all"),
        ("agent", "wroker", "worker"),
        ("model", "script:/etc/passwd", "mock:lead"),
    ] {
        let error = choose(&test.session, option, value).error();
        assert_eq!(error.code, -32602);
        assert_contains(&error.message, hint);
    }
    let error = choose(&test.editor.session("nobody"), "mode", "ask").error();
    assert_eq!(error.code, -32002);
}

/// The harness refuses an update that comes before the reply.
#[test]
fn each_agent_and_team_has_a_command() {
    let team = json!({"code review": {"mode": "parallel", "members": ["worker"]}});
    let test = setup().config(|config| config["teams"] = team).open();
    test.session.wait_until("the commands", |shown| {
        !shown.updates_of("available_commands_update").is_empty()
    });
    let expected = [
        "worker",
        "tester",
        "explorer",
        "code-review",
        "continue",
        "tell",
        "stop",
        "changes",
        "diff",
        "apply",
        "undo",
        "usage",
    ];
    assert_eq!(latest_commands(&test.session), expected);
}

#[test]
fn a_command_goes_straight_to_the_subagent_and_the_lead_hears_of_it_once() {
    let test = setup().open();
    test.model.reply("explorer", [text("In a.rs.")]);
    let link = json!({"type": "resource_link", "name": "notes", "uri": "https://example.org/n"});
    let prompt = [
        json!({"type": "text", "text": "/explorer Find it in "}),
        link,
    ];

    test.session.prompt_with(&prompt).finish();

    assert_eq!(test.model.requests("lead").len(), 0);
    let asked = test.model.last_request("explorer").user_text();
    assert!(asked.starts_with("Find it in") && asked.ends_with("[notes](https://example.org/n)"));
    let shown = test.session.transcript();
    assert_eq!(shown.row("`explorer#1`: Find it in").status, "completed");
    assert!(shown.text.ends_with("\n\nIn a.rs."), "{}", shown.text);

    test.model.always("lead", [text("Noted.")]);
    test.session.prompt("Fix it").finish();
    test.session.prompt("Thanks").finish();
    let told = test.model.last_request("lead").user_text();
    assert_eq!(told.matches("In a.rs.").count(), 1, "{told}");
}

#[test]
fn a_direct_task_shows_its_whole_answer_and_no_id_of_ours() {
    let test = setup().open();
    let answer = "The log says:\n\nsession_id: 42\n\nThat is all.";
    test.model.reply("explorer", [text(answer)]);

    test.session.prompt("/explorer Read the log").finish();

    let shown = test.session.transcript().text;
    assert!(shown.ends_with(answer), "{shown}");
}

#[test]
fn other_prompts_that_start_with_a_slash_go_to_the_lead() {
    let test = setup().open();
    test.model.always("lead", [text("Hm.")]);
    for prompt in ["/worker/a.rs is broken", "/nobody do it"] {
        test.session.prompt(prompt).finish();
        assert_contains(&test.model.last_request("lead").user_text(), prompt);
    }
    let error = test.session.prompt("/worker").error();
    assert_contains(&error.message, "write the task after `/worker`");
}

#[test]
fn a_markdown_agent_of_the_workspace_can_be_called_and_a_broken_one_is_reported() {
    let (model, dirs) = setup().prepare();
    let agent =
        "---\nname: scribe\ndescription: Writes\ntools: Read\nmodel: inherit\n---\nBe brief.";
    dirs.write(".claude/agents/scribe.md", agent);
    dirs.write(".claude/agents/broken.md", "---\nname: [\n");
    let editor = Editor::start(&mut dirs.command(), &[]);
    let session = editor.new_session(&dirs.workspace());
    model.reply(("lead", "Please"), [text("Brief.")]);
    calls_then_done(&model, "lead", [task("scribe", "write")]);

    session.prompt("Go").finish();

    let request = model.last_request(("lead", "Please"));
    assert_contains(&request.system(), "Be brief.");
    assert_eq!(request.tool_names(), ["read"]);
    let titles: Vec<_> = session
        .transcript()
        .rows
        .into_iter()
        .map(|row| row.title + &row.fields["content"].to_string())
        .collect();
    assert_contains(&titles[0], "broken.md");
    assert_lacks(&titles[1], "broken.md");
}
