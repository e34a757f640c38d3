//! Phase 2: each child is a session of its own.

use acp_schema::{ToolCallUpdateFields, ToolKind};
use event_converter::{AgentEvent, DisplayMode, Outcome};
use serde_json::{Value, json};

use crate::support::*;

/// The kind and the text or title of each new thing in one session.
fn thread(run: &Run, session: &str) -> Vec<String> {
    let here = run
        .wire
        .iter()
        .filter(|params| params["sessionId"] == session);
    here.map(|params| &params["update"])
        .filter(|update| update["sessionUpdate"] != "tool_call_update")
        .map(|update| {
            let text = update["title"]
                .as_str()
                .or(update["content"]["text"].as_str());
            format!(
                "{}: {}",
                update["sessionUpdate"].as_str().unwrap(),
                text.unwrap()
            )
        })
        .collect()
}

#[test]
fn the_task_and_every_update_go_to_the_childs_session() {
    let events = [
        spawned(ROOT, "c", "explorer"),
        thought("c", "Hm."),
        reading("c", "t"),
        call_done("c", "t"),
        said("c", "Found."),
        done("c"),
    ];
    let run = play(DisplayMode::Zed, events);
    assert_eq!(
        thread(&run, "c"),
        [
            "user_message_chunk: Do c",
            "agent_thought_chunk: Hm.",
            "tool_call: Read a.rs",
            "agent_message_chunk: Found.",
        ]
    );
    assert_eq!(thread(&run, ROOT), ["tool_call: 🚀 `explorer`: job c"]);
    check("zed_child_session", &run);
}

#[test]
fn every_update_of_a_card_repeats_its_meta_and_no_other_call_has_any() {
    let run = play(DisplayMode::Zed, full_turn());
    let updates = run.updates("tool_call_update");
    assert!(updates.len() > 10);
    for update in updates {
        let child = update["toolCallId"]
            .as_str()
            .unwrap()
            .strip_prefix("spawn:");
        assert_eq!(
            update["_meta"]["subagent_session_info"]["session_id"],
            json!(child)
        );
    }
}

#[test]
fn a_nested_card_is_in_its_own_parent_and_edits_reach_the_root() {
    let events = [
        spawned(ROOT, "c", "worker"),
        spawned("c", "g", "fixer"),
        editing("g", "t"),
    ];
    let run = play(DisplayMode::Zed, events);
    assert_eq!(
        thread(&run, ROOT),
        [
            "tool_call: 🚀 `worker`: job c",
            "tool_call: ↳ worker › fixer · Edit a.rs",
        ]
    );
    assert_eq!(
        thread(&run, "c")[1..],
        [
            "tool_call: 🚀 `fixer`: job g",
            "tool_call: ↳ fixer · Edit a.rs"
        ]
    );
}

#[test]
fn a_call_that_turns_out_to_be_a_command_gets_its_row_in_the_parent() {
    let command = ToolCallUpdateFields::new()
        .kind(ToolKind::Execute)
        .title("make");
    let events = [
        spawned(ROOT, "c", "worker"),
        reading("c", "t"),
        changed("c", "t", command),
    ];
    assert_eq!(
        thread(&play(DisplayMode::Zed, events), ROOT)[1],
        "tool_call: ↳ worker · make"
    );
}

#[test]
fn a_failure_fails_the_card_and_the_childs_open_calls() {
    let failure = Outcome::Failed("the stream broke".into());
    let events = [
        spawned(ROOT, "c", "worker"),
        reading("c", "t"),
        ended("c", failure),
    ];
    let run = play(DisplayMode::Zed, events);
    let updates = run.updates("tool_call_update");
    let failed = updates.iter().filter(|update| update["status"] == "failed");
    assert_eq!(
        failed.map(|u| &u["toolCallId"]).collect::<Vec<_>>(),
        ["call-1", "spawn:c"]
    );
    assert_eq!(
        thread(&run, "c")[2],
        "tool_call: ⚠ Failed: the stream broke"
    );
    assert!(
        run.last_update()["content"]
            .to_string()
            .contains("the stream broke")
    );
}

#[test]
fn the_end_of_a_parent_ends_its_descendants_deepest_first() {
    let events = [
        spawned(ROOT, "c", "worker"),
        spawned("c", "g", "fixer"),
        ended(ROOT, Outcome::Cancelled),
    ];
    let run = play(DisplayMode::Zed, events);
    let updates = run.updates("tool_call_update");
    let ends = updates.iter().filter(|update| update["status"] == "failed");
    assert_eq!(
        ends.map(|u| &u["title"]).collect::<Vec<_>>(),
        [
            "🚀 `fixer`: job g — cancelled",
            "🚀 `worker`: job c — cancelled",
        ]
    );
}

#[test]
fn a_child_may_wrap_the_events_of_its_own_child() {
    let with = |event: AgentEvent| {
        [
            spawned(ROOT, "c", "worker"),
            spawned("c", "g", "fixer"),
            event,
        ]
    };
    let flat = play(DisplayMode::Zed, with(said("g", "x")));
    let wrapped = play(DisplayMode::Zed, with(said("g", "x").from_child("c")));
    assert_eq!(wrapped.wire, flat.wire);
}

#[test]
fn only_a_replay_carries_the_key_of_older_zed() {
    let events = || [spawned(ROOT, "c", "explorer"), done("c")];
    let key = |run: Run| -> Value { run.last_update()["_meta"]["subagent_session_id"].clone() };
    assert_eq!(key(play(DisplayMode::Zed, events())), json!(null));
    assert_eq!(key(Run::new(DisplayMode::Zed).replay(events())), "c");
}
