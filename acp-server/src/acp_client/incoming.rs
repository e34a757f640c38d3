//! What an agent sends during a prompt, as typed values.
//!
//! Each field is read on its own, so a malformed field costs only itself.

use acp_schema::{
    ContentBlock, EmbeddedResourceResource, Notice, Plan, RequestPermissionRequest, SessionId,
    ToolCallUpdate, UsageUpdate,
};
use event_converter::{Outcome, Usage, one_line};
use serde_json::Value;

use super::peer::{REQUEST_PERMISSION, Responder, RpcCall};
use super::vendors::VendorMeta;
use super::wire::{read, take};

/// A request or a notification from the agent.
#[expect(clippy::large_enum_variant, reason = "one exists at a time")]
pub(crate) enum Incoming {
    Update(SessionId, Update, VendorMeta),
    Permission(RequestPermissionRequest, VendorMeta, Responder),
    /// The agent withdraws its request with this id.
    CancelRequest(Value),
}

/// The content of a `session/update`.
pub(crate) enum Update {
    Text {
        text: String,
        message_id: Option<String>,
    },
    Thought(String),
    Plan(Plan),
    Notice(String),
    Usage(UsageUpdate),
    Title(String),
    ToolCall {
        change: ToolCallUpdate,
        is_start: bool,
    },
    Subagent(SubagentUpdate),
    Message(SessionMessage),
    /// Unknown, malformed or empty. It still shows that the agent is alive.
    Other,
}

/// A change to one of the agent's own subagents.
pub(crate) struct SubagentUpdate {
    pub(crate) session: SessionId,
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) cwd: Option<String>,
    pub(crate) activity: Option<Activity>,
}

/// What one of the agent's own subagents is doing.
pub(crate) enum Activity {
    Working,
    /// With the outcome of its work, if it gave a stop reason.
    Idle(Option<Outcome>),
}

/// A message between the agent and one of its own subagents.
pub(crate) struct SessionMessage {
    pub(crate) sender: Option<SessionId>,
    pub(crate) recipient: Option<SessionId>,
    pub(crate) text: String,
    /// False for one chunk of a longer message.
    pub(crate) is_whole: bool,
}

impl Incoming {
    /// `None` if the call is malformed, or its method was not offered.
    pub(crate) fn read(call: RpcCall) -> Option<Self> {
        let mut params = call.params;
        match (&*call.method, call.responder) {
            ("session/update", _) => {
                let mut update = take(&mut params, "update");
                let session = take_text(&mut params, "sessionId")?.into();
                let kind = take_text(&mut update, "sessionUpdate")?;
                let meta = VendorMeta::read(&update["_meta"]);
                Some(Self::Update(
                    session,
                    Update::read(&kind, update).unwrap_or(Update::Other),
                    meta,
                ))
            }
            (REQUEST_PERMISSION, Some(responder)) => {
                let meta = VendorMeta::read(&params["toolCall"]["_meta"]);
                Some(Self::Permission(read(params)?, meta, responder))
            }
            ("$/cancel_request", _) => Some(Self::CancelRequest(take(&mut params, "requestId"))),
            (method, _) => {
                tracing::debug!(method, "an agent called a method that it was not offered");
                None
            }
        }
    }
}

impl Update {
    fn read(kind: &str, mut update: Value) -> Option<Self> {
        Some(match kind {
            "agent_message_chunk" => Self::Text {
                text: markdown_of(take(&mut update, "content"))?,
                message_id: take_text(&mut update, "messageId"),
            },
            "agent_thought_chunk" => Self::Thought(markdown_of(take(&mut update, "content"))?),
            "plan" => Self::Plan(read(update)?),
            "notice" => {
                let Notice {
                    title, description, ..
                } = read(update)?;
                Self::Notice(match description {
                    Some(description) => format!("{title}: {description}"),
                    None => title,
                })
            }
            "usage_update" => Self::Usage(read(update)?),
            "session_info_update" => Self::Title(line_of(&update["title"])?),
            "tool_call" | "tool_call_update" => Self::ToolCall {
                change: read(update)?,
                is_start: kind == "tool_call",
            },
            "subagent_update" => Self::Subagent(SubagentUpdate {
                session: take_text(&mut update, "sessionId")?.into(),
                // Another acp-server puts a label and the description in the title.
                name: line_of(&update["_meta"]["agent"]).or_else(|| line_of(&update["title"])),
                description: line_of(&update["description"]),
                cwd: take_text(&mut update, "cwd"),
                activity: activity_of(&update["state"]),
            }),
            "session_message" | "session_message_chunk" => {
                let (text, is_whole) = match take(&mut update, "content") {
                    Value::Array(blocks) => {
                        (blocks.into_iter().filter_map(markdown_of).collect(), true)
                    }
                    block => (markdown_of(block)?, false),
                };
                Self::Message(SessionMessage {
                    sender: take_text(&mut update, "senderSessionId").map(Into::into),
                    recipient: take_text(&mut update, "recipientSessionId").map(Into::into),
                    text,
                    is_whole,
                })
            }
            _ => return None,
        })
    }
}

