//! Failed model calls: which are made again, when, and what the user sees.

use std::time::Duration;

use serde_json::Value;
use tests::{Api, Capability, Gate, MockModel, Setup, Step, disconnect, http_error, text};

use crate::support::{assert_contains, assert_lacks, setup};

in_every_api!(
    overload_is_retried_and_shown_as_rows,
    retry_after_is_obeyed,
    the_wait_can_be_cancelled,
    retries_end_at_max_retries_and_the_session_goes_on,
    text_is_never_repeated,
    a_rejected_key_names_its_variable,
);

fn busy(status: u16, retry_after: &str) -> [Step; 1] {
    [http_error(
        status,
        &[("retry-after", retry_after)],
        "Try later",
    )]
}

/// CLIENTCAP-004.
fn overload_is_retried_and_shown_as_rows(api: Api) {
    let test = Setup::new(api).limit("max_retries", 3).open();
    for status in [429, 500, 529] {
        test.model.reply("lead", busy(status, "0"));
    }
    test.model.reply("lead", [text("Hello")]);

    test.session.prompt("Go").finish();

    let shown = test.session.transcript();
    assert_eq!(shown.text, "Hello");
    assert_eq!(shown.statuses(), ["completed"; 3]);
    assert_contains(&shown.rows[0].fields.to_string(), "429");
    let requests = test.model.requests("lead");
    assert_eq!(requests[0].body, requests[3].body);
}

#[test]
fn a_retry_is_a_notice_for_an_editor_that_has_them() {
    let test = setup()
        .limit("max_retries", 1)
        .offering(Capability::Notices)
        .open();
    test.model
        .reply("lead", busy(429, "0"))
        .reply("lead", [text("Hello")]);

    test.session.prompt("Go").finish();

    let shown = test.session.transcript();
    let notices = shown.updates_of("notice");
    assert_eq!(notices.len(), 1);
    assert_contains(&notices[0].to_string(), "429");
    assert!(shown.rows.is_empty());
}

/// The time between the first request and its retry.
fn pause_after(api: Api, failure: [Step; 1]) -> Duration {
    let test = Setup::new(api).limit("max_retries", 1).open();
    test.model
        .reply("lead", failure)
        .reply("lead", [text("Hello")]);
    test.session.prompt("Go").finish();
    let requests = test.model.requests("lead");
    requests[1].received - requests[0].received
}

fn retry_after_is_obeyed(api: Api) {
    assert!(pause_after(api, busy(429, "2")) >= Duration::from_secs(2));
}

#[test]
fn without_retry_after_the_server_backs_off() {
    let pause = pause_after(Api::OpenAiChat, [http_error(503, &[], "Down")]);
    assert!(pause >= Duration::from_millis(200), "{pause:?}");
}

/// The wait is longer than the harness's deadline.
fn the_wait_can_be_cancelled(api: Api) {
    let test = Setup::new(api).limit("max_retries", 1).open();
    test.model.reply("lead", busy(429, "45"));
    let turn = test.session.prompt("Go");
    test.session
        .wait_until("the retry to show", |shown| !shown.rows.is_empty());

    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    assert_eq!(test.model.requests("lead").len(), 1);
}

fn retries_end_at_max_retries_and_the_session_goes_on(api: Api) {
    let test = Setup::new(api).limit("max_retries", 2).open();
    test.model.always("lead", busy(503, "0"));

    let error = test.session.prompt("Go").error();

    assert_contains(&error.message, "503");
    assert_contains(&error.message, "Try later");
    assert_eq!(test.model.requests("lead").len(), 3);
    test.model.reply("lead", [text("Hello")]);
    test.session.prompt("Again").finish();
}

/// The server may give up or resume, as long as the user reads nothing twice.
fn text_is_never_repeated(api: Api) {
    let test = Setup::new(api).limit("max_retries", 2).open();
    let gate = Gate::closed();
    test.model
        .reply("lead", [text("Once upon"), gate.wait_here(), disconnect()]);
    test.model
        .reply("lead", [text("Once upon"), text(" a time")]);
    let turn = test.session.prompt("Go");
    test.session.wait_for_text("Once upon");

    gate.open();
    let succeeded = turn.response().get("result").is_some();

    let expected = if succeeded {
        "Once upon a time"
    } else {
        "Once upon"
    };
    assert_eq!(test.session.transcript().text, expected);
}

fn a_rejected_key_names_its_variable(api: Api) {
    let test = Setup::new(api).limit("max_retries", 2).open();
    // Some providers quote the key that they were given.
    let message = format!("Incorrect API key provided: {}", MockModel::KEY);
    test.model.reply("lead", [http_error(401, &[], &message)]);

    let error = test.session.prompt("Go").error();

    assert_contains(&error.message, MockModel::KEY_VARIABLE);
    assert_eq!(test.model.requests("lead").len(), 1);
    assert_lacks(&test.editor.quit().stderr, MockModel::KEY);
    assert_lacks(
        &Value::from(test.editor.received()).to_string(),
        MockModel::KEY,
    );
}
