//! Each mode's whole output, and the rules that the modes share.

use std::time::Duration;

use acp_schema::{
    ClientCapabilities, ClientSessionCapabilities, NoticeCapabilities, Terminal, ToolCallContent,
    ToolCallUpdateFields,
};
use event_converter::{AgentEvent, DisplayMode, Outcome};
use serde_json::{Value, json};

use crate::support::*;

fn texts(update: &Value) -> Vec<&str> {
    let blocks = update["content"].as_array().unwrap().iter();
    blocks
        .map(|block| block["content"]["text"].as_str().unwrap())
        .collect()
}

#[test]
fn the_whole_wire_of_each_mode() {
    for mode in MODES {
        check(mode.name(), &play(mode, full_turn()));
    }
}

#[test]
fn the_clients_capability_settles_the_mode() {
    use DisplayMode::*;
    for (asked, without, with) in [
        (Auto, ToolBox, Native),
        (Native, ToolBox, Native),
        (Zed, Zed, Native),
        (Legacy, Legacy, Legacy),
        (Inline, Inline, Inline),
        (ToolBox, ToolBox, ToolBox),
    ] {
        assert_eq!((asked.resolve(false), asked.resolve(true)), (without, with));
    }
    assert_eq!("Tool-Box".parse(), Ok(ToolBox));
    assert!(
        "zed2"
            .parse::<DisplayMode>()
            .unwrap_err()
            .to_string()
            .contains("use auto, legacy")
    );
}

#[test]
fn a_card_shows_a_bounded_tail_at_most_every_100_ms_and_ends_with_the_whole_answer() {
    let mut run = play(DisplayMode::ToolBox, [spawned(ROOT, "c", "explorer")]);
    let line = "0123456789".repeat(9) + "\n";
    run.push_after(Duration::ZERO, reading("c", "t"));
    run.push_after(Duration::ZERO, call_done("c", "t"));
    for _ in 0..1000 {
        run.push_after(Duration::from_millis(1), said("c", &line));
    }
    let updates = run.updates("tool_call_update");
    assert_eq!(updates.len(), 10);
    assert!(
        updates
            .iter()
            .all(|update| texts(update)[0].len() <= 8 * 1024)
    );
    assert_eq!(updates[9]["title"], "🚀 `explorer`: job c — writing");

    let run = run.play([done("c")]);
    assert_eq!(
        texts(run.last_update()),
        ["- ✓ Read a.rs", &line.repeat(1000)]
    );
}

#[test]
fn a_crowd_shares_one_rate_of_refreshes_while_it_lasts() {
    let names: Vec<_> = (0..200).map(|number| format!("c{number}")).collect();
    let spawns = names.iter().map(|name| spawned(ROOT, name, "explorer"));
    let mut run = play(DisplayMode::ToolBox, spawns);
    let mut refreshes_in_five_seconds = |leavers: &[String], speakers: &[String]| {
        for name in leavers {
            run.push_after(Duration::from_secs(1), done(name));
        }
        run.wire.clear();
        for name in speakers.iter().cycle().take(5000) {
            run.push_after(Duration::from_millis(1), said(name, "word "));
        }
        run.updates("tool_call_update").len()
    };

    let of_all = refreshes_in_five_seconds(&[], &names);
    assert!((800..=1000).contains(&of_all), "{of_all}");
    assert_eq!(refreshes_in_five_seconds(&names[1..], &names[..1]), 50);
}

#[test]
fn text_that_was_held_back_is_sent_at_the_deadline() {
    for mode in [DisplayMode::Inline, DisplayMode::ToolBox] {
        let mut run = play(mode, [spawned(ROOT, "c", "explorer"), said("c", "one ")]);
        assert_eq!(run.converter.next_deadline(), None);
        run.push_after(Duration::from_millis(30), said("c", "two"));
        let deadline = run.converter.next_deadline().unwrap();
        assert_eq!(deadline, run.now + Duration::from_millis(70));

        run.apply(|converter| converter.tick(deadline));
        assert_eq!(texts(run.last_update()), ["one two"]);
        assert_eq!(run.converter.next_deadline(), None);
    }
}

