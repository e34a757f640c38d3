//! The roster in the root's plan, and the picker `subagents`.

use serde_json::{Value, json};
use tests::{Gate, Mode, Transcript, call, task, text, write};

use crate::support::{
    all_results, assert_contains, calls_then_done, pick_subagent, setup, setup_in, three_workers,
};

/// The entries of the latest plan.
pub(crate) fn plan(shown: &Transcript) -> Vec<String> {
    let entries = shown
        .updates_of("plan")
        .pop()
        .and_then(|it| it["entries"].as_array());
    let text = |entry: &Value| entry["content"].as_str().unwrap().to_owned();
    entries.into_iter().flatten().map(text).collect()
}

/// The names in the picker, or none if it is not among `options`.
fn names_in(options: &Value) -> Vec<&str> {
    let mut options = options["configOptions"].as_array().into_iter().flatten();
    let picker = options.find(|option| option["id"] == "subagents");
    assert!(picker.is_none_or(|it| it["currentValue"] == "running"));
    let entries = picker
        .and_then(|it| it["options"].as_array())
        .into_iter()
        .flatten();
    entries
        .map(|entry| entry["name"].as_str().unwrap())
        .collect()
}

fn picker(shown: &Transcript) -> Vec<&str> {
    shown
        .updates_of("config_option_update")
        .pop()
        .map(names_in)
        .unwrap_or_default()
}

#[test]
fn the_picker_stops_one_worker_and_the_roster_shows_it() {
    for mode in [Mode::Zed, Mode::ToolBox] {
        let test = setup_in(mode).open();
        let workers = three_workers(&test);
        let all = [
            "3 running",
            "Stop worker#1",
            "Stop worker#2",
            "Stop worker#3",
        ];
        test.session
            .wait_until("the picker", |shown| picker(shown) == all);
        assert_eq!(
            names_in(&pick_subagent(&test.session, "running").result()),
            all
        );

        let options = pick_subagent(&test.session, "stop:worker#2").result();
        assert_eq!(
            names_in(&options),
            ["2 running", "Stop worker#1", "Stop worker#3"]
        );
        let expected = [
            "Subagents: 2 running, 1 stopped",
            "worker#1 · one — working",
            "worker#2 · two — stopped by you",
            "worker#3 · three — working",
            "Finish the turn",
        ];
        test.session
            .wait_until("the roster", |shown| plan(shown) == expected);
        for value in ["stop:worker#2", "stop:worker#9", "worker#1"] {
            let message = pick_subagent(&test.session, value).error().message;
            assert_contains(
                &message,
                "worker#1 (running), worker#2 (cancelled), worker#3 (running)",
            );
        }

        test.model.reply("lead", [text("Done.")]);
        workers.gates.iter().for_each(Gate::open);
        workers.turn.finish();
        let told = all_results(&test.model.last_request("lead"));
        for part in ["Did one.", "The user stopped this task", "Did three."] {
            assert_contains(&told, part);
        }
        let shown = test.session.transcript();
        assert_eq!((plan(&shown).len(), picker(&shown).len()), (0, 0));
        assert_eq!(test.reopen(mode).1.transcript().updates_of("plan").len(), 0);
    }
}

#[test]
fn a_child_that_asks_comes_first_and_the_leads_plan_stays() {
    let test = setup().open();
    let gate = Gate::closed();
    let steps = json!({"entries": [{"content": "Ship", "status": "pending"}]});
    test.model.reply("lead", [call("plan", steps)]);
    calls_then_done(
        &test.model,
        "lead",
        [task("explorer", "look"), task("worker", "fix")],
    );
    test.model.reply("explorer", [text("So"), gate.wait_here()]);
    calls_then_done(&test.model, "worker", [write("a.txt", "A")]);
    let turn = test.session.prompt("Go");

    let expected = [
        "Subagents: 1 waiting for you, 1 running",
        "worker#1 · fix — waiting for your permission",
        "explorer#1 · look — writing",
        "Ship",
    ];
    test.session
        .wait_until("the roster", |shown| plan(shown) == expected);
    test.editor.permission().allow();
    gate.open();
    turn.finish();
    assert_eq!(plan(&test.session.transcript()), ["Ship"]);
}

#[test]
fn with_256_children_the_roster_and_the_picker_stay_short() {
    let test = setup_in(Mode::Zed).limit("max_per_turn", 256).open();
    let gate = Gate::closed();
    calls_then_done(&test.model, "lead", vec![task("explorer", "look"); 256]);
    test.model
        .always("explorer", [gate.wait_here(), text("Seen.")]);
    let turn = test.session.prompt("Go");
    test.session.wait_until("the picker", |shown| {
        picker(shown).first() == Some(&"256 running")
    });
    test.session.wait_until("the roster", |shown| {
        plan(shown).first().is_some_and(|it| it.contains("queued"))
    });

    let shown = test.session.transcript();
    assert_eq!((plan(&shown).len(), picker(&shown).len()), (10, 33));
    gate.open();
    turn.finish();
}
