//! Framing, limits and arbitrary input.

use std::iter::{once, repeat_n};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{APIS, BOOM, BROKEN, check_body, config, read, seeded, sse};
use crate::config::Api;
use crate::models::http::reader::ReplyReader;
use crate::models::wire::error::AttemptError;
use crate::models::{AssistantPart, ModelEvent};

const HI: &str = r#"{"choices":[{"delta":{"content":"hé🙂"}}]}"#;

/// `HI` in the body stands for a chunk of text.
#[track_caller]
fn check(body: &str, expected: &str) {
    check_body(Api::OpenAiChat, &body.replace("HI", HI), expected);
}

fn text_frame(text: &str) -> String {
    sse(&[json!({ "choices": [{ "delta": { "content": text } }] })])
}

#[test]
fn every_spelling_of_an_event_stream_is_read() {
    for body in [
        "data: HI\n\ndata: [DONE]\n\n",
        "data: HI\r\n\r\ndata: [DONE]\r\n\r\n",
        "data: HI\r\rdata: [DONE]\r\r",
        "\u{feff}data:HI\n\ndata:[DONE]",
        ": hello\n\nid: 1\nretry: 5\nevent: message\ndata: HI\n: inside\n\n\n\ndata: [DONE] \n\n",
        "data:\n\ndata: null\n\nevent: ping\ndata: ping\n\ndata: HI\n\ndata: [DONE]\n\n",
        "data: {\"choices\":\r\ndata: [{\"delta\":{\"content\":\"hé🙂\"}}]}\r\n\r\ndata: [DONE]\n\n",
        "data: HI\n\ndata: [DONE]\n\ndata: HI\n\ndata: junk\n\n",
    ] {
        check(body, "say hé🙂 | Stop");
    }
}

#[test]
fn a_body_that_just_ends_is_broken() {
    for body in [
        "",
        ": hello\n\n",
        "data: HI\n\n",
        "data: HI\n\ndata: {\"choi",
        "{\"choices\":[",
    ] {
        check(body, BROKEN);
    }
}

#[test]
fn errors_inside_a_stream_are_reported() {
    check("event: error\ndata: boom\n\n", BOOM);
    check("error: {\"message\":\"boom\"}\n\n", BOOM);
    check("data: HI\n\n{\"error\":\"boom\"}", BOOM);
    check(
        "data: HI\n\n{\n  \"error\": {\n    \"message\": \"boom\"\n  }\n}\n",
        BOOM,
    );
    check(
        "data: {oops}\n\ndata: [DONE]\n\n",
        "fatal: http://127.0.0.1:9/v1/chat/completions sent an unreadable",
    );
}