#[test]
fn a_failed_card_starts_with_the_reason() {
    let events = [
        spawned(ROOT, "c", "explorer"),
        said("c", "Half"),
        ended("c", Outcome::TimedOut),
    ];
    let run = play(DisplayMode::ToolBox, events);
    assert_eq!(
        texts(run.last_update()),
        [Outcome::TimedOut.to_string(), "Half".into()]
    );
}

#[test]
fn each_outcome_has_its_card_status_and_stop_reason() {
    for (outcome, status, stop_reason) in [
        (Outcome::Completed, "completed", json!("end_turn")),
        (Outcome::MaxTokens, "failed", json!("max_tokens")),
        (Outcome::MaxSteps, "failed", json!("max_turn_requests")),
        (Outcome::Refusal, "failed", json!("refusal")),
        (Outcome::Failed("boom".into()), "failed", json!("error")),
        (Outcome::TimedOut, "failed", json!("error")),
        (Outcome::Cancelled, "failed", json!("cancelled")),
        (Outcome::Interrupted, "failed", json!(null)),
    ] {
        let events = || [spawned(ROOT, "c", "explorer"), ended("c", outcome.clone())];
        let native = play(DisplayMode::Native, events());
        let state = if stop_reason.is_null() {
            "unknown"
        } else {
            "idle"
        };
        assert_eq!(native.last_update()["state"]["state"], state);
        assert_eq!(native.last_update()["state"]["stopReason"], stop_reason);

        let tool_box = play(DisplayMode::ToolBox, events());
        let reason = (status == "failed").then(|| outcome.to_string());
        assert_eq!(tool_box.last_update()["status"], status);
        assert_eq!(texts(tool_box.last_update()), reason.as_slice());
    }
}

#[test]
fn in_legacy_parallel_children_take_turns_by_paragraph() {
    let run = play(
        DisplayMode::Legacy,
        [
            spawned(ROOT, "a", "explorer"),
            spawned(ROOT, "b", "explorer"),
            said("a", "A one"),
            said("b", "```\nB\n\n"),
            said("a", ".\n\nA two"),
            said("b", "code\n```\n\n"),
            reading("a", "t"),
            done("a"),
            said("b", "B streams alone"),
            done("b"),
            said(ROOT, "Lead."),
        ],
    );
    check_text("legacy_turns", &run.message());
}

#[test]
fn in_legacy_a_fence_that_a_child_leaves_open_does_not_swallow_the_rest() {
    let events = [
        spawned(ROOT, "a", "explorer"),
        said("a", "```rust\nfn"),
        done("a"),
        said(ROOT, "Lead."),
    ];
    let message = play(DisplayMode::Legacy, events).message();
    assert!(
        message.ends_with("```rust\nfn\n```\n\n---\n\nLead."),
        "{message}"
    );
}

#[test]
fn in_inline_two_runs_of_one_agent_are_told_apart() {
    let events = [
        spawned(ROOT, "a", "explorer"),
        spawned(ROOT, "b", "explorer"),
        said("a", "x"),
        said("b", "y"),
    ];
    let run = play(DisplayMode::Inline, events);
    let titles: Vec<_> = run.updates("tool_call")[2..]
        .iter()
        .map(|row| &row["title"])
        .collect();
    assert_eq!(
        titles,
        ["[`explorer`] Output (job a)", "[`explorer`] Output (job b)"]
    );
}

