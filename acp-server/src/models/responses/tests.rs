use serde_json::{Value, json};

use crate::config::Api;
use crate::models::http::tests::{
    AMBIGUOUS, BOOM, BROKEN, BUSY, check_body, config, next_request, sse,
};

#[track_caller]
fn check(events: &[Value], expected: &str) {
    check_body(Api::OpenAiResponses, &sse(events), expected);
}

fn delta(kind: &str, index: u64, text: &str) -> Value {
    json!({ "type": format!("response.{kind}.delta"), "output_index": index, "delta": text })
}

fn item(stage: &str, index: u64, item: &Value) -> Value {
    json!({ "type": format!("response.output_item.{stage}"), "output_index": index, "item": item })
}

fn call(call_id: &str, arguments: &str) -> Value {
    json!({ "type": "function_call", "call_id": call_id, "name": "read", "arguments": arguments })
}

fn end(status: &str, response: Value) -> Value {
    json!({ "type": format!("response.{status}"), "response": response })
}

fn output() -> [Value; 4] {
    let summary = json!([{ "text": "One" }, { "text": "Two" }]);
    [
        json!({ "type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "E" }),
        json!({ "type": "message", "content": [{ "type": "output_text", "text": "Hi" }] }),
        call("a", "{}"),
        call("b", "{oops"),
    ]
}

#[test]
fn a_reply_is_read_once_from_whichever_events_carry_it() {
    let output = output();
    let paragraph = json!({ "type": "response.reasoning_summary_part.added" });
    let deltas = [
        paragraph.clone(),
        delta("reasoning_summary_text", 0, "One"),
        paragraph,
        delta("reasoning_summary_text", 0, "Two"),
        delta("output_text", 1, "Hi"),
        item("added", 2, &call("a", "")),
        item("added", 3, &call("b", "")),
        delta("function_call_arguments", 3, "{oo"),
        delta("function_call_arguments", 2, "{}"),
        delta("function_call_arguments", 3, "ps"),
    ];
    let done: Vec<_> = output
        .iter()
        .zip(0..)
        .map(|(done, index)| item("done", index, done))
        .collect();
    let usage = json!({ "input_tokens": 3, "output_tokens": 4 });
    let whole = json!({ "status": "completed", "output": output, "usage": usage, "error": null });
    let (full, bare) = (
        [end("completed", whole.clone())],
        [end("completed", json!({ "usage": usage }))],
    );

    let expected = "think One\n\nTwo | say Hi | a read {} | b read {oops | Stop | 3+4";
    check(&[&deltas[..], &done, &full].concat(), expected);
    check(&[&deltas[..], &full].concat(), expected);
    check(&[&deltas[..], &bare].concat(), expected);
    check(&[&done[..], &bare].concat(), expected);
    check(&full, expected);
    check_body(Api::OpenAiResponses, &whole.to_string(), expected);
}

#[test]
fn calls_that_share_a_label_stay_apart() {
    let completed = |calls: &[Value]| end("completed", json!({ "output": calls }));
    let calls = [call("a", "1"), call("b", "2")];
    check(
        &[
            item("done", 0, &calls[0]),
            item("done", 0, &calls[1]),
            completed(&[]),
        ],
        "a read 1 | b read 2 | Stop",
    );
    let calls = [call("a", "1"), call("a", "2")];
    check(
        &[item("done", 0, &calls[0]), completed(&calls)],
        "a read 1 | call00001 read 2 | Stop",
    );
}

#[test]
fn llama_cpp_labels_a_call_by_its_call_id_alone() {
    let item =
        |stage, item| json!({ "type": format!("response.output_item.{stage}"), "item": item });
    let kind = "response.function_call_arguments.delta";
    let events = [
        item("added", call("a", "")),
        item("added", call("b", "")),
        json!({ "type": kind, "item_id": "a", "delta": "1" }),
        json!({ "type": kind, "item_id": "b", "delta": "2" }),
        item("done", call("a", "1")),
        item("done", call("b", "2")),
        end(
            "completed",
            json!({ "output": [call("a", "1"), call("b", "2")] }),
        ),
    ];
    check(&events, "a read 1 | b read 2 | Stop");
}

#[test]
fn endings() {
    let incomplete = |reason| {
        end(
            "incomplete",
            json!({ "incomplete_details": { "reason": reason } }),
        )
    };
    check(&[incomplete("max_output_tokens")], "MaxTokens");
    check(&[incomplete("content_filter")], "Refusal");
    check(
        &[delta("refusal", 0, "No"), end("completed", json!({}))],
        "say No | Refusal",
    );
    let error = json!({ "error": { "code": "server_error", "message": "boom" } });
    check(&[end("failed", error)], BUSY);
    check(&[json!({ "type": "error", "message": "boom" })], BOOM);
    check(&[delta("function_call_arguments", 0, "{}")], AMBIGUOUS);
    check_body(Api::OpenAiResponses, "data: [DONE]\n\n", BROKEN);
}

#[test]
fn encrypted_reasoning_goes_back_before_its_items() {
    let events = [end("completed", json!({ "output": output() }))];
    let request = next_request(&config(Api::OpenAiResponses, "gpt-5"), &events);
    let summary = json!([{ "type": "summary_text", "text": "One\n\nTwo" }]);
    assert_eq!(
        request["input"][1],
        json!({ "type": "reasoning", "summary": summary, "encrypted_content": "E" })
    );
}
