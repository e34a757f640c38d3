//! Notices a model that writes a tool call as text, or that repeats itself.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use serde_json::Value;

use crate::models::{ToolRequest, ToolResult, ToolSpec};

/// How often one call may give one result before the work is ended.
const MAX_REPEATS: u32 = 10;
/// From this count on, the result says that it is a repeat.
const NOTED_REPEATS: u32 = 3;

/// How local models' chat templates start a call, which a server may fail to parse.
const CALL_MARKERS: &[&str] = &[
    "<tool_call>",
    "<function=",
    "<function_calls>",
    "<invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
    "<｜tool▁call",
];

/// The tool that `text` calls, if the text ends with a call in place of making it.
pub(super) fn call_in_text<'a>(text: &str, tools: &'a [ToolSpec]) -> Option<&'a str> {
    let mut names = tools.iter().map(|tool| tool.name.as_str());
    let text = text.trim();
    // A marker in the middle of a line or in a code block is being talked about.
    let starts_call = |&at: &usize| {
        let before = text[..at].trim_end_matches(' ');
        (before.is_empty() || before.ends_with(['\n', '.', ':']))
            && before.matches("```").count().is_multiple_of(2)
    };
    let marked = CALL_MARKERS.iter().filter_map(|marker| text.rfind(marker));
    if let Some(at) = marked.filter(starts_call).min()
        && text.ends_with(['>', '}', ']', ')'])
    {
        let words = text[at..].split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        return (words.take(32)).find_map(|word| names.clone().find(|name| *name == word));
    }
    // Without a marker, only a reply that is nothing but the call counts.
    let unfenced = text.strip_prefix("```").and_then(|rest| {
        let (_language, code) = rest.strip_suffix("```")?.split_once('\n')?;
        Some(code)
    });
    let code = unfenced.unwrap_or(text).trim_end();
    // More calls or a closing tag may follow the first call, but no sentence.
    if !code.ends_with(['>', '}', ']']) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(code).into_iter();
    let json: Value = values.next()?.ok()?;
    let call = json.get("tool_calls").unwrap_or(&json);
    let call = call.get(0).unwrap_or(call);
    let call = call.get("function").unwrap_or(call);
    let mut keys = ["arguments", "parameters", "input", "args"].into_iter();
    let has_arguments = keys.any(|key| call.get(key).is_some());
    names.find(|name| has_arguments && (call["name"] == *name || call["tool"] == *name))
}

/// Counts how often each call has given the same result, since the last result that was new.
#[derive(Default)]
pub(super) struct Repeats {
    hasher: RandomState,
    /// For each call and result: the count, and how many were known when it was last counted.
    counts: HashMap<u64, (u32, usize)>,
    /// The calls of the current reply, which may be the same on purpose.
    in_step: HashSet<u64>,
    /// The tool whose call has been repeated too often.
    pub(super) stuck_on: Option<String>,
}

impl Repeats {
    /// Counts a call, and adds a note to its result if it is a repeat.
    pub(super) fn count(&mut self, call: &ToolRequest, result: &mut ToolResult) {
        let mut arguments = serde_json::from_str(&call.arguments)
            .unwrap_or_else(|_| Value::from(call.arguments.as_str()));
        arguments.sort_all_objects();
        // Each child has a new id, even if its answer is the same.
        let lines = result.text.lines();
        let lines: Vec<_> = lines.filter(|it| !it.starts_with("session_id: ")).collect();
        let key = self.hasher.hash_one((&call.name, arguments, lines));
        if !self.in_step.insert(key) {
            return;
        }

        let known = self.counts.len() + usize::from(!self.counts.contains_key(&key));
        let (count, known_then) = self.counts.entry(key).or_default();
        *count = if *known_then == known { *count + 1 } else { 1 };
        *known_then = known;
        if *count >= NOTED_REPEATS {
            result.text += &format!(
                "\n\n[This call has now given the same result {count} times. Do something else, \
                 or give your answer. At {MAX_REPEATS} times, your work is ended.]"
            );
        }
        if *count >= MAX_REPEATS {
            self.stuck_on = Some(call.name.clone());
        }
    }

    pub(super) fn end_step(&mut self) {
        self.in_step.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_in_text_is_told_from_text_about_a_call() {
        let tools = [ToolSpec {
            name: "read".into(),
            description: String::new(),
            parameters: Value::Null,
        }];
        let json = r#"{"name": "read", "arguments": {"path": "a"}}"#;
        for (text, is_call) in [
            (json.to_owned(), true),
            (format!("[{json}]"), true),
            (format!("```json\n{json}\n```"), true),
            (
                format!("Let me look.\n<tool_call>\n{json}\n</tool_call>"),
                true,
            ),
            (format!("[TOOL_CALLS][{json}]"), true),
            (
                "<function=read>\n<parameter=path>a</parameter>\n</function>".into(),
                true,
            ),
            (
                format!("Qwen writes `<tool_call>{json}</tool_call>` (for read)"),
                false,
            ),
            (
                format!("Like this:\n```\n<tool_call>{json}</tool_call>\n```\n(Qwen)"),
                false,
            ),
            (format!("{json}\n{json}"), true),
            (format!("{json}\n</tool_call>"), true),
            (format!("{json}\nThat is the request."), false),
            (format!("```json\n{json}\n```\nThat is it."), false),
            (format!("<tool_call>{json}</tool_call> That is it."), false),
            (format!("The request was {json}"), false),
            (json.replace("read", "unknown"), false),
            (r#"{"name": "read", "version": 1}"#.into(), false),
        ] {
            assert_eq!(call_in_text(&text, &tools).is_some(), is_call, "{text}");
        }
    }
}
