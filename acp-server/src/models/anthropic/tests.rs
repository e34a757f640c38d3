use serde_json::{Value, json};

use crate::config::Api;
use crate::models::http::tests::{
    AMBIGUOUS, BOOM, BROKEN, BUSY, check_body, config, next_request, sse,
};

#[track_caller]
fn check(events: &[Value], expected: &str) {
    check_body(Api::Anthropic, &sse(events), expected);
}

fn start(index: u64, block: Value) -> Value {
    json!({ "type": "content_block_start", "index": index, "content_block": block })
}

fn delta(index: u64, key: &str, text: &str) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": { key: text } })
}

fn tool_use(id: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": "read", "input": input })
}

fn stop(reason: &str) -> Value {
    json!({
        "type": "message_delta",
        "delta": { "stop_reason": reason },
        "usage": { "output_tokens": 4 },
    })
}

fn streamed() -> [Value; 14] {
    let usage = json!({ "input_tokens": 1, "cache_read_input_tokens": 2, "output_tokens": 1 });
    [
        json!({ "type": "message_start", "message": { "content": [], "usage": usage } }),
        json!({ "type": "ping" }),
        start(0, json!({ "type": "thinking", "thinking": "" })),
        delta(0, "thinking", "Hm"),
        delta(0, "signature", "S1"),
        delta(0, "signature", "S2"),
        start(1, json!({ "type": "redacted_thinking", "data": "R" })),
        start(2, json!({ "type": "text", "text": "" })),
        delta(2, "text", "Hi"),
        start(3, tool_use("a", json!({}))),
        delta(3, "partial_json", r#"{"p":"#),
        delta(3, "partial_json", "1}"),
        stop("tool_use"),
        json!({ "type": "message_stop" }),
    ]
}

fn content() -> Value {
    json!([
        { "type": "thinking", "thinking": "Hm", "signature": "S1S2" },
        { "type": "redacted_thinking", "data": "R" },
        { "type": "text", "text": "Hi" },
        tool_use("a", json!({ "p": 1 })),
    ])
}

#[test]
fn a_reply_is_read_streamed_or_whole() {
    let expected = r#"think Hm | think  | say Hi | a read {"p":1} | Stop | 3+4"#;
    check(&streamed(), expected);
    let usage = json!({ "input_tokens": 3, "output_tokens": 4 });
    let whole = json!({
        "type": "message",
        "content": content(),
        "stop_reason": "tool_use",
        "usage": usage,
    });
    check_body(Api::Anthropic, &whole.to_string(), expected);
}

#[test]
fn thinking_goes_back_unchanged() {
    let request = next_request(&config(Api::Anthropic, "claude-sonnet-4-5"), &streamed());
    assert_eq!(request["messages"][1]["content"], content());
}

#[test]
fn calls_stay_apart() {
    let [a, b] = ["a", "b"].map(|id| tool_use(id, json!({})));
    let (one, two) = (
        delta(0, "partial_json", "{1"),
        delta(1, "partial_json", "{2"),
    );
    check(
        &[
            start(0, a),
            start(1, b.clone()),
            two,
            one.clone(),
            stop("max_tokens"),
        ],
        "a read {1 | b read {2 | MaxTokens | 0+4",
    );
    check(
        &[
            start(0, tool_use("a", json!({ "p": 1 }))),
            start(0, b),
            stop("end_turn"),
        ],
        r#"a read {"p":1} | b read {} | Stop | 0+4"#,
    );
    check(&[one, stop("tool_use")], AMBIGUOUS);
}

#[test]
fn endings() {
    check(&[stop("refusal")], "Refusal | 0+4");
    check(&streamed()[..12], BROKEN);
    let error = |kind| json!({ "type": "error", "error": { "type": kind, "message": "boom" } });
    check(&[error("overloaded_error")], BUSY);
    check(&[error("invalid_request_error")], BOOM);
}
