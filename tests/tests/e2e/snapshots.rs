//! The server's whole output for one delegation, in each display mode.

use serde_json::Value;
use tests::{Mode, read, task, text, thought};

use crate::support::{setup_in, split_result};

in_every_mode!(one_delegation);

fn one_delegation(mode: Mode) {
    let test = setup_in(mode).open();
    test.dirs.write("notes.txt", "Buy milk.\n");
    test.model.reply(
        "lead",
        [text("I will ask."), task("explorer", "read the notes")],
    );
    test.model
        .reply("explorer", [thought("One file.", "sig"), read("notes.txt")]);
    test.model
        .reply("explorer", [text("They say to buy milk.")]);
    test.model.reply("lead", [text("You need milk.")]);
    let before = test.editor.received().len();

    test.session.prompt("What do my notes say?").finish();

    let mut messages = test.editor.received().split_off(before);
    messages.retain(|message| !is_throttled(mode, message));
    let mut seen = Vec::new();
    let lines: Vec<_> = messages
        .into_iter()
        .map(|mut message| {
            number_ids(&mut message, &mut seen);
            message.to_string()
        })
        .collect();
    let [result] = test.model.last_request("lead").results();
    let wire = lines
        .join("\n")
        .replace(&test.session.id, "[root]")
        .replace(split_result(&result).1, "[child]")
        .replace(&*test.dirs.workspace().to_string_lossy(), "[workspace]");
    // The task's time.
    let timed = wire
        .split("notes (")
        .enumerate()
        .map(|(index, part)| match index {
            0 => part,
            _ => part.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.'),
        });
    let wire = timed.collect::<Vec<_>>().join("notes ([time]");
    insta::assert_snapshot!(mode.name(), wire);
}

/// Whether this is an update whose number depends on a clock.
fn is_throttled(mode: Mode, message: &Value) -> bool {
    let update = &message["params"]["update"];
    let is_interim = update["sessionUpdate"] == "tool_call_update"
        && !matches!(update["status"].as_str(), Some("completed" | "failed"));
    // The roster, and the picker of subagents.
    matches!(
        update["sessionUpdate"].as_str(),
        Some("plan" | "config_option_update")
    ) || is_interim && matches!(mode, Mode::Inline | Mode::ToolBox | Mode::Zed)
}

/// Replaces the ids of tool calls and messages by their order of appearance.
fn number_ids(value: &mut Value, seen: &mut Vec<Value>) {
    for (key, field) in value.as_object_mut().into_iter().flatten() {
        if key == "toolCallId" || key.to_lowercase().ends_with("messageid") {
            if !seen.contains(field) {
                seen.push(field.clone());
            }
            *field = format!("[id {}]", seen.iter().take_while(|it| *it != field).count()).into();
        } else {
            number_ids(field, seen);
        }
    }
}
