//! Prices, and the bound on a turn.

use tests::{Api, cached_tokens, input_tokens, task};

use super::*;

in_every_api!(cached_tokens_have_their_own_price);

fn priced(setup: Setup, agents: &[&str]) -> Setup {
    let price = json!({"input": 1000, "output": 10_000, "cached_input": 100, "cache_write": 2000});
    setup.config(|config| {
        agents
            .iter()
            .for_each(|it| config["agents"][it]["price"] = price.clone())
    })
}

fn report(dirs: &tests::TestDirs) -> Value {
    serde_json::from_str(&start(dirs, &["run", "Go", "--json"]).exit().stdout).unwrap()
}

fn cached_tokens_have_their_own_price(api: Api) {
    let (model, dirs) = priced(Setup::new(api), &["lead"]).prepare();
    // Gemini charges nothing for the writes to its implicit cache, and does not count them.
    let written = if matches!(api, Api::Gemini) { 0 } else { 100 };
    model.reply(
        "lead",
        [input_tokens(1000), cached_tokens(600, written), text("Hi.")],
    );

    let usage = &report(&dirs)["usage"];

    assert_eq!(
        [
            &usage["input_tokens"],
            &usage["cached_tokens"],
            &usage["cache_write_tokens"]
        ],
        [1000, 600, written]
    );
    let expected = if written == 0 {
        0.4 + 0.06 + 0.1
    } else {
        0.3 + 0.06 + 0.2 + 0.1
    };
    assert!(
        (usage["cost"]["amount"].as_f64().unwrap() - expected).abs() < 1e-9,
        "{usage}"
    );
    assert_eq!(usage["cost"]["complete"], true);
}

#[test]
fn a_total_with_a_part_unknown_says_so() {
    let (model, dirs) = priced(setup(), &["lead"])
        .config(|config| config["agents"]["worker"]["model"] = "mock:unknown".into())
        .prepare();
    model.generate(|request| match request.parts.len() {
        1 if request.user_text() == "Go" => vec![task("worker", "work")],
        _ => vec![text("Done.")],
    });

    assert_eq!(report(&dirs)["usage"]["cost"]["complete"], false);
    assert_contains(
        &start(&dirs, &["run", "Go"]).exit().stderr,
        "at least 0.40 USD",
    );
}

/// Three workers that never finish. Each call has 110 tokens, and costs 0.20 USD.
fn script_endless_tree(model: &tests::MockModel) {
    model.reply("lead", ["a", "b", "c"].map(|it| task("worker", it)));
    model.always("worker", [call("glob", json!({"pattern": "*"}))]);
}

fn calls(model: &tests::MockModel) -> usize {
    model.requests("lead").len() + model.requests("worker").len()
}

#[test]
fn an_endless_tree_asks_once_at_its_budget_stops_on_a_no_and_can_be_continued() {
    let test = priced(setup(), &["lead", "worker"])
        .limit("max_turn_cost", 1.99)
        .open();
    script_endless_tree(&test.model);

    let turn = test.session.prompt("Go");
    let question = test.editor.permission();
    assert!(
        (10..=12).contains(&calls(&test.model)),
        "{}",
        calls(&test.model)
    );
    question.allow();
    test.editor.permission().reject();

    assert_eq!(turn.stop_reason(), "max_turn_requests");
    assert!(
        (20..=24).contains(&calls(&test.model)),
        "{}",
        calls(&test.model)
    );
    assert_eq!(question_count(&test), 2);

    for _ in 0..3 {
        test.model.reply("worker", [text("Finished.")]);
    }
    test.model.reply("lead", [text("All done.")]);
    test.session.prompt("/continue").finish();
    assert_eq!(
        format!("{:?}", test.model.last_request("lead").parts)
            .matches("Finished.")
            .count(),
        3
    );
}

#[test]
fn with_nobody_to_ask_the_turn_ends_at_its_budget() {
    let (model, dirs) = setup().limit("max_turn_tokens", 1000).prepare();
    script_endless_tree(&model);

    let exit = start(&dirs, &["run", "Go", "--json"]).exit();

    assert_eq!(exit.code, Some(1));
    assert_contains(&exit.stdout, r#""stop_reason":"max_turn_requests""#);
    assert_contains(&exit.stderr, "`max_turn_tokens` is 1000");
    assert!((10..=12).contains(&calls(&model)), "{}", calls(&model));
}

#[test]
fn a_cost_limit_that_cannot_count_a_model_says_so() {
    let test = setup().limit("max_turn_cost", 5).open();

    lead_calls(&test, read("a"));

    assert_eq!(notices(&test, "`max_turn_cost` does not count"), 1);
}
