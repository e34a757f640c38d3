//! A request to the model, read the same way whatever its wire format.

use std::collections::HashMap;
use std::fmt;
use std::time::Instant;

use serde_json::Value;

use super::http::HttpRequest;
use super::{Api, MockModel};
use crate::json::{items, string};

/// What the server sent to the model in one call.
#[derive(Debug, Clone)]
pub struct Request {
    /// The JSON as it was sent.
    pub body: Value,
    /// The same, byte for byte.
    pub raw_body: String,
    /// The conversation, oldest first, without the system prompt.
    pub parts: Vec<Part>,
    /// When the request arrived.
    pub received: Instant,
    api: Api,
    path: String,
    headers: HashMap<String, String>,
}

/// A piece of a conversation.
#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the providers' formats")]
pub enum Part {
    User(String),
    Image {
        mime_type: String,
        data: String,
    },
    Assistant(String),
    Reasoning {
        text: String,
        signature: Option<String>,
    },
    Call {
        id: String,
        name: String,
        arguments: Value,
    },
    Result {
        id: String,
        text: String,
    },
}

impl Request {
    pub(super) fn new(api: Api, http: HttpRequest) -> Self {
        let body: Value = serde_json::from_slice(&http.body).unwrap_or_default();
        Self {
            parts: items(&body["messages"]).flat_map(message_parts).collect(),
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
        self.tools().map(|tool| string(&tool["name"])).collect()
    }

    /// The definition of a tool on offer.
    #[track_caller]
    pub fn tool(&self, name: &str) -> &Value {
        let tool = self.tools().find(|tool| tool["name"] == name);
        tool.expect("the tool is on offer")
    }

    fn tools(&self) -> impl Iterator<Item = &Value> {
        items(&self.body["tools"]).map(|tool| tool.get("function").unwrap_or(tool))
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

    /// Refuses what the real provider would refuse.
    pub(super) fn validate(&self) -> Result<(), String> {
        let (path, header, scheme) = match self.api {
            Api::OpenAiChat => ("/v1/chat/completions", "authorization", "Bearer "),
            Api::Anthropic => ("/v1/messages", "x-api-key", ""),
        };
        if self.path != path {
            return Err(format!("the path is {}, not {path}", self.path));
        }
        if self.headers.get(header) != Some(&format!("{scheme}{}", MockModel::KEY)) {
            return Err(format!("the {header} header does not hold the key"));
        }
        for part in &self.parts {
            match part {
                Part::User(text) | Part::Assistant(text)
                    if self.api == Api::Anthropic && text.trim().is_empty() =>
                {
                    return Err("a text block is empty".to_owned());
                }
                Part::Call { id, arguments, .. } if !arguments.is_object() => {
                    return Err(format!("the arguments of {id} are not a JSON object"));
                }
                _ => {}
            }
        }
        check_pairing(&self.parts)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "to {}", self.body["model"])?;
        for part in &self.parts {
            write!(f, "\n    {:.400}", format!("{part:?}"))?;
        }
        Ok(())
    }
}

/// Checks that each call has exactly one result, before the conversation moves on.
fn check_pairing(parts: &[Part]) -> Result<(), String> {
    let mut open = Vec::new();
    let mut answering = false;
    for part in parts {
        if let Part::Result { id, .. } = part {
            let index = open.iter().position(|call| *call == id);
            open.remove(index.ok_or(format!("the result of {id} answers no open call"))?);
            answering = !open.is_empty();
        } else if answering
            || matches!(part, Part::User(_) | Part::Image { .. } if !open.is_empty())
        {
            break;
        } else if let Part::Call { id, .. } = part {
            if open.contains(&id) {
                return Err(format!("two calls in one reply have the id {id}"));
            }
            open.push(id);
        }
    }
    open.first()
        .map_or(Ok(()), |id| Err(format!("the call {id} has no result")))
}

/// Reads a message of either format; the two use different keys for different things.
fn message_parts(message: &Value) -> Vec<Part> {
    let content = &message["content"];
    let said = match message["role"].as_str() {
        Some("user") => Part::User,
        Some("assistant") => Part::Assistant,
        Some("tool") => {
            let (id, text) = (string(&message["tool_call_id"]), plain(content));
            return vec![Part::Result { id, text }];
        }
        _ => return Vec::new(),
    };
    let mut parts = Vec::new();
    parts.extend(
        message["reasoning_content"]
            .as_str()
            .map(|text| Part::Reasoning {
                text: text.to_owned(),
                signature: None,
            }),
    );
    parts.extend(content.as_str().map(|text| said(text.to_owned())));
    parts.extend(items(content).filter_map(|block| block_part(block, said)));
    parts.extend(items(&message["tool_calls"]).map(|call| Part::Call {
        id: string(&call["id"]),
        name: string(&call["function"]["name"]),
        arguments:
            serde_json::from_str(&string(&call["function"]["arguments"])).unwrap_or_default(),
    }));
    parts
}

fn block_part(block: &Value, said: fn(String) -> Part) -> Option<Part> {
    Some(match block["type"].as_str()? {
        "text" => said(string(&block["text"])),
        "image" => Part::Image {
            mime_type: string(&block["source"]["media_type"]),
            data: string(&block["source"]["data"]),
        },
        "image_url" => {
            let url = block["image_url"]["url"].as_str()?;
            let (mime_type, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
            Part::Image {
                mime_type: mime_type.to_owned(),
                data: data.to_owned(),
            }
        }
        "thinking" => Part::Reasoning {
            text: string(&block["thinking"]),
            signature: block["signature"].as_str().map(str::to_owned),
        },
        "tool_use" => Part::Call {
            id: string(&block["id"]),
            name: string(&block["name"]),
            arguments: block["input"].clone(),
        },
        "tool_result" => Part::Result {
            id: string(&block["tool_use_id"]),
            text: plain(&block["content"]),
        },
        _ => return None,
    })
}

/// The text of content that is a string or a list of blocks.
fn plain(content: &Value) -> String {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `script`, `a` is a call, `A` its result and `.` a word from the user.
    fn check(script: &str) -> Result<(), String> {
        let part = |letter: char| {
            let id = letter.to_lowercase().to_string();
            match letter {
                '.' => Part::User("go on".to_owned()),
                'A'..='Z' => Part::Result {
                    id,
                    text: String::new(),
                },
                _ => Part::Call {
                    id,
                    name: "read".to_owned(),
                    arguments: Value::Null,
                },
            }
        };
        check_pairing(&script.chars().map(part).collect::<Vec<_>>())
    }

    #[test]
    fn results_may_come_in_any_order_and_ids_may_return() {
        assert_eq!(check(".abBAaA."), Ok(()));
    }

    #[test]
    fn unpaired_calls_and_results_are_refused() {
        for script in [".a", ".A", ".aAA", ".a.A", ".abA.", ".abAcBC", ".aaAA"] {
            assert!(check(script).is_err(), "{script}");
        }
    }
}
