//! Refuses the requests that a real provider would refuse.

use serde_json::Value;

use super::{Api, MockModel, Part, Request};
use crate::json::items;

/// Checks that the request is a call of the model, and not for another endpoint.
pub(super) fn check_path(request: &Request) -> Result<(), String> {
    let expected = match request.api {
        Api::OpenAiChat => "/v1/chat/completions",
        Api::OpenAiResponses => "/v1/responses",
        Api::Anthropic => "/v1/messages",
        Api::Gemini => &format!("/v1/models/{}:streamGenerateContent?alt=sse", request.model),
    };
    match request.path.strip_prefix(expected) {
        Some(query) if query.is_empty() || query.starts_with(['?', '&']) => Ok(()),
        _ => Err(format!("the path is {}, not {expected}", request.path)),
    }
}

pub(super) fn check(request: &Request) -> Result<(), String> {
    check_path(request)?;
    let (header, scheme) = match request.api {
        Api::OpenAiChat | Api::OpenAiResponses => ("authorization", "Bearer "),
        Api::Anthropic => ("x-api-key", ""),
        Api::Gemini => ("x-goog-api-key", ""),
    };
    if request.headers.get(header) != Some(&format!("{scheme}{}", MockModel::KEY)) {
        return Err(format!("the {header} header does not hold the key"));
    }
    check_parts(request.api, &request.parts)?;
    items(&request.body["contents"]).try_for_each(check_gemini_content)?;
    check_pairing(&request.parts)
}

fn check_parts(api: Api, parts: &[Part]) -> Result<(), String> {
    for (index, part) in parts.iter().enumerate() {
        match (api, part) {
            (Api::Anthropic | Api::Gemini, Part::User(text) | Part::Assistant(text))
                if text.trim().is_empty() =>
            {
                return Err("a text block is empty".to_owned());
            }
            (
                Api::OpenAiResponses,
                Part::Reasoning {
                    signature: None, ..
                },
            ) => {
                return Err("a reasoning item has no encrypted content".to_owned());
            }
            (Api::OpenAiResponses, Part::Reasoning { .. })
                if matches!(
                    parts.get(index + 1),
                    None | Some(Part::User(_) | Part::Image { .. })
                ) =>
            {
                return Err("no output follows a reasoning item".to_owned());
            }
            (_, Part::Call { id, arguments, .. }) if !arguments.is_object() => {
                return Err(format!("the arguments of {id} are not a JSON object"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_gemini_content(content: &Value) -> Result<(), String> {
    let parts = || items(&content["parts"]);
    let is_result = |part: &Value| part.get("functionResponse").is_some();
    let first_call = parts().find(|part| part.get("functionCall").is_some());
    let fault = if parts().next().is_none() {
        "a content has no parts"
    } else if parts().any(is_result) && !parts().all(is_result) {
        "results share a content with other parts"
    } else if first_call.is_some_and(|part| !part["thoughtSignature"].is_string()) {
        "the first call of a reply has no thought signature"
    } else {
        return Ok(());
    };
    Err(fault.to_owned())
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::http::HttpRequest;

    /// In `script`, `a` is a call, `A` its result and `.` a word from the user.
    fn pairing(script: &str) -> Result<(), String> {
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
    fn each_api_refuses_what_its_provider_does() {
        let chat = (Api::OpenAiChat, "chat/completions", "messages");
        let anthropic = (Api::Anthropic, "messages", "messages");
        let responses = (Api::OpenAiResponses, "responses", "input");
        let gemini = (
            Api::Gemini,
            "models/m:streamGenerateContent?alt=sse",
            "contents",
        );
        let call = json!({"functionCall": {"name": "read", "args": {}}});
        let result = json!({"functionResponse": {"name": "read"}});
        for ((api, path, key), entry, expected) in [
            (chat, json!({"role": "tool"}), "no open call"),
            (anthropic, json!({"role": "user", "content": " "}), "empty"),
            (
                responses,
                json!({"type": "function_call", "arguments": "{}"}),
                "no result",
            ),
            (responses, json!({"type": "reasoning"}), "no encrypted"),
            (
                responses,
                json!({"type": "reasoning", "encrypted_content": "x"}),
                "no output",
            ),
            (gemini, json!({"parts": []}), "no parts"),
            (gemini, json!({"parts": [call]}), "no thought signature"),
            (gemini, json!({"parts": [result]}), "no open call"),
            (gemini, json!({"parts": [result, {"text": "Hi"}]}), "share"),
        ] {
            let headers = [
                ("authorization", "Bearer "),
                ("x-api-key", ""),
                ("x-goog-api-key", ""),
            ];
            let header =
                |(name, scheme): (&str, _)| (name.into(), format!("{scheme}{}", MockModel::KEY));
            let http = HttpRequest {
                path: format!("/v1/{path}"),
                headers: headers.map(header).into(),
                body: json!({key: [entry]}).to_string().into(),
            };
            let mut request = Request::new(api, http);
            let fault = check(&request).unwrap_err();
            assert!(fault.contains(expected), "{entry}: {fault}");
            request.headers.clear();
            assert!(check(&request).unwrap_err().contains("the key"));
        }
    }

    #[test]
    fn results_may_come_in_any_order_and_ids_may_return() {
        assert_eq!(pairing(".abBAaA."), Ok(()));
    }

    #[test]
    fn unpaired_calls_and_results_are_refused() {
        for script in [".a", ".A", ".aAA", ".a.A", ".abA.", ".abAcBC", ".aaAA"] {
            assert!(pairing(script).is_err(), "{script}");
        }
    }
}
