//! A conversation in which every tool call has exactly one result.

use crate::agents::conversation::{AssistantPart, Message, ToolResult};

const NO_RESULT: &str =
    "This call has no result: the work stopped first. It may or may not have run.";

#[derive(Debug, Default)]
pub(super) struct History {
    messages: Vec<Message>,
    /// For each call of the last reply that is still open, the result to give if it stays so.
    unanswered: Vec<ToolResult>,
}

impl History {
    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds a message. Providers refuse a call without a result and a result
    /// without a call, so this fills in the one and drops the other.
    pub(super) fn push(&mut self, message: Message) {
        if let Message::ToolResult(result) = &message {
            let open = self
                .unanswered
                .iter()
                .position(|open| open.call_id == result.call_id);
            let Some(open) = open else { return };
            self.unanswered.remove(open);
        } else {
            self.messages
                .extend(self.unanswered.drain(..).map(Message::ToolResult));
        }
        if let Message::Assistant { parts } = &message {
            self.unanswered
                .extend(parts.iter().filter_map(missing_result));
        }
        self.messages.push(message);
    }
}

fn missing_result(part: &AssistantPart) -> Option<ToolResult> {
    let AssistantPart::ToolCall(call) = part else {
        return None;
    };
    Some(ToolResult {
        call_id: call.id.clone(),
        name: call.name.clone(),
        text: NO_RESULT.to_owned(),
        is_error: true,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_result_is_filled_in_and_a_stray_one_dropped() {
        let call = |id| json!({"type": "tool_call", "id": id, "name": "read", "arguments": "{}"});
        let result = |id, text, is_error| json!({"role": "tool_result", "call_id": id, "name": "read", "text": text, "is_error": is_error});
        let reply = json!({"role": "assistant", "parts": [call("a"), call("b")]});
        let user = json!({"role": "user", "parts": []});

        let mut history = History::default();
        for message in [
            &reply,
            &result("b", "ok", false),
            &result("b", "again", false),
            &user,
        ] {
            history.push(serde_json::from_value(message.clone()).unwrap());
        }
        let expected = json!([
            reply,
            result("b", "ok", false),
            result("a", NO_RESULT, true),
            user
        ]);
        assert_eq!(json!(history.messages()), expected);
    }
}