#[test]
fn what_is_no_reply_is_named() {
    for api in APIS {
        for (body, quote) in [
            ("\n<!DOCTYPE html><p>Sign in", "a web page"),
            ("Not Found", "Not Found"),
            (r#"{"hello":1}"#, r#"{"hello":1}"#),
        ] {
            assert_eq!(
                read(api, [body.as_bytes()]),
                Err(AttemptError::NotAReply(quote.to_owned()))
            );
        }
        check_body(api, r#"{"error":{"message":"boom"}}"#, BOOM);
    }
}

#[test]
fn deltas_are_joined_within_a_packet_and_never_held() {
    let mut reader = ReplyReader::new(&config(Api::OpenAiChat, "m").provider, &[]);
    for (packet, expected) in [
        (text_frame("a"), "a"),
        (text_frame("b") + &text_frame("c"), "bc"),
    ] {
        assert_eq!(reader.push(packet.as_bytes()), Ok(None));
        assert_eq!(
            reader.reply.next_event(),
            Some(ModelEvent::Text(expected.to_owned()))
        );
        assert_eq!(reader.reply.next_event(), None);
    }
}

#[test]
fn a_frame_of_16_mib_passes() {
    let text = "x".repeat(16 << 20);
    let body = format!("data: {}\n\ndata: [DONE]\n\n", HI.replace("hé🙂", &text));
    let reply = read(Api::OpenAiChat, body.as_bytes().chunks(4096)).unwrap();
    assert!(reply.parts == [AssistantPart::text(text)]);
}

#[test]
fn endless_input_meets_a_limit() {
    let filler = "x".repeat(1 << 20);
    let call = json!({ "function": { "name": "read", "arguments": "{}" } });
    let calls = sse(&[json!({ "choices": [{ "delta": { "tool_calls": vec![call; 1000] } }] })]);
    for (start, repeated, expected) in [
        ("data: ", filler.clone(), "frame"),
        ("{", filler.clone(), "frame"),
        ("", format!("data: {filler}\n"), "frame"),
        ("", text_frame(&filler), "reply"),
        ("", calls, "reply"),
    ] {
        let packets = once(start.as_bytes()).chain(repeat_n(repeated.as_bytes(), 100));
        let failure = read(Api::OpenAiChat, packets).err();
        assert!(
            matches!(failure, Some(AttemptError::TooLarge(what, _)) if what == expected),
            "{failure:?}"
        );
    }
}

/// Frames of all four formats that are well typed, in any order and with colliding labels.
fn plausible_frame() -> impl Strategy<Value = Value> {
    let word = || prop::sample::select(vec!["", "a", "read", "{", "}", "{}", "\"é"]);
    let kind = prop::sample::select(vec![
        "content_block_start",
        "content_block_delta",
        "message_stop",
        "response.output_item.added",
        "response.output_item.done",
        "response.function_call_arguments.delta",
        "response.function_call_arguments.done",
        "response.completed",
    ]);
    let item = prop::sample::select(vec![
        "tool_use",
        "function_call",
        "redacted_thinking",
        "text",
    ]);
    (
        kind,
        item,
        prop::option::of(0..3),
        word(),
        word(),
        word(),
        any::<bool>(),
    )
        .prop_map(|(kind, item, index, id, name, text, finished)| {
            let call = json!({
                "type": item, "index": index, "id": id, "call_id": id, "name": name,
                "arguments": text, "function": { "name": name, "arguments": text },
            });
            let is_response = kind.starts_with("response");
            let delta = if is_response {
                json!(text)
            } else {
                json!({ "partial_json": text })
            };
            let chat = json!({ "content": text, "tool_calls": [call] });
            let gemini = json!({ "parts": [{ "functionCall": call }] });
            let finish = finished.then_some("STOP");
            json!({
                "type": kind, "index": index, "output_index": index, "item_id": id, "delta": delta,
                "item": call, "content_block": call, "response": { "output": [call] },
                "choices": [{ "delta": chat, "finish_reason": finish }],
                "candidates": [{ "content": gemini, "finishReason": finish }],
            })
        })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn packet_boundaries_change_nothing(
        frames in prop::collection::vec(plausible_frame(), 0..6),
        newline in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        size in 1..200_usize,
    ) {
        let body = sse(&frames).replace('\n', newline);
        for api in APIS {
            prop_assert_eq!(read(api, [body.as_bytes()]), read(api, body.as_bytes().chunks(size)));
        }
    }

    #[test]
    fn any_bytes_give_an_error_or_valid_calls(
        frames in prop::collection::vec(plausible_frame(), 0..6),
        noise in prop::collection::vec(any::<u8>(), 0..64),
        place in any::<prop::sample::Index>(),
    ) {
        let mut body = sse(&frames).into_bytes();
        let at = place.index(body.len() + 1);
        body.splice(at..at, noise);
        for reply in APIS.into_iter().filter_map(|api| read(api, [&body[..]]).ok()) {
            let size = format!("{reply:?}").len();
            prop_assert!(size < 1000 + 10 * body.len());
            let mut ids = std::collections::HashSet::from([String::new()]);
            for part in reply.parts {
                if let AssistantPart::ToolCall(call) = part {
                    prop_assert!(!call.name.is_empty() && ids.insert(call.id));
                }
            }
        }
    }
}
