use serde_json::{Value, json};

use crate::config::Api;
use crate::models::http::tests::{BROKEN, GAVE_UP, check_body, config, next_request, sse};

#[track_caller]
fn check(chunks: &[Value], expected: &str) {
    check_body(Api::Gemini, &sse(chunks), expected);
}

fn part(part: &Value) -> Value {
    json!({ "candidates": [{ "content": { "parts": [part] } }] })
}

fn finish(reason: &str) -> Value {
    json!({ "candidates": [{ "finishReason": reason }] })
}

#[test]
fn a_reply_is_read_from_events_or_from_an_array() {
    let call = part(&json!({ "functionCall": { "name": "read", "args": { "p": 1 } } }));
    let usage =
        json!({ "promptTokenCount": 3, "candidatesTokenCount": 1, "thoughtsTokenCount": 3 });
    let chunks = [
        part(&json!({ "text": "H", "thought": true })),
        part(&json!({ "text": "m", "thought": true })),
        part(&json!({ "text": "Hi" })),
        call.clone(),
        call,
        finish("STOP"),
        json!({ "usageMetadata": usage }),
    ];
    let expected =
        r#"think Hm | say Hi | call00000 read {"p":1} | call00001 read {"p":1} | Stop | 3+4"#;
    check(&chunks, expected);
    check_body(Api::Gemini, &json!(chunks).to_string(), expected);
}

#[test]
fn endings() {
    check(&[finish("MAX_TOKENS")], "MaxTokens");
    check(&[finish("SAFETY")], "Refusal");
    check(
        &[json!({ "promptFeedback": { "blockReason": "OTHER" } })],
        "Refusal",
    );
    check(&[finish("MALFORMED_FUNCTION_CALL")], GAVE_UP);
    check(
        &[finish("OTHER")],
        "fatal: the server reported an error (the model stopped with `OTHER`)",
    );
    check(&[part(&json!({ "text": "Hi" }))], BROKEN);
}

#[test]
fn signatures_and_ids_go_back_on_their_parts() {
    let config = config(Api::Gemini, "gemini-3-pro");
    let calls = [
        json!({
            "functionCall": { "name": "read", "args": {}, "id": "a" },
            "thoughtSignature": "S",
        }),
        json!({ "functionCall": { "name": "grep", "args": {} } }),
    ];
    let request = next_request(&config, &[part(&calls[0]), part(&calls[1]), finish("STOP")]);
    assert_eq!(request["contents"][1]["parts"], json!(calls));
    let results = &request["contents"][2]["parts"];
    assert_eq!(
        [0, 1].map(|n| results[n]["functionResponse"]["id"].as_str()),
        [Some("a"), None]
    );

    let signature = part(&json!({ "text": "", "thoughtSignature": "S" }));
    let request = next_request(
        &config,
        &[part(&json!({ "text": "Hi" })), signature, finish("STOP")],
    );
    assert_eq!(
        request["contents"][1]["parts"],
        json!([{ "text": "Hi", "thoughtSignature": "S" }])
    );
}
