//! Where vendors depart from the common form of their API.

use serde_json::{Value, json};

use super::{
    APIS, NO_REQUEST, check_body, config, encode, encode_messages, next_request, read, result, sse,
};
use crate::config::Api::{Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use crate::config::ReasoningEffort::{High, Minimal, None as Off};
use crate::models::{AssistantPart, Finish, Message, ModelRequest, ToolRequest, UserPart};

#[test]
fn a_setting_that_a_model_refuses_becomes_the_nearest_that_it_takes() {
    let level = "/generationConfig/thinkingConfig/thinkingLevel";
    #[rustfmt::skip]
    let cases = [
        (Anthropic, "claude-sonnet-5-5", Some(Off), "/thinking/type", json!("between_tools"), false),
        (Anthropic, "claude-opus-5-5", Some(Off), "/output_config/effort", json!("low"), false),
        (Anthropic, "claude-fable-5-1", Some(Off), "/thinking/type", json!("adaptive"), false),
        (Anthropic, "claude-haiku-5-5", None, "/thinking/display", json!("summarized"), false),
        (Anthropic, "claude-opus-4-7", None, "/max_tokens", json!(128_000), false),
        (Anthropic, "claude-haiku-4-5", None, "/max_tokens", json!(64_000), true),
        (OpenAiResponses, "gpt-6.1-sol", Some(Off), "/reasoning/effort", json!("low"), false),
        (OpenAiResponses, "gpt-6-luna", Some(Minimal), "/reasoning/effort", json!("low"), false),
        (OpenAiResponses, "gpt-6-luna", Some(Off), "/reasoning/effort", json!("none"), true),
        (OpenAiResponses, "gpt-6-luna", None, "/reasoning", Value::Null, false),
        (OpenAiChat, "gpt-5", Some(Off), "/reasoning_effort", json!("minimal"), false),
        (OpenAiChat, "gpt-5.4", None, "/reasoning_effort", Value::Null, true),
        (OpenAiChat, "gpt-oss-20b", Some(High), "/reasoning_effort", json!("high"), true),
        (OpenAiChat, "anthropic/claude-sonnet-5.5", None, "/prompt_cache_key", Value::Null, false),
        (Gemini, "gemini-3.8-flash", Some(Off), level, json!("low"), true),
        (Gemini, "gemini-3-flash-preview", Some(Off), level, json!("minimal"), true),
    ];
    for (api, model, effort, pointer, expected, has_temperature) in cases {
        let mut config = config(api, model);
        (config.reasoning_effort, config.temperature) = (effort, Some(0.5));
        let body = encode(&config, NO_REQUEST);
        assert_eq!(
            *body.pointer(pointer).unwrap_or(&Value::Null),
            expected,
            "{body}"
        );
        assert_eq!(
            body.to_string().contains("temperature"),
            has_temperature,
            "{body}"
        );
    }
}

fn call_and_result(images: Vec<UserPart>) -> [Message; 3] {
    let parts = vec![AssistantPart::ToolCall(ToolRequest::new("a", "read", "{}"))];
    let mut result = result("a", "Seen", false);
    if let Message::ToolResult(result) = &mut result {
        result.images = images;
    }
    [Message::user("Go"), Message::Assistant { parts }, result]
}

#[test]
fn claude_gets_cache_marks_through_openrouter() {
    let messages = call_and_result(Vec::new());
    let request = ModelRequest {
        system: "Be brief.",
        messages: &messages,
        ..NO_REQUEST
    };
    for (model, marked) in [
        ("anthropic/claude-sonnet-5.5", "system user tool"),
        ("qwen/qwen3", ""),
    ] {
        let mut config = config(OpenAiChat, model);
        "openrouter".clone_into(&mut config.provider.name);
        let body = encode(&config, request);
        let messages = body["messages"].as_array().unwrap().iter();
        let roles = messages.filter(|it| it["content"][0]["cache_control"]["type"] == "ephemeral");
        let roles: Vec<_> = roles.map(|it| it["role"].as_str().unwrap()).collect();
        assert_eq!(roles.join(" "), marked);
    }
}

#[test]
fn an_image_in_a_result_goes_where_each_api_takes_it() {
    let messages = call_and_result(vec![UserPart::Image {
        mime_type: "image/png".to_owned(),
        base64: "AAAA".to_owned(),
    }]);
    let places = [
        "/messages/3/content/1/image_url/url",
        "/input/2/output/1/image_url",
        "/messages/2/content/0/content/1/source/data",
        "/contents/2/parts/0/functionResponse/parts/0/inlineData/data",
    ];
    let older = (
        Gemini,
        "gemini-2.5-pro",
        "/contents/3/parts/1/inlineData/data",
    );
    let current = APIS
        .into_iter()
        .zip(places)
        .map(|(api, place)| (api, "m", place));
    for (api, model, place) in current.chain([older]) {
        let body = encode_messages(&config(api, model), &messages);
        let image = body.pointer(place).and_then(Value::as_str);
        assert!(image.is_some_and(|it| it.ends_with("AAAA")), "{body}");
    }
}

#[test]
fn two_messages_are_two_paragraphs_and_go_back_with_their_phases() {
    let message = |text: &str, phase: &str| {
        let item = json!({"type": "message", "phase": phase, "content": [{"text": text}]});
        [
            json!({"type": "response.output_text.delta", "delta": text}),
            json!({"type": "response.output_item.done", "item": item}),
        ]
    };
    let mut frames = [
        message("Looking.", "commentary"),
        message("Found.", "final_answer"),
    ]
    .concat();
    frames.push(json!({"type": "response.completed"}));

    let reply = read(OpenAiResponses, [sse(&frames).as_bytes()]).unwrap();
    assert_eq!(reply.text(), "Looking.\n\nFound.");
    let input = &next_request(&config(OpenAiResponses, "m"), &frames)["input"];
    let sent = [1, 2].map(|n| json!([input[n]["phase"], input[n]["content"][0]["text"]]));
    assert_eq!(
        sent,
        [
            json!(["commentary", "Looking."]),
            json!(["final_answer", "Found."])
        ]
    );
}

#[test]
fn unusual_endings_and_counts_are_understood() {
    let finish = |reason| json!({"candidates": [{"finishReason": reason}]});
    let choice =
        |text, reason| json!({"choices": [{"delta": {"content": text}, "finish_reason": reason}]});
    let usage =
        json!({"usage": {"prompt_tokens": 12, "completion_tokens": 1, "total_tokens": 303}});
    let limit = json!({"error": {"code": 400, "message": "Token limit reached"}});
    #[rustfmt::skip]
    let cases = [
        (Gemini, vec![finish("CONTINUATION")], "MaxTokens"),
        (Gemini, vec![finish("MODEL_ARMOR")], "Refusal"),
        (Gemini, vec![finish("ESCALATION")], "Refusal"),
        (Gemini, vec![finish("MALFORMED_RESPONSE")], super::GAVE_UP),
        (OpenAiChat, vec![choice("Hi", "stop"), usage], "say Hi | Stop | 12+291"),
        (OpenAiChat, vec![choice("Hi", "length"), limit], "say Hi | MaxTokens"),
        (OpenAiChat, vec![choice("<thi", ""), choice("nk>Hm</think>\nHi", "stop")], "think Hm | say Hi | Stop"),
    ];
    for (api, frames, expected) in cases {
        check_body(api, &sse(&frames), expected);
    }
}

#[test]
fn a_refusal_keeps_its_reason() {
    let delta = json!({"stop_reason": "refusal", "stop_details": {"explanation": "WHY"}});
    for (api, frame) in [
        (Anthropic, json!({"type": "message_delta", "delta": delta})),
        (Gemini, json!({"promptFeedback": {"blockReason": "WHY"}})),
    ] {
        let reply = read(api, [sse(&[frame]).as_bytes()]).unwrap();
        assert_eq!(
            (reply.finish, &*reply.refusal_reason),
            (Finish::Refusal, "WHY")
        );
    }
}
