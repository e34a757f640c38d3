//! A request to the model, read the same way whatever its wire format.

use std::collections::HashMap;
use std::fmt;
use std::time::Instant;

use serde_json::Value;

use super::Api;
use super::http::HttpRequest;
use super::parts::{self, Part, plain};
use crate::json::{items, string};

/// What the server sent to the model in one call.
#[derive(Debug, Clone)]
pub struct Request {
    /// The name of the model that it calls.
    pub model: String,
    /// The JSON as it was sent.
    pub body: Value,
    /// The same, byte for byte.
    pub raw_body: String,
    /// The conversation, oldest first, without the system prompt.
    pub parts: Vec<Part>,
    /// When the request arrived.
    pub received: Instant,
    pub(crate) api: Api,
    /// With its query.
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
}

impl Request {
    pub(super) fn new(api: Api, http: HttpRequest) -> Self {
        let body: Value = serde_json::from_slice(&http.body).unwrap_or_default();
        let model = match api {
            Api::Gemini => http.path.split(['/', ':']).nth_back(1),
            _ => body["model"].as_str(),
        };
        Self {
            model: model.unwrap_or_default().to_owned(),
            parts: parts::read(api, &body),
            body,
            raw_body: String::from_utf8_lossy(&http.body).into_owned(),
            received: Instant::now(),
            api,
            path: http.path,
            headers: http.headers,
        }
    }

    /// The system prompt.
    pub fn system(&self) -> String {
        match self.api {
            Api::Anthropic => plain(&self.body["system"]),
            Api::Gemini => plain(&self.body["systemInstruction"]["parts"]),
            Api::OpenAiResponses => plain(&self.body["instructions"]),
            Api::OpenAiChat => items(&self.body["messages"])
                .filter(|message| message["role"] == "system")
                .map(|message| plain(&message["content"]))
                .collect(),
        }
    }

    /// All that the user has said, one part a line.
    pub fn user_text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::User(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<String> {
        self.tools()
            .map(|(_, tool)| string(&tool["name"]))
            .collect()
    }

    /// The definition of a tool on offer.
    #[track_caller]
    pub fn tool(&self, name: &str) -> &Value {
        let tool = self.tools().find(|(_, tool)| tool["name"] == name);
        tool.expect("the tool is on offer").1
    }

    /// Each tool on offer, after the name of its group if it is in one.
    pub(crate) fn tools(&self) -> impl Iterator<Item = (Option<&str>, &Value)> {
        items(&self.body["tools"]).flat_map(|tool| {
            match tool.get("tools").or(tool.get("functionDeclarations")) {
                Some(group) => items(group).map(|it| (tool["name"].as_str(), it)).collect(),
                None => vec![(None, tool.get("function").unwrap_or(tool))],
            }
        })
    }

    /// The results of the conversation's `N` tool calls, in the order of the calls.
    #[track_caller]
    pub fn results<const N: usize>(&self) -> [String; N] {
        let result_of = |(index, part): (usize, &Part)| {
            let Part::Call { id: call, .. } = part else {
                return None;
            };
            self.parts[index..].iter().find_map(|part| match part {
                Part::Result { id, text } if id == call => Some(text.clone()),
                _ => None,
            })
        };
        let results: Vec<_> = self
            .parts
            .iter()
            .enumerate()
            .filter_map(result_of)
            .collect();
        results.try_into().expect("another number of results")
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "to {}", self.model)?;
        for part in &self.parts {
            write!(f, "\n    {:.400}", format!("{part:?}"))?;
        }
        Ok(())
    }
}