#[test]
fn a_permission_request_names_a_row_that_the_client_has() {
    for mode in MODES {
        let events = [
            spawned(ROOT, "c", "worker"),
            spawned("c", "g", "fixer"),
            editing("g", "t"),
            asked("g", "t"),
        ];
        let run = play(mode, events);
        let (session, row) = run
            .converter
            .permission_row(&"g".into(), &"t".into())
            .unwrap();
        let expected = match mode {
            DisplayMode::Native => ("g", "Edit a.rs"),
            _ => (ROOT, "↳ worker › fixer · Edit a.rs"),
        };
        assert_eq!(
            (&*session.0, row.fields.title.as_deref().unwrap()),
            expected
        );
        assert_eq!(run.converter.request_session(&"g".into()), &session);
        assert_eq!(json!(row)["content"][0]["type"], "diff");
        let starts_row = |params: &&Value| {
            params["sessionId"] == expected.0
                && params["update"]["sessionUpdate"] == "tool_call"
                && params["update"]["toolCallId"] == *row.tool_call_id.0
        };
        assert_eq!(run.wire.iter().filter(starts_row).count(), 1, "{mode}");
    }
}

#[test]
fn a_notice_is_a_row_unless_the_client_has_notices() {
    let retry = || [AgentEvent::Notice("Retrying in 2 s".into())];
    let plain = play(DisplayMode::ToolBox, retry());
    assert_eq!(plain.last_update()["title"], "⚠ Retrying in 2 s");
    assert_eq!(plain.last_update()["status"], "completed");

    let notices = ClientSessionCapabilities::new().notices(NoticeCapabilities::new());
    let client = ClientCapabilities::new().session(notices);
    let capable = Run::for_client(DisplayMode::ToolBox, &client).play(retry());
    assert_eq!(capable.last_update()["sessionUpdate"], "notice");
}

#[test]
fn a_terminal_is_shown_live_and_its_text_in_a_replay() {
    let content = vec![
        ToolCallContent::Terminal(Terminal::new("term")),
        "output".into(),
    ];
    let events = [
        reading(ROOT, "t"),
        changed(ROOT, "t", ToolCallUpdateFields::new().content(content)),
    ];
    let live = play(DisplayMode::ToolBox, events.clone());
    assert_eq!(
        live.last_update()["content"],
        json!([{"type": "terminal", "terminalId": "term"}])
    );
    let replayed = Run::new(DisplayMode::ToolBox).replay(events);
    assert_eq!(texts(replayed.last_update()), ["output"]);
}

#[test]
fn text_from_a_model_stays_on_its_title_line() {
    let mut spawn = task("c", "a`b");
    spawn.description = "one\n\n# two".into();
    let run = play(DisplayMode::ToolBox, [AgentEvent::SpawnSessionStart(spawn)]);
    assert_eq!(run.last_update()["title"], "🚀 `a'b`: one # two");
}

#[test]
fn a_command_whose_output_is_text_ends_as_a_row_that_zed_can_open() {
    use acp_schema::{ClientCapabilities, Terminal, ToolCall, ToolCallContent, ToolKind};
    let zed: ClientCapabilities =
        serde_json::from_value(serde_json::json!({"_meta": {"terminal_output": true}})).unwrap();
    let last_kind = |client: &ClientCapabilities, content: Vec<ToolCallContent>| {
        let start = ToolCall::new("1", "ls --all").kind(ToolKind::Execute);
        let events = [start.content(content).into(), call_done(ROOT, "1")];
        let run = Run::for_client(DisplayMode::Zed, client).play(events);
        assert_eq!(run.updates("tool_call")[0]["kind"], "execute");
        let last = run.last_update();
        assert_eq!(last["title"] == "` ls --all `", last["kind"] == "other");
        last["kind"].clone()
    };
    let terminal = ToolCallContent::Terminal(Terminal::new("t"));

    assert_eq!(last_kind(&zed, vec!["a.rs".into()]), "other");
    assert!(last_kind(&zed, vec![terminal, "a.rs".into()]).is_null());
    assert!(last_kind(&ClientCapabilities::new(), vec!["a.rs".into()]).is_null());
}

#[test]
fn a_plan_between_two_messages_parts_them() {
    let plan = || event_converter::AgentEvent::Plan(acp_schema::Plan::new(Vec::new()));
    let events = [
        plan(),
        said(ROOT, "One."),
        plan(),
        plan(),
        said(ROOT, "Tw"),
        said(ROOT, "o."),
    ];
    assert_eq!(play(DisplayMode::ToolBox, events).message(), "One.\n\nTwo.");
}
