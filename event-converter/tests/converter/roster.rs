//! The roster's rate and size, in simulated time.

use std::time::Duration;

use acp_schema::{SessionUpdate, ToolCall};
use event_converter::{AgentEvent, Converter, DisplayMode, Outcome, Output, SpawnSessionStart};

/// When each plan was sent, and how many entries it had, while a child changes its call every 10 ms.
fn plans(mode: DisplayMode, children: u64) -> Vec<(u64, usize)> {
    let mut converter = Converter::new("root", mode, &Default::default()).with_roster();
    let spawns = (0..children).map(|child| {
        let spawn = SpawnSessionStart::new(child.to_string(), "worker", "Work", "Go");
        (0, AgentEvent::SpawnSessionStart(spawn))
    });
    let calls = (1..=200).map(|step| {
        let call = AgentEvent::from(ToolCall::new("call", format!("Step {step}")));
        (step * 10, call.from_child("0"))
    });
    let end = (2001, AgentEvent::StreamComplete(Outcome::Completed));
    let mut plans = Vec::new();
    for (millis, event) in spawns.chain(calls).chain([end]) {
        for output in converter.push(event, Duration::from_millis(millis)) {
            if let Output::Notify(sent) = output
                && let SessionUpdate::Plan(plan) = sent.update
            {
                plans.push((millis, plan.entries.len()));
            }
        }
    }
    assert_eq!(converter.next_deadline(), None);
    plans
}

#[test]
fn it_is_sent_twice_a_second_with_at_most_eight_children_and_then_removed() {
    for mode in [DisplayMode::Zed, DisplayMode::ToolBox] {
        let expected = [
            (0, 3),
            (500, 10),
            (1000, 10),
            (1500, 10),
            (2000, 10),
            (2001, 0),
        ];
        assert_eq!(plans(mode, 256), expected);
    }
}

#[test]
fn the_other_modes_have_none() {
    for mode in [DisplayMode::Legacy, DisplayMode::Inline] {
        assert_eq!(plans(mode, 3), []);
    }
}
