//! The conversation in a request, read from each API's JSON.

use serde_json::Value;

use super::Api;
use crate::json::{items, string};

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

pub(super) fn read(api: Api, body: &Value) -> Vec<Part> {
    let (key, read_entry): (_, fn(&Value) -> Vec<Part>) = match api {
        Api::OpenAiChat | Api::Anthropic => ("messages", message_parts),
        Api::OpenAiResponses => ("input", responses_parts),
        Api::Gemini => ("contents", gemini_parts),
    };
    items(&body[key]).flat_map(read_entry).collect()
}

fn responses_parts(item: &Value) -> Vec<Part> {
    let id = string(&item["call_id"]);
    vec![match item["type"].as_str() {
        Some("function_call") => openai_call(id, item),
        Some("function_call_output") => Part::Result {
            id,
            text: plain(&item["output"]),
        },
        Some("reasoning") => Part::Reasoning {
            text: plain(&item["summary"]),
            signature: item["encrypted_content"].as_str().map(str::to_owned),
        },
        _ => return message_parts(item),
    }]
}

/// Gemini pairs results with calls by name and position, so these stand in for a missing id.
fn gemini_parts(content: &Value) -> Vec<Part> {
    let mut position = 0;
    let mut id_of = |function: &Value| {
        position += 1;
        let id = function["id"].as_str().map(str::to_owned);
        id.unwrap_or_else(|| format!("{}#{position}", string(&function["name"])))
    };
    let read_part = |part: &Value| {
        if let Some(call) = part.get("functionCall") {
            Part::Call {
                id: id_of(call),
                name: string(&call["name"]),
                arguments: call["args"].clone(),
            }
        } else if let Some(result) = part.get("functionResponse") {
            let response = &result["response"];
            let text = string(response.get("error").unwrap_or(&response["output"]));
            Part::Result {
                id: id_of(result),
                text,
            }
        } else if let Some(image) = part.get("inlineData") {
            Part::Image {
                mime_type: string(&image["mimeType"]),
                data: string(&image["data"]),
            }
        } else if content["role"] == "model" {
            Part::Assistant(string(&part["text"]))
        } else {
            Part::User(string(&part["text"]))
        }
    };
    items(&content["parts"]).map(read_part).collect()
}

fn openai_call(id: String, function: &Value) -> Part {
    Part::Call {
        id,
        name: string(&function["name"]),
        arguments: serde_json::from_str(&string(&function["arguments"])).unwrap_or_default(),
    }
}

/// Reads a message of OpenAI or Anthropic. No key means different things to the two.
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
    let calls = items(&message["tool_calls"]);
    parts.extend(calls.map(|it| openai_call(string(&it["id"]), &it["function"])));
    parts
}

fn block_part(block: &Value, said: fn(String) -> Part) -> Option<Part> {
    Some(match block["type"].as_str()? {
        "text" | "input_text" | "output_text" => said(string(&block["text"])),
        "image" => Part::Image {
            mime_type: string(&block["source"]["media_type"]),
            data: string(&block["source"]["data"]),
        },
        "image_url" | "input_image" => {
            let image = &block["image_url"];
            let url = image.get("url").unwrap_or(image).as_str()?;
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
pub(super) fn plain(content: &Value) -> String {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}
