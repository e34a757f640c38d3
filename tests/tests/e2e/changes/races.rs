//! Teams with `mode: race`.

use tests::{task, write};

use super::*;

const MEMBERS: [&str; 3] = ["lead", "worker", "tester"];

/// `boss` leads, and the three members may race as `best`.
fn racing(settings: Value) -> Setup {
    project(setup(), settings)
        .limit("max_check_retries", 0)
        .config(|config| {
            config["agents"]["boss"] =
                json!({"model": "mock:boss", "tools": [{"type": "subagent"}]});
            config["default_agent"] = "boss".into();
            config["teams"] = json!({"best": {"mode": "race", "members": MEMBERS}});
        })
}

fn passing_if_shouted() -> Setup {
    racing(json!({"check": "sh check.sh", "protect": ["check.sh"]}))
}

fn open_race(setup: Setup) -> Fixture {
    let test = open(setup);
    test.dirs.write("check.sh", "grep ONE notes.txt\n");
    test
}

#[test]
fn the_first_change_that_passes_lands_and_the_others_are_stopped_and_kept() {
    let test = open_race(passing_if_shouted().permissions("allow-all"));
    let slow = held(&test, "lead", [write("slow.txt", "slow\n")]);
    calls_then_done(&test.model, "worker", [shout("two")]);
    let right = held(&test, "tester", [shout("one")]);

    let turn = test.session.prompt("/best shout the first word");
    slow.wait_for_arrivals(1);
    wait_for_card(&test, "check failed");
    right.open();
    turn.finish();

    slow.wait_until_abandoned();
    assert_eq!(
        test.dirs.sh("git status --porcelain"),
        " M notes.txt\n?? check.sh\n"
    );
    assert_eq!(notes(&test), "ONE two three ");
    let kept = command(&test, "/changes lead#1");
    assert_contains(&kept, "Kept, not landed (1 file, +1 -0):\n- `slow.txt`");
    assert_contains(&kept, "Another change has won the race.");
}

#[test]
fn of_two_that_pass_together_only_one_lands() {
    let test = open_race(passing_if_shouted().permissions("allow-all"));
    let gates = MEMBERS.map(|name| {
        held(
            &test,
            name,
            [shout("one"), write(&format!("{name}.txt"), "")],
        )
    });

    let turn = test.session.prompt("/best shout");
    gates.iter().for_each(|gate| gate.wait_for_arrivals(1));
    gates.iter().for_each(Gate::open);
    turn.finish();

    assert_eq!(test.dirs.sh("ls *.txt").lines().count(), 2);
}

#[test]
fn neither_an_empty_change_nor_one_to_a_protected_file_wins() {
    let test = open_race(passing_if_shouted().permissions("allow-all"));
    test.dirs.write("check.sh", "grep one notes.txt\n");
    test.model.reply("lead", [text("It passes already.")]);
    calls_then_done(
        &test.model,
        "worker",
        [shout("one"), tests::edit("check.sh", "grep", "true")],
    );
    calls_then_done(&test.model, "tester", [shout("one")]);

    let answer = command(&test, "/best shout");

    assert_contains(&answer, "No file changed.");
    assert_contains(
        &answer,
        "protected files: `check.sh`. A change to a protected file cannot win",
    );
    assert_eq!(notes(&test), "one two three ");
}

#[test]
fn without_a_check_all_finish_and_the_caller_picks() {
    let test = open(racing(json!({})));
    for (name, word) in MEMBERS.into_iter().zip(["one", "two", "three"]) {
        calls_then_done(&test.model, name, [shout(word)]);
    }
    let pick = call("task_apply", json!({"session_id": "worker#1"}));
    test.model
        .reply("boss", [task("best", "shout")])
        .reply("boss", [pick.clone()]);
    calls_then_done(&test.model, "boss", [pick]);

    let turn = test.session.prompt("Go");
    let question = test.editor.permission();
    assert_eq!(notes(&test), "one two three ");
    question.allow();
    turn.finish();

    let [race, applied, again] = test.model.last_request("boss").results();
    assert_eq!(
        race.matches("Without a check, a race has no winner.")
            .count(),
        3
    );
    assert_contains(&applied, "`worker#1`: Landed (1 file, +1 -1)");
    assert_contains(&again, "it has no kept change");
    assert_eq!(notes(&test), "one TWO three ");
}

#[test]
fn a_race_that_is_continued_after_a_cancel_still_has_one_winner() {
    let test = open_race(passing_if_shouted().permissions("allow-all"));
    let gates = MEMBERS.map(|name| {
        held(
            &test,
            name,
            [shout("one"), write(&format!("{name}.txt"), "")],
        )
    });
    test.model
        .reply("boss", [task("best", "shout")])
        .reply("boss", [text("Done.")]);
    let turn = test.session.prompt("Go");
    gates.iter().for_each(|gate| gate.wait_for_arrivals(1));
    test.session.cancel();
    assert_eq!(turn.stop_reason(), "cancelled");

    MEMBERS
        .iter()
        .for_each(|name| _ = test.model.always(*name, [text("Done.")]));
    test.session.prompt("/continue").finish();

    assert_eq!(test.dirs.sh("ls *.txt").lines().count(), 2);
}
