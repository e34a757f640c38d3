//! The shape of requests.

use serde_json::json;

use super::{APIS, NO_REQUEST, config, encode, encode_messages, result, tools};
use crate::config::{Api, ReasoningEffort};
use crate::models::{
    AssistantPart, Message, ModelRequest, ProviderSignature, Reasoning, ToolRequest, UserPart,
};

fn assistant<const N: usize>(parts: [AssistantPart; N]) -> Message {
    let parts = parts.into();
    Message::Assistant { parts }
}

fn say(text: &str) -> AssistantPart {
    AssistantPart::text(text.into())
}

fn think(provider: &str) -> AssistantPart {
    let data = json!({
        "field": "reasoning_content",
        "signature": "S",
        "encrypted_content": "S",
        "thoughtSignature": "S",
    });
    let signature = Some(ProviderSignature {
        provider: provider.to_owned(),
        data,
    });
    AssistantPart::Reasoning(Reasoning {
        text: "never sent".to_owned(),
        signature,
    })
}

fn call(id: &str, name: &str, arguments: &str) -> AssistantPart {
    AssistantPart::ToolCall(ToolRequest::new(id, name, arguments))
}

/// Everything in a history that some provider would refuse as it stands.
fn awkward_history() -> Vec<Message> {
    let image = UserPart::Image {
        mime_type: "image/png".to_owned(),
        base64: "AAAA".to_owned(),
    };
    vec![
        Message::user("First"),
        assistant([]),
        Message::User { parts: vec![image] },
        assistant([think("acme")]),
        Message::user(" "),
        assistant([
            think("other"),
            say("Looking"),
            call("call_0", "read", r#"{"path": "a"}"#),
            call("functions.read:1", "no such.tool", r#"{"path": "#),
        ]),
        result("functions.read:1", "Unknown tool", true),
        result("call_0", "", false),
        assistant([say("\n"), call("call_0", "read", "[1]")]),
        result("call_0", "Cancelled", true),
        Message::user("Stop"),
    ]
}

#[test]
fn an_awkward_history_is_made_acceptable() {
    let (messages, tools) = (awkward_history(), tools(&["read"]));
    let request = ModelRequest {
        system: "Be brief.",
        messages: &messages,
        tools: &tools,
        ..NO_REQUEST
    };
    for (name, api, model) in [
        ("chat", Api::OpenAiChat, "qwen3"),
        ("responses", Api::OpenAiResponses, "gpt-5"),
        ("anthropic", Api::Anthropic, "claude-sonnet-4-5"),
        ("gemini", Api::Gemini, "gemini-3-pro"),
    ] {
        insta::with_settings!({ prepend_module_to_snapshot => false }, {
            insta::assert_json_snapshot!(name, encode(&config(api, model), request));
        });
    }
}

#[test]
fn each_step_only_adds_to_the_request_before() {
    let messages = awkward_history();
    for api in APIS {
        let bodies = [5, 8, 10].map(|length| {
            let body = encode_messages(&config(api, "m"), &messages[..length]);
            // Anthropic's breakpoints move, and are no part of what is cached.
            let breakpoint = r#","cache_control":{"type":"ephemeral"}"#;
            body.to_string().replace(breakpoint, "")
        });
        for pair in bodies.windows(2) {
            assert!(
                pair[1].starts_with(pair[0].strip_suffix("]}").unwrap()),
                "{pair:#?}"
            );
        }
    }
}

#[test]
fn mistral_gets_its_ids_and_its_order_of_roles() {
    let messages = awkward_history();
    let body = encode_messages(&config(Api::OpenAiChat, "Devstral-Small"), &messages);
    let labels: Vec<_> = body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| message.get("tool_call_id").unwrap_or(&message["role"]))
        .map(|label| label.as_str().unwrap())
        .collect();
    assert_eq!(
        labels.join(" "),
        "user assistant call00000 call00001 assistant call00002 assistant user"
    );
}

#[test]
fn budgeted_thinking_does_not_start_amid_tool_calls() {
    let mut config = config(Api::Anthropic, "claude-sonnet-4-5");
    config.reasoning_effort = Some(ReasoningEffort::Low);
    for (signed_by, thinks) in [("acme", true), ("other", false)] {
        let messages = [
            Message::user("Go"),
            assistant([think(signed_by), call("a", "read", "{}")]),
            result("a", "ok", false),
        ];
        let body = encode_messages(&config, &messages);
        assert_eq!(body.get("thinking").is_some(), thinks);
    }
}

#[test]
fn options_take_each_providers_form() {
    use Api::{Anthropic, Gemini, OpenAiChat, OpenAiResponses};
    use ReasoningEffort::{High, Minimal, None as Off, XHigh};
    let mut lines = Vec::new();
    for (api, provider, model, effort) in [
        (OpenAiChat, "ollama", "qwen3", None),
        (OpenAiChat, "openai-chat", "gpt-5", Some(High)),
        (OpenAiChat, "openrouter", "openai/gpt-5", Some(High)),
        (OpenAiChat, "deepseek", "deepseek-chat", Some(High)),
        (OpenAiChat, "deepseek", "deepseek-chat", Some(Off)),
        (OpenAiResponses, "openai", "gpt-4.1", None),
        (OpenAiResponses, "openai", "o3", Some(High)),
        (Anthropic, "anthropic", "claude-opus-4-20250514", Some(High)),
        (Anthropic, "anthropic", "claude-sonnet-4-6", Some(XHigh)),
        (Anthropic, "anthropic", "claude-sonnet-5", Some(Off)),
        (Gemini, "gemini", "gemini-2.0-flash", None),
        (Gemini, "gemini", "gemini-2.5-flash", Some(High)),
        (Gemini, "gemini", "gemini-3-pro", Some(Minimal)),
    ] {
        let mut config = config(api, model);
        config.provider.name = provider.to_owned();
        config.max_tokens = Some(5000);
        config.temperature = Some(0.5);
        config.reasoning_effort = effort;
        lines.push(format!(
            "{provider}:{model} {effort:?}\n  {}",
            encode(&config, NO_REQUEST)
        ));
    }
    insta::with_settings!({ prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("options", lines.join("\n"));
    });
}
