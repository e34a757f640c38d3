//! What a model agent reports besides its answer.

use serde_json::json;
use tests::{Api, Setup, call, raw, text, truncate};

use crate::support::{assert_contains, calls_then_done, lead_delegates, setup};

in_every_api!(tokens_are_counted_for_the_lead_and_its_children);

fn tokens_are_counted_for_the_lead_and_its_children(api: Api) {
    let test = Setup::new(api)
        .config(|config| config["agents"]["lead"]["context_window"] = 50_000.into())
        .open();
    lead_delegates(&test.model);
    test.model.reply("worker", [text("Did it")]);

    let result = test.session.prompt("Go").result();

    assert_eq!(result["usage"]["totalTokens"], 330);
    let shown = test.session.transcript();
    let last = shown.updates_of("usage_update").pop().expect("an update");
    assert_eq!(
        (&last["used"], &last["size"]),
        (&json!(110), &json!(50_000))
    );
    assert_contains(&shown.rows[0].fields.to_string(), "110 tokens");
}

#[test]
fn a_reported_cost_is_passed_on() {
    let test = setup()
        .config(|config| config["agents"]["lead"]["context_window"] = 50_000.into())
        .open();
    let usage = json!({"usage": {"prompt_tokens": 5, "cost": 0.25}});
    let end = raw(&format!("data: {usage}\n\ndata: [DONE]\n\n"));
    test.model.reply("lead", [text("Hi"), end, truncate()]);

    test.session.prompt("Go").finish();

    let shown = test.session.transcript();
    let cost = &shown.updates_of("usage_update")[0]["cost"];
    assert_eq!(*cost, json!({"amount": 0.25, "currency": "USD"}));
}

#[test]
fn a_plan_has_no_row_and_never_asks_but_a_wrong_one_is_explained() {
    let test = setup()
        .config(|config| config["agents"]["lead"]["tools"] = json!(["plan"]))
        .open();
    let plan = |status: &str| {
        call(
            "plan",
            json!({"entries": [{"content": "Look", "status": status}]}),
        )
    };
    calls_then_done(
        &test.model,
        "lead",
        [plan("in_progress"), plan("completed"), plan("soon")],
    );

    test.session.prompt("Go").finish();

    let shown = test.session.transcript();
    let plans = shown.updates_of("plan").into_iter();
    let statuses: Vec<_> = plans.map(|plan| &plan["entries"][0]["status"]).collect();
    assert_eq!(statuses, ["in_progress", "completed"]);
    assert_eq!(shown.statuses(), ["failed"]);
    let [_, _, error] = test.model.last_request("lead").results();
    assert_contains(&error, "`in_progress`");
}
