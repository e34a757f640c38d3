//! A host's `max_concurrent`, and the questions about its commands.

use tests::{Gate, Mode, Route};

use super::*;
use crate::changes::question_count;
use crate::support::worker;

#[test]
fn a_task_over_max_concurrent_shows_as_queued_and_then_reuses_the_folder() {
    let setup = on_box(setup(), json!({"max_concurrent": 1})).mode(Mode::Inline);
    let (test, gate) = (open(setup.permissions("allow-all")), Gate::closed());
    let jobs = ["one", "two"];
    calls_then_done(
        &test.model,
        "lead",
        jobs.map(|job| task_with(job, json!({}))),
    );
    for job in jobs {
        test.model.reply(
            worker(job),
            [gate.wait_here(), bash(&format!("touch {job}"))],
        );
        test.model.reply(worker(job), [text("Done.")]);
    }

    let turn = test.session.prompt("Go");

    gate.wait_for_arrivals(1);
    test.session.wait_until("a queued task", |shown| {
        format!("{:?}", shown.updates).contains("Queued on box (max")
    });
    assert_eq!(test.model.requests("worker").len(), 1);
    gate.open();
    turn.finish();
    assert_eq!(
        test.dirs
            .sh("ls; ls ../far/.cache/acp-server | wc -l | xargs"),
        "notes.txt\none\ntwo\n1\n"
    );
}

#[test]
fn a_parent_that_waits_has_no_slot_and_its_children_work_where_it_does() {
    let setup = on_box(setup(), json!({"max_concurrent": 1})).limit("max_depth", 2);
    let test = open(setup.permissions("allow-all"));
    let task = |job: &str, isolation| {
        let route = Route::from(("tester", job));
        test.model
            .reply(route.clone(), [bash(&format!("echo $FAR > {job}"))]);
        test.model.reply(route, [text("Done.")]);
        task_with(
            job,
            json!({"agent": "tester", "isolation": isolation, "check": "test $FAR"}),
        )
    };

    work(
        &test,
        [
            task("apart", "worktree"),
            bash("cat apart"),
            task("together", "none"),
        ],
    );

    assert_eq!(results::<3>(&test)[1], "far");
    assert_eq!(test.dirs.sh("cat apart together"), "far\nfar\n");
}

#[test]
fn the_mode_sandboxed_asks_unless_the_host_is_sandboxed() {
    for (is_sandboxed, questions) in [(false, 2), (true, 0)] {
        let test =
            open(on_box(setup(), json!({"sandboxed": is_sandboxed})).permissions("sandboxed"));
        test.editor.allow_all();
        script(&test, [bash("echo $FAR > made")]);

        lead_calls(&test, task_with("work", json!({"check": "test $FAR"})));

        assert_eq!(question_count(&test), questions);
        for question in test.editor.received_params("session/request_permission") {
            assert_contains(&question.to_string(), "This would run on the host `box`.");
        }
        assert_eq!(test.dirs.read("made").unwrap(), "far\n");
    }
}

#[test]
fn a_sandboxed_host_still_asks_in_the_mode_ask() {
    let test = open(on_box(setup(), json!({"sandboxed": true})));
    calls_then_done(&test.model, "lead", [task_with("work", json!({}))]);
    script(&test, [bash("touch ~/ran")]);

    let turn = test.session.prompt("Go");
    test.editor.permission().reject();

    turn.finish();
    assert_contains(&last_result(&test, "worker"), "rejected");
    assert_eq!(test.dirs.read("../far/ran"), None);
}

#[test]
fn always_allow_on_a_host_allows_nothing_here() {
    for mode in ["ask", "sandboxed"] {
        let test = open(on_box(setup(), json!({})).permissions(mode));
        let line = json!({"command": "cat notes.txt", "unsandboxed": true});
        test.model.reply("lead", [task_with("work", json!({}))]);
        calls_then_done(&test.model, "lead", [tests::call("bash", line)]);
        script(&test, [bash("cat notes.txt"), bash("cat notes.txt")]);

        let turn = test.session.prompt("Go");
        let there = test.editor.permission();
        assert!(there.label("allow_always").unwrap().ends_with(" on box"));
        there.allow_always();
        test.editor.permission().reject();

        turn.finish();
        assert_eq!(results(&test), ["one", "one"]);
        assert_contains(&last_result(&test, "lead"), "rejected");
    }
}
