//! Phase 3: the card's range of entries in the child's thread.

use event_converter::{AgentEvent, DisplayMode};
use serde_json::{Value, json};

use crate::support::*;

/// The start and end index in the latest message about a card.
fn range(run: &Run, card: &str) -> Value {
    let mut updates = run.wire.iter().map(|params| &params["update"]);
    let latest = updates
        .rfind(|update| update["toolCallId"] == card)
        .unwrap();
    let info = &latest["_meta"]["subagent_session_info"];
    json!([info["message_start_index"], info["message_end_index"]])
}

#[test]
fn the_start_is_zero_and_the_end_follows_the_count_minus_one() {
    let mut run = play(DisplayMode::Zed, [spawned(ROOT, "c", "explorer")]);
    assert_eq!(range(&run, "spawn:c"), json!([0, null]));

    let deadline = run.converter.next_deadline().unwrap();
    run.apply(|converter| converter.tick(deadline));
    assert_eq!(range(&run, "spawn:c"), json!([0, 0]));

    for (event, end) in [
        (thought("c", "Hm."), 1),
        (said("c", "Text shares the entry of a thought."), 1),
        (reading("c", "t"), 2),
        (call_done("c", "t"), 2),
        (said("c", "Found."), 3),
        (done("c"), 3),
    ] {
        run = run.play([event]);
        assert_eq!(range(&run, "spawn:c"), json!([0, end]));
    }
}

#[test]
fn a_nested_card_and_its_edits_are_entries_of_the_parent() {
    let events = [
        spawned(ROOT, "c", "worker"),
        spawned("c", "g", "fixer"),
        editing("g", "t"),
    ];
    let run = play(DisplayMode::Zed, events);
    assert_eq!(range(&run, "spawn:c"), json!([0, 2]));
    assert_eq!(range(&run, "spawn:g"), json!([0, 1]));
}

#[test]
fn a_follow_up_in_a_later_turn_is_a_new_card_whose_range_follows_on() {
    let mut again = task("c", "explorer");
    again.round = 1;
    let run = play(
        DisplayMode::Zed,
        [
            spawned(ROOT, "c", "explorer"),
            said("c", "One."),
            done("c"),
            done(ROOT),
            AgentEvent::SpawnSessionStart(again),
        ],
    );
    assert_eq!(range(&run, "spawn-1:c"), json!([2, null]));

    let run = run.play([said("c", "Two."), done("c")]);
    assert_eq!(range(&run, "spawn:c"), json!([0, 1]));
    assert_eq!(range(&run, "spawn-1:c"), json!([2, 3]));
}
