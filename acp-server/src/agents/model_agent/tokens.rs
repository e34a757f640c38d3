//! Estimates tokens that no provider has counted yet.

use crate::models::{AssistantPart, Message, ToolSpec, UserPart};

/// About right for code and for Chinese, and on the safe side for English.
pub(super) const BYTES_PER_TOKEN: usize = 3;

const PER_MESSAGE: u64 = 4;

/// Providers scale an image down, so its bytes say little.
const PER_IMAGE: u64 = 1600;

/// What every request holds besides the conversation.
pub(super) fn overhead(system: &str, tools: &[ToolSpec]) -> u64 {
    let in_tool =
        |tool: &ToolSpec| in_text(&tool.description) + in_text(&tool.parameters.to_string());
    in_text(system) + tools.iter().map(in_tool).sum::<u64>()
}

pub(super) fn in_messages(messages: &[Message]) -> u64 {
    messages.iter().map(in_message).sum()
}

pub(super) fn in_message(message: &Message) -> u64 {
    let in_prompt = |part: &UserPart| part.text().map_or(PER_IMAGE, in_text);
    let in_reply = |part: &AssistantPart| match part {
        AssistantPart::Text { text, .. } => in_text(text),
        AssistantPart::Reasoning(reasoning) => in_text(&reasoning.text),
        AssistantPart::ToolCall(call) => in_text(&call.arguments) + PER_MESSAGE,
    };
    let content = match message {
        Message::User { parts } => parts.iter().map(in_prompt).sum(),
        Message::Assistant { parts } => parts.iter().map(in_reply).sum(),
        Message::ToolResult(result) => {
            in_text(&result.text) + PER_IMAGE * result.images.len() as u64
        }
    };
    PER_MESSAGE + content
}

fn in_text(text: &str) -> u64 {
    text.len().div_ceil(BYTES_PER_TOKEN) as u64
}
