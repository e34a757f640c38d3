//! Tests that span the APIs, and the helpers that each API's own tests share.

mod bodies;
mod network;
mod requests;
mod retries;
mod vendors;

use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::reader::ReplyReader;
use crate::config::{Api, HttpModelConfig, Provider};
use crate::models::wire::error::AttemptError;
use crate::models::{
    AssistantPart, Message, ModelEvent, ModelReply, ModelRequest, ToolResult, ToolSpec, apis,
};

const APIS: [Api; 4] = [
    Api::OpenAiChat,
    Api::OpenAiResponses,
    Api::Anthropic,
    Api::Gemini,
];

/// The errors that the tests of every API expect.
pub(crate) const BOOM: &str = "fatal: the server reported an error (boom)";
pub(crate) const BUSY: &str = "transient: the server reported an error (boom)";
pub(crate) const GAVE_UP: &str = "transient: the server reported an error (the model stopped";
pub(crate) const BROKEN: &str = "transient: the reply broke off";
pub(crate) const AMBIGUOUS: &str = "fatal: the server's tool calls are ambiguous";

const NO_REQUEST: ModelRequest<'static> = ModelRequest {
    system: "",
    messages: &[],
    tools: &[],
    cache_key: "session-1",
};

pub(crate) fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(27),
        failure_persistence: None,
        ..Config::default()
    }
}

pub(crate) fn config(api: Api, model: &str) -> HttpModelConfig {
    HttpModelConfig {
        price: None,
        provider: Provider {
            name: "acme".to_owned(),
            api,
            base_url: "http://127.0.0.1:9/v1".to_owned(),
            base_url_variable: None,
            api_key_env: Some("ACME_TEST_KEY".to_owned()),
            needs_key: false,
            headers: Default::default(),
            query: Default::default(),
        },
        name: model.to_owned(),
        context_window: None,
        max_tokens: None,
        temperature: None,
        reasoning_effort: None,
        stall_timeout: Duration::from_secs(60),
        max_retries: 3,
    }
}

fn tools(names: &[&str]) -> Vec<ToolSpec> {
    let spec = |name: &&str| ToolSpec {
        name: (*name).to_owned(),
        description: format!("Does a {name}."),
        parameters: json!({ "type": "object" }),
    };
    names.iter().map(spec).collect()
}

pub(crate) fn sse(frames: &[Value]) -> String {
    frames
        .iter()
        .map(|frame| format!("data: {frame}\n\n"))
        .collect()
}

/// Reads a body in the given packets, and checks that the events spell out the reply.
pub(crate) fn read<'a>(
    api: Api,
    packets: impl IntoIterator<Item = &'a [u8]>,
) -> Result<ModelReply, AttemptError> {
    let tools = tools(&["read", "grep", "task", "task_wait"]);
    let mut reader = ReplyReader::new(&config(api, "m").provider, &tools);
    let ended = packets
        .into_iter()
        .find_map(|packet| reader.push(packet).transpose());
    let reply = ended.unwrap_or_else(|| reader.end(AttemptError::truncated()))?;

    let (mut shown, mut kept): ([String; 2], [String; 2]) = Default::default();
    while let Some(event) = reader.reply.next_event() {
        match event {
            ModelEvent::Text(text) => shown[0] += &text,
            ModelEvent::Reasoning(text) => shown[1] += &text,
            other => assert_eq!(other, ModelEvent::Progress),
        }
    }
    for part in &reply.parts {
        match part {
            AssistantPart::Text { text, .. } => kept[0] += text,
            AssistantPart::Reasoning(reasoning) => kept[1] += &reasoning.text,
            AssistantPart::ToolCall(_) => {}
        }
    }
    assert_eq!(shown, kept);
    Ok(reply)
}

/// Checks the outline of a body's reply, or the start of its error, whole and byte by byte.
#[track_caller]
pub(crate) fn check_body(api: Api, body: &str, expected: &str) {
    let outcome = read(api, [body.as_bytes()]);
    assert_eq!(outcome, read(api, body.as_bytes().chunks(1)));
    match outcome {
        Ok(reply) => assert_eq!(outline(&reply), expected),
        Err(failure) => {
            let config = config(api, "m");
            let problem = Endpoint::new(&config, None).unwrap().describe(&failure);
            let kind = if failure.is_transient() {
                "transient"
            } else {
                "fatal"
            };
            let line = problem.replace("acme:m", kind);
            assert!(
                expected.contains(':') && line.starts_with(expected),
                "{line}"
            );
        }
    }
}

fn outline(reply: &ModelReply) -> String {
    let part = |part: &AssistantPart| match part {
        AssistantPart::Text { text, .. } => format!("say {text}"),
        AssistantPart::Reasoning(reasoning) => format!("think {}", reasoning.text),
        AssistantPart::ToolCall(call) => format!("{} {} {}", call.id, call.name, call.arguments),
    };
    let mut words: Vec<_> = reply.parts.iter().map(part).collect();
    words.push(format!("{:?}", reply.finish));
    words.extend(reply.usage.map(|it| format!("{}+{}", it.input, it.output)));
    words.join(" | ")
}

fn encode(config: &HttpModelConfig, request: ModelRequest<'_>) -> Value {
    (apis::spec(config.provider.api).encode)(config, request)
}

/// The body of a request that has only `messages`.
fn encode_messages(config: &HttpModelConfig, messages: &[Message]) -> Value {
    let mut request = NO_REQUEST;
    request.messages = messages;
    encode(config, request)
}

fn result(call_id: &str, text: &str, is_error: bool) -> Message {
    let (call_id, text) = (call_id.to_owned(), text.to_owned());
    Message::ToolResult(ToolResult {
        call_id,
        name: "read".to_owned(),
        text,
        is_error,
        images: Vec::new(),
    })
}

/// The request that follows this reply, once it has been stored and loaded.
pub(crate) fn next_request(config: &HttpModelConfig, frames: &[Value]) -> Value {
    let reply = read(config.provider.api, [sse(frames).as_bytes()]).unwrap();
    let mut messages = vec![
        Message::user("Go"),
        Message::Assistant {
            parts: reply.parts.clone(),
        },
    ];
    let calls = reply.parts.iter().filter_map(AssistantPart::call);
    messages.extend(calls.map(|call| result(&call.id, "ok", false)));
    let stored = serde_json::to_string(&messages).unwrap();
    let messages: Vec<Message> = serde_json::from_str(&stored).unwrap();
    encode_messages(config, &messages)
}
