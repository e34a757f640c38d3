//! The agent loop against the shapes that real providers stream.

use serde_json::{Value, json};
use tests::{
    Api, Finish, Part, Setup, Step, bash, call, finish, raw, raw_delta, read, text, thought,
};

use crate::support::{assert_contains, calls_then_done, setup};

in_every_api!(
    parallel_calls_each_get_their_own_result,
    tool_calls_continue_the_loop_whatever_the_finish_reason,
    without_tool_calls_the_loop_ends_whatever_the_finish_reason,
    the_token_limit_and_a_refusal_are_stop_reasons,
    reasoning_is_shown_apart_and_goes_back_with_its_tool_call,
    a_bad_call_gives_the_model_an_error_it_can_act_on,
    every_call_ends_as_what_became_of_it,
    an_empty_reply_does_not_spoil_the_next_turn,
);

/// Checks that a reply amounts to a read of `a.txt` and one of `b.txt`.
#[track_caller]
fn check_two_reads(api: Api, reply: impl Into<Vec<Step>>) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "alpha");
    test.dirs.write("b.txt", "beta");
    calls_then_done(&test.model, "lead", reply);

    test.session.prompt("Go").finish();

    let [a, b] = test.model.last_request("lead").results();
    assert_contains(&a, "alpha");
    assert_contains(&b, "beta");
    assert_eq!(
        test.session.transcript().statuses(),
        ["completed", "completed"]
    );
}

fn parallel_calls_each_get_their_own_result(api: Api) {
    check_two_reads(api, [text("Reading both."), read("a.txt"), read("b.txt")]);
}

fn tool_calls_continue_the_loop_whatever_the_finish_reason(api: Api) {
    check_two_reads(api, [read("a.txt"), read("b.txt"), finish(Finish::Stop)]);
}

/// One entry of a chat-completions `tool_calls` delta. One with an id also names the tool.
fn fragment(index: Option<u32>, id: Option<&str>, arguments: &str) -> Value {
    let mut entry = json!({"function": {"arguments": arguments}});
    if let Some(index) = index {
        entry["index"] = index.into();
    }
    if let Some(id) = id {
        entry["id"] = id.into();
        entry["function"]["name"] = "read".into();
    }
    entry
}

/// Sends each fragment in a frame of its own.
#[track_caller]
fn check_fragments(fragments: &[Value]) {
    let frames = fragments
        .iter()
        .map(|it| raw_delta(&json!({"tool_calls": [it]})));
    check_two_reads(Api::OpenAiChat, frames.collect::<Vec<_>>());
}

