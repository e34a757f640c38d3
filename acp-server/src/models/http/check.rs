//! Checks a model's endpoint and key without spending a token.

use std::time::Duration;

use serde_json::Value;

use super::call::rejection;
use super::endpoint::Endpoint;
use super::transport::{send, text};
use crate::config::HttpModelConfig;
use crate::models::wire::error::{AttemptError, Rejection, RejectionKind};

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_LIST_BYTES: usize = 1 << 20;

/// Whether the endpoint answers and takes the key. The error is one line, with the fix.
pub(crate) async fn check(config: &HttpModelConfig) -> Result<(), String> {
    let key = config.provider.key();
    // OpenRouter lists its models to anyone.
    let is_openrouter = config.provider.base_url.contains("openrouter.ai");
    let route = if is_openrouter { "key" } else { "models" };
    let list = Endpoint::at(route, config, key.as_deref())?;
    let chat = Endpoint::new(config, key.as_deref())?;
    let tried = tokio::time::timeout(DEADLINE, try_routes(&list, &chat)).await;
    tried.unwrap_or_else(|_| {
        let cause = format!("no answer in {}s", DEADLINE.as_secs());
        Err(list.describe(&AttemptError::Unreachable(cause)))
    })
}

async fn try_routes(list: &Endpoint<'_>, chat: &Endpoint<'_>) -> Result<(), String> {
    match fetch(list, None).await {
        Ok(body) => return check_list(&body, list),
        Err(AttemptError::Rejected(_)) => {}
        Err(failure) => return Err(list.describe(&failure)),
    }
    // Some gateways have no list, and some keys may not read it. An empty request is free too.
    match fetch(chat, Some("{}")).await {
        Err(AttemptError::Rejected(Rejection {
            kind: RejectionKind::Other | RejectionKind::Image,
            ..
        })) => Ok(()),
        Err(failure) => Err(chat.describe(&failure)),
        Ok(_) => Ok(()),
    }
}

async fn fetch(
    endpoint: &Endpoint<'_>,
    body: Option<&'static str>,
) -> Result<String, AttemptError> {
    let mut response = send(endpoint, body.map(Into::into)).await?;
    if !response.status().is_success() {
        return Err(rejection(response, DEADLINE).await);
    }
    Ok(text(&mut response, MAX_LIST_BYTES, DEADLINE).await)
}

fn check_list(body: &str, list: &Endpoint<'_>) -> Result<(), String> {
    if !body.trim_start().starts_with(['{', '[']) {
        return Err(list.describe(&AttemptError::NotAReply(body.to_owned())));
    }
    // Other servers accept model names that they do not list.
    if list.config.provider.name != "ollama" {
        return Ok(());
    }
    let name = &list.config.name;
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let models = json["data"].as_array().into_iter().flatten();
    let ids = models.filter_map(|model| model["id"].as_str());
    let mut spellings = ids.flat_map(|id| [id, id.trim_end_matches(":latest")]);
    if spellings.any(|id| id.eq_ignore_ascii_case(name)) {
        return Ok(());
    }
    let label = list.config.full_name();
    Err(format!(
        "{label}: Ollama does not have this model; run `ollama pull {name}`"
    ))
}
