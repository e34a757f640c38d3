//! An editor that stops reading slows the agent, and nothing else.

use std::time::Duration;

use tests::{Api, Flood, Mode, Setup, text};

use crate::support::{lead_delegates, setup};

in_every_api!(a_cancel_still_reaches_the_model);

fn a_cancel_still_reaches_the_model(api: Api) {
    let scene = Setup::new(api).open();
    let flood = Flood::default();
    scene.model.reply("lead", [flood.pour_here()]);
    scene.editor.stop_reading();
    let turn = scene.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(500));

    scene.session.cancel();

    flood.wait_until_abandoned();
    scene.editor.resume_reading();
    assert_eq!(turn.stop_reason(), "cancelled");
    let shown = scene.session.transcript().text;
    assert!(
        !shown.is_empty() && flood.stop().starts_with(&shown),
        "the text has a gap"
    );
}

/// A child's card sends only the tail of its text, so a full pipe alone would slow the child too late.
#[test]
fn a_child_whose_text_is_not_sent_is_held_back_too() {
    let scene = setup().mode(Mode::ToolBox).open();
    let flood = Flood::default();
    lead_delegates(&scene.model);
    scene.model.reply("worker", [flood.pour_here()]);
    scene.editor.stop_reading();
    let turn = scene.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(1500));

    scene.session.cancel();

    flood.wait_until_abandoned();
    scene.editor.resume_reading();
    assert_eq!(turn.stop_reason(), "cancelled");
    let taken = scene.session.transcript().row("worker").text().len();
    assert!(taken < 8 << 20, "{taken} bytes were taken in");
}

#[test]
fn no_time_out_trips_and_nothing_is_lost() {
    let limits = setup()
        .limit("idle_timeout", "1s")
        .limit("stall_timeout", "1s");
    let scene = limits.mode(Mode::Native).open();
    let flood = Flood::default();
    lead_delegates(&scene.model);
    scene
        .model
        .reply("worker", [flood.pour_here(), text("The end.")]);
    scene.editor.stop_reading();
    let turn = scene.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(1500));

    let sent = flood.stop() + "The end.";
    scene.editor.resume_reading();
    turn.finish();

    let child = scene.session.child("do the job").transcript();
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
    let scene = setup().open();
    let flood = Flood::default();
    scene.model.reply("lead", [flood.pour_here()]);
    scene.editor.stop_reading();
    let _turn = scene.session.prompt("Go");
    flood.wait_until_blocked_for(Duration::from_millis(500));

    scene.editor.close_stdin();

    assert_eq!(scene.editor.exit().code, Some(0));
}
