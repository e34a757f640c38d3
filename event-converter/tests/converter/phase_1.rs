//! Phase 1: the card and its `_meta`.

use acp_schema::{AnnotatedObject, Meta, ToolCall};
use event_converter::{AgentEvent, Anomaly, Converter, DisplayMode, Outcome};
use serde_json::json;

use crate::support::*;

#[test]
fn no_other_mode_sends_any_meta() {
    for mode in MODES.into_iter().filter(|mode| *mode != DisplayMode::Zed) {
        let run = play(mode, full_turn());
        assert!(!run.updates("tool_call").is_empty(), "{mode}");
        assert!(!json!(run.wire).to_string().contains("_meta"), "{mode}");
    }
}

#[test]
fn a_childs_own_tool_calls_carry_no_meta_even_if_it_set_some() {
    let forged = Meta::from_iter([("subagent_session_info".to_owned(), json!("forged"))]);
    let call = ToolCall::new("t", "Run").with_field_meta(Some(forged));
    for mode in MODES {
        let events = [
            spawned(ROOT, "c", "worker"),
            by("c", call.clone().into()),
            asked("c", "t"),
        ];
        let run = play(mode, events);
        let rows = run.updates("tool_call");
        let row = rows.last().unwrap();
        assert!(
            row["title"].as_str().unwrap().ends_with("Run"),
            "{mode}: {row}"
        );
        assert_eq!(row.get("_meta"), None, "{mode}");
    }
}

#[test]
fn in_zed_mode_a_spawn_starts_a_card_whose_info_is_an_object() {
    let run = play(DisplayMode::Zed, [spawned(ROOT, "c", "explorer")]);
    let info = json!({"session_id": "c", "message_start_index": 0, "message_end_index": null});
    // `other` is the protocol's default kind, which is sent by leaving it out.
    let card = json!({
        "sessionUpdate": "tool_call",
        "toolCallId": "spawn:c",
        "title": "🚀 `explorer`: job c",
        "status": "in_progress",
        "_meta": {"subagent_session_info": info, "tool_name": "task"},
    });
    assert_eq!(run.wire[0], json!({"sessionId": ROOT, "update": card}));
}

#[test]
fn in_zed_mode_the_childs_end_completes_the_card_with_its_meta() {
    let run = play(
        DisplayMode::Zed,
        [spawned(ROOT, "c", "explorer"), done("c")],
    );
    let end = run.last_update();
    assert_eq!(end["toolCallId"], "spawn:c");
    assert_eq!(end["status"], "completed");
    assert_eq!(end["_meta"]["subagent_session_info"]["session_id"], "c");
    check("zed_card", &run);
}

#[test]
fn the_older_modes_announce_a_spawn_in_the_message() {
    let mut background = task("b", "worker");
    background.background = true;
    for mode in [
        DisplayMode::Legacy,
        DisplayMode::Inline,
        DisplayMode::ToolBox,
    ] {
        let spawn = AgentEvent::SpawnSessionStart(background.clone());
        let run = play(
            mode,
            [said(ROOT, "So:"), spawned(ROOT, "c", "explorer"), spawn],
        );
        assert_eq!(
            run.message(),
            "So:\n\n🚀 `explorer`: job c\n\n⚡ `worker`: job b\n\n"
        );
    }
}

#[test]
fn a_repeated_spawn_makes_no_second_card() {
    let spawn = || spawned(ROOT, "c", "explorer");
    for mode in MODES {
        let once = play(mode, [spawn(), said("c", "x"), done("c")]);
        let thrice = play(mode, [spawn(), said("c", "x"), spawn(), done("c"), spawn()]);
        assert_eq!(thrice.wire, once.wire, "{mode}");
        assert_eq!(
            thrice.anomalies,
            vec![Anomaly::RepeatedSpawn("c".into()); 2]
        );
    }
}

#[test]
fn a_task_call_that_was_shown_first_becomes_the_card() {
    let mut spawn = task("c", "explorer");
    spawn.tool_call_id = Some("t".into());
    let events = [
        ToolCall::new("t", "task").into(),
        AgentEvent::SpawnSessionStart(spawn),
        done("c"),
        call_done(ROOT, "t"),
    ];
    let run = play(DisplayMode::Zed, events);
    assert_eq!(run.updates("tool_call").len(), 1);
    let statuses: Vec<_> = run
        .updates("tool_call_update")
        .iter()
        .filter_map(|u| u["status"].as_str())
        .collect();
    assert_eq!(statuses, ["in_progress", "completed"]);
    assert_eq!(run.last_update()["title"], "🚀 `explorer`: job c");
}

#[test]
fn a_child_needs_an_id_of_its_own() {
    let events = [
        spawned(ROOT, "", "explorer"),
        spawned(ROOT, ROOT, "explorer"),
        spawned(ROOT, "c", "explorer"),
        spawned("c", "c", "explorer"),
    ];
    let run = play(DisplayMode::Zed, events);
    assert_eq!(run.updates("tool_call").len(), 1);
    assert_eq!(
        run.anomalies,
        ["", ROOT, "c"].map(|id| Anomaly::InvalidChildId(id.into()))
    );
}

#[test]
fn reset_ends_the_roots_calls_once_and_keeps_its_subagents() {
    let mut run = play(
        DisplayMode::Zed,
        [spawned(ROOT, "c", "explorer"), reading(ROOT, "t")],
    );
    run.apply(Converter::reset);
    assert_eq!(run.last_update()["status"], "failed");
    assert_eq!(run.converter.reset(), []);

    let run = run.play([done("c")]);
    assert_eq!(run.anomalies, []);
    assert_eq!(run.last_update()["toolCallId"], "spawn:c");
    assert_eq!(run.last_update()["status"], "completed");
}

#[test]
fn cleanup_ends_the_cards_and_forgets_the_subagents() {
    let mut run = play(DisplayMode::Zed, [spawned(ROOT, "c", "explorer")]);
    run.apply(Converter::cleanup);
    assert_eq!(
        run.last_update()["title"],
        "🚀 `explorer`: job c — cancelled"
    );

    let run = run.play([ended("c", Outcome::Completed)]);
    assert_eq!(run.anomalies, [Anomaly::UnknownChild("c".into())]);
}

#[test]
fn late_and_unknown_events_are_reported_and_show_nothing() {
    for mode in MODES {
        let run = play(mode, [spawned(ROOT, "c", "explorer"), done("c")]);
        let sent = run.wire.len();
        let run = run.play([said("c", "late"), said("x", "who"), call_done(ROOT, "t")]);
        let unknown_call = Anomaly::UnknownToolCall {
            session: ROOT.into(),
            call: "t".into(),
        };
        let expected = [
            Anomaly::LateEvent("c".into()),
            Anomaly::UnknownChild("x".into()),
            unknown_call,
        ];
        assert_eq!(run.anomalies, expected);
        assert_eq!(run.wire.len(), sent);
    }
}
