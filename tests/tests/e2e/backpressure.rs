//! An editor that stops reading slows the agent, and nothing else.

use std::time::Duration;

use tests::{Api, Flood, Mode, Setup, text};

use crate::support::{lead_delegates, setup};

in_every_api!(a_cancel_still_reaches_the_model);

fn a_cancel_still_reaches_the_model(api: Api) {
    let test = Setup::new(api).open();
    let flood = Flood::default();
    test.model.reply("lead", [flood.step()]);
    test.editor.stop_reading();
    let turn = test.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(500));

    test.session.cancel();

    flood.wait_until_abandoned();
    test.editor.resume_reading();
    assert_eq!(turn.stop_reason(), "cancelled");
    let shown = test.session.transcript().text;
    assert!(
        !shown.is_empty() && flood.stop().starts_with(&shown),
        "the text has a gap"
    );
}

/// A child's card sends only the tail of its text, so a full pipe alone would slow the child too late.
#[test]
fn a_child_whose_text_is_not_sent_is_held_back_too() {
    let test = setup().mode(Mode::ToolBox).open();
    let flood = Flood::default();
    lead_delegates(&test.model);
    test.model.reply("worker", [flood.step()]);
    test.editor.stop_reading();
    let turn = test.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(1500));

    test.session.cancel();

    flood.wait_until_abandoned();
    test.editor.resume_reading();
    assert_eq!(turn.stop_reason(), "cancelled");
    let taken = test.session.transcript().row("worker").text().len();
    assert!(taken < 8 << 20, "{taken} bytes were taken in");
}

#[test]
fn no_time_out_trips_and_nothing_is_lost() {
    let limits = setup()
        .limit("idle_timeout", "1s")
        .limit("stall_timeout", "1s");
    let test = limits.mode(Mode::Native).open();
    let flood = Flood::default();
    lead_delegates(&test.model);
    test.model.reply("worker", [flood.step(), text("The end.")]);
    test.editor.stop_reading();
    let turn = test.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(1500));

    let sent = flood.stop() + "The end.";
    test.editor.resume_reading();
    turn.finish();

    let child = test.session.child("do the job").transcript();
    assert_eq!(child.state["stopReason"], "end_turn");
    assert!(
        child.text == sent,
        "{} of {} bytes arrived",
        child.text.len(),
        sent.len()
    );
}

#[test]
fn closing_stdin_still_ends_the_server() {
    let test = setup().open();
    let flood = Flood::default();
    test.model.reply("lead", [flood.step()]);
    test.editor.stop_reading();
    let _turn = test.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(500));

    test.editor.close_stdin();

    assert_eq!(test.editor.exit().code, Some(0));
}

#[test]
fn requests_that_pile_up_unread_are_all_answered_in_the_end() {
    let test = setup().open();
    test.editor.stop_reading();
    let method = "x".repeat(2000);
    let requests: Vec<_> = (0..600)
        .map(|_| test.editor.request(&method, serde_json::json!({})))
        .collect();
    test.editor.resume_reading();
    assert!(requests.iter().all(|it| it.error().code == -32601));
}
