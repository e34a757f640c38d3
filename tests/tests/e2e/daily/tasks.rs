//! A model for one task, an inherited conversation, and `/usage`.

use tests::{Api, Part, cached_tokens, input_tokens, thought};

use super::*;
use crate::external_support::{mock_agent, with_other};

in_every_api!(a_child_can_start_with_its_parents_conversation);

fn a_child_can_start_with_its_parents_conversation(api: Api) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "the answer is 42");
    test.model
        .reply("lead", [thought("private", "signed"), read("a.txt")]);
    let inheriting = |more: Value| {
        let id = more.as_str().unwrap_or_default();
        task_with("work", json!({"inherit_context": true, "session_id": id}))
    };
    test.model
        .always("worker", [text("Did it.")])
        .reply("tester", [text("Did it.")]);
    calls_then_done(
        &test.model,
        "lead",
        [
            text("Handing over."),
            inheriting(Value::Null),
            task("tester", "test"),
        ],
    );

    test.session.prompt("Remember blue").finish();

    let request = test.model.last_request("worker");
    let [result] = request.results();
    assert_contains(&result, "42");
    let said = request.user_text();
    assert!(
        said.starts_with("Remember blue\n") && said.ends_with("Please work"),
        "{said}"
    );
    assert!(
        request
            .parts
            .contains(&Part::Assistant("Handing over.".into()))
    );
    assert_lacks(&request.raw_body, "private");
    assert_lacks(&test.model.last_request("tester").raw_body, "blue");

    lead_calls(&test, inheriting("worker#1".into()));
    assert_eq!(
        test.model
            .last_request("worker")
            .user_text()
            .matches("blue")
            .count(),
        1
    );
}

#[test]
fn a_task_runs_on_another_of_the_pools_models_and_keeps_it() {
    let variants = json!({"cheap": {"model": "mock:small", "temperature": 0.5}});
    let setup = with_permissions(json!({"deny": ["Agent(model:tester)"]}));
    let test = setup.config(|it| it["model_variants"] = variants).open();
    test.model
        .always("small", [text("Small.")])
        .always("explorer", [text("Other.")]);
    let with = |more| lead_calls(&test, task_with("work", more));

    assert_contains(&with(json!({"model": "cheap"})), "Small.");
    assert_eq!(test.model.last_request("small").body["temperature"], 0.5);
    assert_contains(
        &with(json!({"session_id": "worker#1", "model": ""})),
        "Small.",
    );
    assert_contains(&with(json!({"model": "explorer"})), "Other.");
    assert_contains(
        &with(json!({"model": "mock:dear"})),
        "Choose one of: cheap, mock:lead,",
    );
    assert_contains(&with(json!({"model": "mock:tester"})), "denies it");
}

#[test]
fn another_program_takes_neither() {
    let agent = mock_agent();
    let test = with_other(setup(), &agent, json!({})).open();
    for (key, value) in [
        ("model", json!("mock:worker")),
        ("inherit_context", json!(true)),
    ] {
        let result = lead_calls(
            &test,
            task_with("work", json!({"agent": "other", key: value})),
        );
        assert_contains(&result, &format!("Leave out `{key}`"));
    }
}

#[test]
fn usage_has_each_agents_own_figures_also_after_a_reload() {
    let price = json!({"input": 10, "output": 0, "cached_input": 1});
    let mut test = setup()
        .config(|it| it["agents"]["lead"]["price"] = price)
        .open();
    assert_contains(&command(&test, "/usage"), "No agent has");
    test.model
        .reply("lead", [task("worker", "work"), input_tokens(1000)]);
    test.model
        .reply("worker", [text("Done."), input_tokens(500)]);
    test.model.reply(
        "lead",
        [text("Done."), input_tokens(3000), cached_tokens(1000, 0)],
    );
    test.session.prompt("Go").finish();

    (test.editor, test.session) = test.reopen(tests::Mode::Inline);

    let table = command(&test, "/usage");
    let rows = table.lines().filter(|it| it.contains('%')).map(|row| {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        [cells[1], cells[2], cells[3], cells[5]].join(" ")
    });
    let expected = [
        "lead 4000 25% 0.03 USD",
        "worker#1 500 0% unknown",
        "**Total** 4500 22% at least 0.03 USD",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
}
