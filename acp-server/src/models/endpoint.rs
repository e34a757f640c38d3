//! Where a call goes, with which credentials, and how to speak of it without them.

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};

use super::failure::{Failure, Reason, Rejection};
use super::model::ModelError;
use crate::config::{Api, HttpModelConfig};

/// How much of a server's own words an error message holds.
const MAX_QUOTE_CHARS: usize = 400;

/// Anything shorter is a placeholder, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 4;

/// Not `Debug`, since it holds the key.
pub(super) struct Endpoint<'a> {
    pub(super) config: &'a HttpModelConfig,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    key: Option<String>,
}

impl<'a> Endpoint<'a> {
    /// Where the model's replies come from.
    pub(super) fn new(config: &'a HttpModelConfig, key: Option<&str>) -> Result<Self, ModelError> {
        let route = match config.provider.api {
            Api::OpenAiChat => "chat/completions",
            Api::OpenAiResponses => "responses",
            Api::Anthropic => "messages",
            Api::Gemini => {
                let model = config.name.trim_start_matches("models/");
                &format!("models/{model}:streamGenerateContent")
            }
        };
        let mut endpoint = Self::at(route, config, key)?;
        if config.provider.api == Api::Gemini {
            endpoint.url.query_pairs_mut().append_pair("alt", "sse");
        }
        Ok(endpoint)
    }

    /// Any route under the provider's `base_url`.
    pub(super) fn at(
        route: &str,
        config: &'a HttpModelConfig,
        key: Option<&str>,
    ) -> Result<Self, ModelError> {
        let provider = &config.provider;
        let fail = |problem: String| ModelError::from(format!("{}: {problem}", label(config)));
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_none() && provider.needs_key {
            return Err(fail(format!(
                "there is no API key; {}",
                key_advice(config, false)
            )));
        }
        let url = Url::parse(&provider.base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| fail("`base_url` is not an http or https URL".to_owned()))?;

        let mut endpoint = Self {
            config,
            url,
            headers: HeaderMap::new(),
            key: key.map(str::to_owned),
        };
        endpoint.route(route);
        if let Some(key) = key {
            endpoint.authorize(key).ok_or_else(|| {
                fail(format!(
                    "the API key has characters no key has; {}",
                    key_advice(config, true)
                ))
            })?;
        }
        Ok(endpoint)
    }

    fn route(&mut self, route: &str) {
        self.headers
            .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.headers.insert(
            ACCEPT,
            HeaderValue::from_static("text/event-stream, application/json"),
        );
        if self.config.provider.api == Api::Anthropic {
            self.headers
                .insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let path = format!("{}/{route}", self.url.path().trim_end_matches('/'));
        self.url.set_path(&path);
    }

    fn authorize(&mut self, key: &str) -> Option<()> {
        let (name, value) = match self.config.provider.api {
            Api::OpenAiChat | Api::OpenAiResponses => ("authorization", &*format!("Bearer {key}")),
            Api::Anthropic => ("x-api-key", key),
            Api::Gemini => ("x-goog-api-key", key),
        };
        self.headers.insert(name, sensitive(value)?);
        Some(())
    }

    /// One bounded line with the model, the cause and the fix, and no secret.
    pub(super) fn describe(&self, failure: &Failure) -> String {
        let (url, address) = (self.shown_url(), address_setting(self.config));
        let problem = match failure {
            Failure::Rejected(rejection) => self.describe_rejection(rejection),
            // Only a vendor's own host needs a key, and its address is not in doubt.
            Failure::Unreachable(cause) if self.config.provider.needs_key => format!(
                "cannot reach {url} ({}); check the network and any proxy",
                self.quote(cause)
            ),
            Failure::Unreachable(cause) => format!(
                "cannot reach {url} ({}); check that the server is running, and {address}",
                self.quote(cause)
            ),
            Failure::Setup(cause) => format!(
                "cannot connect securely to {url} ({}); check the system's CA certificates",
                self.quote(cause)
            ),
            Failure::Stalled => {
                let limit = humantime::format_duration(self.config.stall_timeout);
                format!(
                    "{url} stalled: it sent nothing for {limit}; if the model is just slow, raise `limits.stall_timeout`"
                )
            }
            Failure::Broken(cause) => format!("the reply broke off ({})", self.quote(cause)),
            Failure::Unreadable(cause) => {
                format!("{url} sent an unreadable frame ({})", self.quote(cause))
            }
            Failure::Foreign(body) => format!(
                "{url} sent no model's reply ({}); check {address} and `api`",
                self.quote(body)
            ),
            Failure::Ambiguous(cause) => {
                format!("the server's tool calls are ambiguous, so none was run ({cause})")
            }
            Failure::TooLarge { what, limit } => {
                format!("the server sent a {what} of more than {} MiB", limit >> 20)
            }
        };
        format!("{}: {problem}", label(self.config))
    }

    fn describe_rejection(&self, rejection: &Rejection) -> String {
        let mut line = match rejection.status {
            Some(status) => {
                let name = StatusCode::from_u16(status)
                    .ok()
                    .and_then(|code| code.canonical_reason());
                format!("HTTP {status} {}", name.unwrap_or("error"))
            }
            None => "the server reported an error".to_owned(),
        };
        let quote = self.quote(&rejection.message);
        if !quote.is_empty() {
            line = format!("{line} ({quote})");
        }
        match rejection.reason {
            Reason::Passing | Reason::TooLong | Reason::Other => line,
            Reason::Quota => {
                format!("{line}; the quota is used up, so check the account's plan and billing")
            }
            Reason::Key => format!("{line}; {}", key_advice(self.config, self.key.is_some())),
            Reason::NotFound => {
                format!(
                    "{line}; check the model name and {} (tried {})",
                    address_setting(self.config),
                    self.shown_url()
                )
            }
        }
    }

    fn shown_url(&self) -> String {
        format!(
            "{}{}",
            self.url.origin().ascii_serialization(),
            self.url.path()
        )
    }

    /// Makes outside text safe to show. The key goes first, since a cut could leave half of it.
    fn quote(&self, text: &str) -> String {
        let text = match &self.key {
            Some(key) if key.len() >= MIN_SECRET_BYTES => &text.replace(key, "[hidden]"),
            _ => text,
        };
        let mut chars = text
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty())
            .flat_map(|word| " ".chars().chain(word.chars()))
            .skip(1);
        let mut quote: String = chars.by_ref().take(MAX_QUOTE_CHARS).collect();
        quote.extend(chars.next().map(|_| '…'));
        quote
    }
}

/// What users set this provider's address with.
fn address_setting(config: &HttpModelConfig) -> &'static str {
    config.provider.base_url_variable.unwrap_or("`base_url`")
}

pub(super) fn label(config: &HttpModelConfig) -> String {
    format!("{}:{}", config.provider.name, config.name)
}

fn key_advice(config: &HttpModelConfig, has_key: bool) -> String {
    match &config.provider.api_key_env {
        Some(variable) if has_key => format!("set {variable} to a valid key"),
        Some(variable) => {
            format!("set {variable} where acp-server is started, such as in the editor's settings")
        }
        None => format!(
            "name the key's variable in `providers.{}.api_key_env`",
            config.provider.name
        ),
    }
}

fn sensitive(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::from_str(text)
        .ok()
        .filter(|_| text.is_ascii())?;
    value.set_sensitive(true);
    Some(value)
}
