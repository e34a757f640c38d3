//! What a request says, in whichever format it came.

use serde_json::Value;

use super::Api;
use crate::wire::items;

/// A call of the model.
#[derive(Debug, Clone)]
pub struct Request {
    /// The format that its path names.
    pub api: Api,
    /// Its JSON.
    pub body: Value,
}

/// A tool that a request offers.
#[derive(Debug, Clone)]
pub struct Tool {
    /// Its group, in the responses format.
    pub namespace: Option<String>,
    /// Its name in that group.
    pub name: String,
}

/// A part of the conversation that the model did not write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Input {
    /// What the user said, or the agent in the user's name.
    Prompt(String),
    /// What a tool gave.
    Result(String),
}

impl Request {
    /// The tools that it offers.
    pub fn tools(&self) -> Vec<Tool> {
        let name = |tool: &Value| {
            let name = &tool.get("function").unwrap_or(tool)["name"];
            name.as_str().map(str::to_owned)
        };
        let members = items(&self.body["tools"]).flat_map(|tool| match tool.get("tools") {
            Some(group) => items(group).map(|it| (name(tool), it)).collect(),
            None => vec![(None, tool)],
        });
        let tools =
            members.filter_map(|(namespace, it)| name(it).map(|name| Tool { namespace, name }));
        tools.collect()
    }

    /// Its prompts and tool results, oldest first.
    pub fn inputs(&self) -> Vec<Input> {
        let part = |part: &Value| match part["type"].as_str() {
            Some("tool_result") => Input::Result(text(part)),
            _ => Input::Prompt(text(part)),
        };
        let messages = items(&self.body["messages"]).chain(items(&self.body["input"]));
        let inputs = messages.flat_map(|it| match (it["role"].as_str(), &it["content"]) {
            (Some("user"), Value::Array(parts)) => parts.iter().map(part).collect(),
            (Some("user"), content) => vec![Input::Prompt(text(content))],
            (Some("tool"), content) => vec![Input::Result(text(content))],
            _ => Vec::from_iter(it.get("output").map(|it| Input::Result(text(it)))),
        });
        inputs.collect()
    }
}

fn text(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        Value::Object(_) => text(content.get("text").unwrap_or(&content["content"])),
        _ => String::new(),
    }
}
