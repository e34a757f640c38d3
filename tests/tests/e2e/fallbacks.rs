//! One conversation on several models: fallback lists, and the picker.

use serde_json::json;
use tests::{Api, Fixture, Gate, MockModel, Setup, disconnect, http_error, read, text, thought};

use crate::support::{assert_contains, assert_lacks, calls_then_done};

/// A lead on Anthropic's format, with a spare on another provider.
fn with_spare() -> (Fixture, MockModel) {
    let spare = MockModel::start(Api::OpenAiChat);
    let setup = Setup::new(Api::Anthropic)
        .limit("max_retries", 1)
        .config(|config| {
            config["providers"]["other"] = spare.provider();
            config["agents"]["lead"]["model"] = json!(["mock:lead", "other:spare"]);
        });
    (setup.open(), spare)
}

#[test]
fn the_next_model_takes_over_at_once_for_the_rest_of_the_turn() {
    let (test, spare) = with_spare();
    test.model
        .reply("lead", [thought("Hmm", "seal-1"), read("a.txt")]);
    test.model
        .reply("lead", [http_error(429, &[("retry-after", "100")], "Busy")]);
    calls_then_done(&spare, "spare", [read("b.txt")]);
    test.model.reply("lead", [text(" Back.")]);

    test.session.prompt("Go").finish();
    test.session.prompt("Again").finish();

    let shown = test.session.transcript();
    assert_eq!(shown.text, "Done. Back.");
    assert_contains(
        &shown.rows[1].fields.to_string(),
        "going on with other:spare",
    );
    assert_lacks(&spare.last_request("spare").raw_body, "seal-1");
    assert_contains(&test.model.last_request("lead").raw_body, "seal-1");
}

#[test]
fn the_last_model_is_retried_and_its_error_names_all() {
    let (test, spare) = with_spare();
    test.model.reply("lead", [http_error(401, &[], "Who?")]);
    spare.always("spare", [http_error(503, &[("retry-after", "0")], "Down")]);

    let error = test.session.prompt("Go").error();

    assert_contains(&error.message, "mock:lead: HTTP 401");
    assert_contains(&error.message, "other:spare: HTTP 503");
    assert_eq!(spare.requests("spare").len(), 2);
}

#[test]
fn no_model_takes_over_once_text_is_shown() {
    let ((test, spare), gate) = (with_spare(), Gate::closed());
    test.model
        .reply("lead", [text("Once"), gate.wait_here(), disconnect()]);
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Once");

    gate.open();

    turn.error();
    assert!(spare.requests("spare").is_empty());
}

#[test]
fn a_picked_model_gets_the_history_without_the_seals_of_another() {
    let (test, spare) = with_spare();
    calls_then_done(
        &test.model,
        "lead",
        [thought("Hmm", "seal-1"), read("a.txt")],
    );
    spare.reply("spare", [text("Hello")]);
    test.session.prompt("First").finish();

    let pick = json!({"configId": "model", "value": "other:spare"});
    test.session
        .request("session/set_config_option", pick)
        .result();
    test.session.prompt("Second").finish();

    let request = spare.last_request("spare");
    assert_eq!(request.user_text(), "First\nSecond");
    assert_contains(&request.results::<1>()[0], "a.txt");
    assert_lacks(&request.raw_body, "seal-1");
}