#[test]
fn calls_with_different_ids_stay_apart_though_both_have_index_0() {
    check_fragments(&[
        fragment(Some(0), Some("one"), r#"{"path":"#),
        fragment(Some(0), None, r#""a.txt"}"#),
        fragment(Some(0), Some("two"), r#"{"path":"#),
        fragment(Some(0), None, r#""b.txt"}"#),
    ]);
}

#[test]
fn calls_without_an_index_stay_apart() {
    check_fragments(&[
        fragment(None, Some("one"), r#"{"path":"a.txt"}"#),
        fragment(None, Some("two"), r#"{"path":"b.txt"}"#),
    ]);
}

#[test]
fn interleaved_fragments_join_by_index() {
    check_fragments(&[
        fragment(Some(1), Some("one"), r#"{"path":"#),
        fragment(Some(2), Some("two"), r#"{"path":"#),
        fragment(Some(1), None, r#""a.txt"}"#),
        fragment(Some(2), None, r#""b.txt"}"#),
    ]);
}

#[test]
fn calls_that_share_an_id_stay_apart_by_index() {
    check_two_reads(
        Api::OpenAiChat,
        [
            read("a.txt").with_id("call_0"),
            read("b.txt").with_id("call_0"),
        ],
    );
}

#[test]
fn calls_that_share_a_frame_with_text_are_all_kept() {
    let calls = [
        fragment(Some(0), Some("one"), r#"{"path":"a.txt"}"#),
        fragment(Some(1), Some("two"), r#"{"path":"b.txt"}"#),
    ];
    let delta = json!({"content": "Reading both.", "tool_calls": calls});
    check_two_reads(
        Api::OpenAiChat,
        [raw(": keep-alive\n\n"), raw_delta(&delta)],
    );
}

fn without_tool_calls_the_loop_ends_whatever_the_finish_reason(api: Api) {
    let test = Setup::new(api).open();
    test.model
        .reply("lead", [text("No tools needed."), finish(Finish::ToolUse)]);

    test.session.prompt("Go").finish();

    assert_eq!(test.model.requests("lead").len(), 1);
}

fn the_token_limit_and_a_refusal_are_stop_reasons(api: Api) {
    let test = Setup::new(api).open();
    for (reason, expected) in [
        (Finish::MaxTokens, "max_tokens"),
        (Finish::Refusal, "refusal"),
    ] {
        test.model.reply("lead", [text("Well"), finish(reason)]);
        assert_eq!(test.session.prompt("Go").stop_reason(), expected);
    }
}

fn reasoning_is_shown_apart_and_goes_back_with_its_tool_call(api: Api) {
    let test = Setup::new(api).open();
    calls_then_done(
        &test.model,
        "lead",
        [thought("I should read it.", "c2lnbmVk"), read("a.txt")],
    );

    test.session.prompt("Go").finish();

    let shown = test.session.transcript();
    assert_eq!(
        (shown.thoughts.as_str(), shown.text.as_str()),
        ("I should read it.", "Done.")
    );
    let request = test.model.last_request("lead");
    if api == Api::Gemini {
        // Gemini takes back only the signature, on the call.
        let call = &request.body["contents"][1]["parts"][0];
        assert_eq!(call["thoughtSignature"], "c2lnbmVk");
    } else {
        let reasoning = Part::Reasoning {
            text: "I should read it.".into(),
            signature: (api != Api::OpenAiChat).then(|| "c2lnbmVk".into()),
        };
        assert_eq!(request.parts[1], reasoning);
    }
}

#[test]
fn each_block_of_reasoning_keeps_its_own_signature_and_place() {
    let test = Setup::new(Api::Anthropic).open();
    let reply = [
        thought("First", "b25l"),
        text("Hm."),
        thought("Second", "dHdv"),
        read("a.txt"),
    ];
    calls_then_done(&test.model, "lead", reply);

    test.session.prompt("Go").finish();

    let signed = |text: &str, signature: &str| Part::Reasoning {
        text: text.into(),
        signature: Some(signature.into()),
    };
    assert_eq!(
        test.model.last_request("lead").parts[1..4],
        [
            signed("First", "b25l"),
            Part::Assistant("Hm.".into()),
            signed("Second", "dHdv")
        ]
    );
}

fn a_bad_call_gives_the_model_an_error_it_can_act_on(api: Api) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "alpha");
    let calls = [
        call("read", r#"{"path": "a.txt"#),
        call("read", json!({"limit": 1})),
        call("teleport", json!({})),
        read("a.txt"),
    ];
    calls_then_done(&test.model, "lead", calls);

    test.session.prompt("Go").finish();

    let [malformed, incomplete, unknown, good] = test.model.last_request("lead").results();
    assert_contains(&malformed, "JSON");
    assert_contains(&incomplete, "path");
    assert_contains(&unknown, "teleport");
    assert_contains(&unknown, "grep");
    assert_contains(&good, "alpha");
    assert_eq!(
        test.session.transcript().statuses(),
        ["failed", "failed", "failed", "completed"]
    );
}

fn every_call_ends_as_what_became_of_it(api: Api) {
    let test = Setup::new(api).open();
    test.dirs.write("a.txt", "alpha");
    calls_then_done(
        &test.model,
        "lead",
        [read("a.txt"), read("missing.txt"), bash("echo denied")],
    );

    let turn = test.session.prompt("Go");
    test.editor.permission().reject();
    turn.finish();

    assert_eq!(
        test.session.transcript().statuses(),
        ["completed", "failed", "failed"]
    );
}

/// The mock refuses an empty text block, as Anthropic and Gemini do.
fn an_empty_reply_does_not_spoil_the_next_turn(api: Api) {
    let test = Setup::new(api).open();
    test.model.reply("lead", []).reply("lead", [text("Hello")]);

    test.session.prompt("Hi").finish();
    test.session.prompt("Anyone there?").finish();

    assert_contains(&test.session.transcript().text, "Hello");
}

#[test]
fn an_error_frame_fails_the_turn_with_its_message() {
    let test = setup().open();
    let frame = format!(
        "data: {}\n\n",
        json!({"error": {"message": "The upstream went away"}})
    );
    test.model.reply("lead", [text("Half a"), raw(&frame)]);

    assert_contains(
        &test.session.prompt("Go").error().message,
        "The upstream went away",
    );
}
