//! Turns the steps of a reply into server-sent events, with one encoder for each API.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::io;

use serde_json::{Value, json};

pub(super) use self::chat::chat_frame;
use super::Api;
use super::http::{Connection, http_chunk};
use super::step::{Action, Finish, Step, ToolCall};

const DEFAULT_INPUT_TOKENS: u32 = 100;
const OUTPUT_TOKENS: u32 = 10;

/// Gives the frames for each part of one reply.
trait Encoder {
    fn text(&mut self, text: &str) -> String;
    fn thought(&mut self, text: &str, signature: &str) -> String;
    fn call(&mut self, id: &str, call: &ToolCall) -> String;
    fn finish(&mut self, reason: Finish) -> String;
}

/// What an encoder knows before the first step.
struct ReplyInfo {
    /// Counts the model's requests. Ids hold it, because agents merge what shares an id.
    number: usize,
    input_tokens: u32,
    /// The input tokens that were read from a cache, and written to one.
    cached: (u32, u32),
}

fn encoder(api: Api, number: usize, steps: &[Step]) -> Box<dyn Encoder> {
    let input_tokens = steps.iter().find_map(|step| match step.0 {
        Action::InputTokens(count) => Some(count),
        _ => None,
    });
    let cached = steps.iter().find_map(|step| match step.0 {
        Action::CachedTokens(read, written) => Some((read, written)),
        _ => None,
    });
    let reply = ReplyInfo {
        cached: cached.unwrap_or_default(),
        number,
        input_tokens: input_tokens.unwrap_or(DEFAULT_INPUT_TOKENS),
    };
    match api {
        Api::OpenAiChat => Box::new(chat::Chat::new(reply)),
        Api::OpenAiResponses => Box::new(responses::Responses::new(reply)),
        Api::Anthropic => Box::new(anthropic::Anthropic::new(reply)),
        Api::Gemini => Box::new(gemini::Gemini::new(reply)),
    }
}

/// The reason of a reply that has no `finish` step.
fn default_finish(steps: &[Step]) -> Finish {
    let has_calls = steps.iter().any(|it| matches!(it.0, Action::Call(_)));
    if has_calls {
        Finish::ToolUse
    } else {
        Finish::Stop
    }
}

/// Sends the reply to request `number`.
pub(super) fn play(
    api: Api,
    number: usize,
    steps: &[Step],
    connection: &mut Connection,
) -> io::Result<()> {
    let mut encoder = encoder(api, number, steps);
    let mut reason = default_finish(steps);
    for (index, Step(action)) in steps.iter().enumerate() {
        match action {
            Action::Text(text) => connection.send(&encoder.text(text))?,
            Action::Thought { text, signature } => {
                connection.send(&encoder.thought(text, signature))?
            }
            Action::Call(call) => {
                connection.send(&encoder.call(&call.id_at(number, index), call))?
            }
            Action::Raw(frames) => connection.send(frames)?,
            Action::InputTokens(_) | Action::CachedTokens(..) => {}
            Action::Run(callback) => callback.0(),
            Action::Wait(gate) => gate.pass(connection)?,
            Action::Flood(flood) => flood.send(connection, |line| encoder.text(line))?,
            Action::Finish(given) => {
                reason = *given;
                break;
            }
            Action::Encoded(chunks) => {
                connection.send_chunks(chunks, |_| {})?;
                return connection.end();
            }
            Action::HttpError {
                status,
                headers,
                message,
            } => {
                let body =
                    json!({"type": "error", "error": {"type": "api_error", "message": message}});
                return connection.respond(*status, headers, &body.to_string());
            }
            Action::Truncate => return connection.end(),
            Action::Disconnect => return Ok(()),
        }
    }
    connection.send(&encoder.finish(reason))?;
    connection.end()
}

/// Encodes a whole reply of text, thoughts and calls in advance, so that a benchmark
/// does not measure the encoding. Each event is an HTTP chunk, as providers send it.
#[track_caller]
pub(crate) fn pre_encoded(api: Api, steps: impl IntoIterator<Item = Step>) -> Step {
    let steps = Vec::from_iter(steps);
    let (mut encoder, mut frames) = (encoder(api, 0, &steps), String::new());
    for (index, Step(action)) in steps.iter().enumerate() {
        frames += &match action {
            Action::Text(text) => encoder.text(text),
            Action::Thought { text, signature } => encoder.thought(text, signature),
            Action::Call(call) => encoder.call(&call.id_at(0, index), call),
            other => panic!("{other:?} cannot be encoded in advance"),
        };
    }
    frames += &encoder.finish(default_finish(&steps));
    let chunks: String = frames.split_inclusive("\n\n").map(http_chunk).collect();
    Step(Action::Encoded(chunks.into()))
}

/// An event with no name.
fn data(json: &Value) -> String {
    format!("data: {json}\n\n")
}

/// An event whose name is also its `type`.
fn event(name: &str, mut json: Value) -> String {
    json["type"] = name.into();
    format!("event: {name}\n{}", data(&json))
}