/// The outcome and the token usage in the response to a prompt.
pub(crate) fn read_prompt_response(mut response: Value) -> (Option<Outcome>, Option<Usage>) {
    let used = read::<Option<acp_schema::Usage>>(take(&mut response, "usage")).flatten();
    let usage = used.map(|used| {
        // Agents differ on whether the input counts cached tokens; the total does.
        let input = used.total_tokens.saturating_sub(used.output_tokens);
        let mut usage = Usage::new(input.max(used.input_tokens), used.output_tokens);
        usage.cached_tokens = used.cached_read_tokens.unwrap_or(0);
        usage.cache_write_tokens = used.cached_write_tokens.unwrap_or(0);
        usage
    });
    (outcome_of(&response["stopReason"]), usage)
}

fn outcome_of(stop_reason: &Value) -> Option<Outcome> {
    Some(match stop_reason.as_str()? {
        "end_turn" => Outcome::Completed,
        "max_tokens" => Outcome::MaxTokens,
        "max_turn_requests" => Outcome::MaxSteps,
        "refusal" => Outcome::Refusal,
        "cancelled" => Outcome::Cancelled,
        _ => return None,
    })
}

fn activity_of(state: &Value) -> Option<Activity> {
    let failed = || {
        let reason = state["error"]["message"].as_str();
        Outcome::Failed(one_line(reason.unwrap_or("its agent gave no reason")))
    };
    match (state["state"].as_str()?, &state["stopReason"]) {
        ("running" | "requires_action", _) => Some(Activity::Working),
        ("idle", Value::Null) => Some(Activity::Idle(None)),
        ("idle", reason) => Some(Activity::Idle(Some(
            outcome_of(reason).unwrap_or_else(failed),
        ))),
        _ => None,
    }
}

/// A content block as Markdown. `None` if it is empty.
fn markdown_of(mut block: Value) -> Option<String> {
    let text = match take_text(&mut block, "text") {
        Some(text) => text,
        None => match read(block)? {
            ContentBlock::ResourceLink(link) => format!("[{}]({})", link.name, link.uri),
            ContentBlock::Resource(embedded) => match embedded.resource {
                EmbeddedResourceResource::TextResourceContents(file) => file.text,
                _ => "[a file]".to_owned(),
            },
            ContentBlock::Image(_) => "[an image]".to_owned(),
            _ => "[an attachment]".to_owned(),
        },
    };
    Some(text).filter(|text| !text.is_empty())
}

fn line_of(text: &Value) -> Option<String> {
    text.as_str().map(one_line).filter(|line| !line.is_empty())
}

fn take_text(object: &mut Value, key: &str) -> Option<String> {
    match take(object, key) {
        Value::String(text) => Some(text),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::acp_client::wire::{memory_size, messages};

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2048, rng_seed: RngSeed::Fixed(27), ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_update_is_read_or_skipped_in_bounded_memory(
            kind in "agent_message_chunk|tool_call|plan|usage_update|subagent_update|session_message",
            start: prop::sample::Index,
            length in 0..12_usize,
            damage in prop::collection::vec(prop_oneof![any::<u8>(), prop::sample::select(&b"[]{}\",:0"[..])], 0..4),
        ) {
            let update = serde_json::json!({
                "sessionUpdate": kind, "sessionId": "kid", "toolCallId": "1", "used": 1, "size": 2,
                "content": {"type": "text", "text": "é"}, "entries": [], "state": {"state": "idle"},
                "_meta": {"terminal_output": {"data": "a"}},
            });
            let params = serde_json::json!({"sessionId": "s", "update": update});
            let mut line = serde_json::json!({"jsonrpc": "2.0", "params": params}).to_string().into_bytes();
            let start = start.index(line.len());
            line.splice(start..line.len().min(start + length), damage);
            for mut message in messages(&line).unwrap() {
                prop_assert!(memory_size(&message) < 64 * line.len());
                let (method, params) = ("session/update".to_owned(), take(&mut message, "params"));
                drop(Incoming::read(RpcCall { method, params, responder: None }));
            }
        }
    }
}
