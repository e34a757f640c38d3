//! Time-outs, set very short, against work that never ends.

use nix::sys::signal::Signal;
use tests::{Api, BlockingCommand, Gate, Mode, Setup, task, text, write};

use crate::support::{assert_contains, calls_then_done, lead_delegates, setup, split_result};

in_every_api!(
    a_stalled_stream_fails_the_turn,
    a_stalled_request_is_made_again
);

/// Long enough that work which should succeed does so on a busy machine.
const SHORT: &str = "600ms";

#[test]
fn a_silent_child_times_out_and_its_parent_goes_on() {
    let test = setup().limit("idle_timeout", SHORT).open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model
        .reply("worker", [text("Half a"), gate.wait_here()]);

    test.session.prompt("Go").finish();

    gate.wait_until_abandoned();
    let [result] = test.model.last_request("lead").results();
    assert_contains(&result, "idle_timeout");
    assert_contains(&result, "Half a");
    let shown = test.session.transcript();
    assert_eq!(shown.statuses(), ["failed"]);
    assert_contains(&shown.rows[0].text(), "idle_timeout");
}

/// The explorer goes silent after the other children began to wait. So when the
/// explorer times out, the others have waited past both limits.
#[test]
fn waiting_for_the_user_or_for_a_child_counts_towards_no_time_out() {
    let limits = setup()
        .limit("idle_timeout", SHORT)
        .limit("tool_timeout", "500ms");
    let test = limits.limit("max_depth", 2).mode(Mode::Native).open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    calls_then_done(
        &test.model,
        "worker",
        [task("tester", "write"), task("explorer", "hang")],
    );
    calls_then_done(&test.model, "tester", [write("a.txt", "A")]);
    test.model.reply(
        "explorer",
        [gate.wait_here(), text("Now"), Gate::closed().wait_here()],
    );

    let turn = test.session.prompt("Go");
    let permission = test.editor.permission();
    gate.open();
    let worker = test.session.child("do the job");
    worker
        .child("hang")
        .wait_until("the time-out", |shown| shown.state["stopReason"] == "error");
    permission.allow();
    turn.finish();

    assert_eq!(test.dirs.read("a.txt").as_deref(), Some("A"));
    assert_eq!(
        worker.child("write").transcript().state["stopReason"],
        "end_turn"
    );
    assert_eq!(worker.transcript().state["stopReason"], "end_turn");
}

/// The tool runs past the idle limit, and the task past the tool limit: neither may time out.
#[test]
fn a_tool_times_out_and_its_agent_goes_on() {
    let limits = setup()
        .limit("tool_timeout", "900ms")
        .limit("idle_timeout", SHORT);
    let test = limits.permissions("allow-all").open();
    let command = BlockingCommand::default();
    lead_delegates(&test.model);
    calls_then_done(&test.model, "worker", [command.call()]);

    test.session.prompt("Go").finish();

    command.wait_until_gone();
    let [failure] = test.model.last_request("worker").results();
    assert_contains(&failure, "tool_timeout");
    let [result] = test.model.last_request("lead").results();
    assert_eq!(split_result(&result).0, "Done.");
}

fn a_stalled_stream_fails_the_turn(api: Api) {
    let test = Setup::new(api).limit("stall_timeout", SHORT).open();
    let gate = Gate::closed();
    test.model.reply("lead", [text("Half a"), gate.wait_here()]);

    let error = test.session.prompt("Go").error();

    assert_contains(&error.message, &format!("sent nothing for {SHORT}"));
    assert_contains(&test.session.transcript().text, "Half a");
    gate.wait_until_abandoned();
}

fn a_stalled_request_is_made_again(api: Api) {
    let test = Setup::new(api)
        .limit("stall_timeout", SHORT)
        .limit("max_retries", 1)
        .open();
    let gate = Gate::closed();
    test.model
        .reply("lead", [gate.wait_here()])
        .reply("lead", [text("Hello")]);

    test.session.prompt("Go").finish();

    assert_eq!(test.session.transcript().text, "Hello");
    gate.wait_until_abandoned();
}

#[test]
fn time_in_which_the_server_is_suspended_counts_against_no_child() {
    let test = setup().limit("idle_timeout", "2s").open();
    let gate = Gate::closed();
    lead_delegates(&test.model);
    test.model
        .reply("worker", [gate.wait_here(), text("Whole.")]);
    let turn = test.session.prompt("Go");
    gate.wait_for_arrivals(1);

    test.editor.signal(Signal::SIGSTOP);
    // Real time has to pass: the server's clock goes on while it is stopped.
    std::thread::sleep(std::time::Duration::from_millis(2500));
    test.editor.signal(Signal::SIGCONT);
    test.editor.sync();
    gate.open();

    turn.finish();
    let [result] = test.model.last_request("lead").results();
    assert_eq!(split_result(&result).0, "Whole.");
}
