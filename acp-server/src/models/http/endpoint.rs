//! A call's URL and headers, and error messages that keep its API key secret.

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};

use crate::config::HttpModelConfig;
use crate::models::apis;
use crate::models::wire::ApiSpec;
use crate::models::wire::error::{AttemptError, Rejection, RejectionKind};
use crate::text::cut::clip;

/// How much of the server's text an error message quotes.
const MAX_QUOTE_CHARS: usize = 400;

/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 4;

const COMMON_HEADERS: &[(&str, &str)] = &[
    ("content-type", "application/json"),
    ("accept", "text/event-stream, application/json"),
];

/// Not `Debug`, since it holds the key.
pub(super) struct Endpoint<'a> {
    pub(super) config: &'a HttpModelConfig,
    pub(super) api: &'static ApiSpec,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    key: Option<String>,
}

impl<'a> Endpoint<'a> {
    /// Where the model's replies come from.
    pub(super) fn new(config: &'a HttpModelConfig, key: Option<&str>) -> Result<Self, String> {
        let route = (apis::spec(config.provider.api).route)(&config.name);
        Self::at(&route, config, key)
    }

    /// Any route under the provider's `base_url`.
    pub(super) fn at(
        route: &str,
        config: &'a HttpModelConfig,
        key: Option<&str>,
    ) -> Result<Self, String> {
        let provider = &config.provider;
        let api = apis::spec(provider.api);
        let fail = |problem: &str| format!("{}: {problem}", label(config));
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_none() && provider.needs_key {
            let advice = key_advice(config, false);
            return Err(fail(&format!("there is no API key; {advice}")));
        }
        let mut url = Url::parse(&provider.base_url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| fail("`base_url` is not an http or https URL"))?;
        let (path, query) = route.rsplit_once('?').unwrap_or((route, ""));
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        if !query.is_empty() {
            url.query_pairs_mut()
                .extend_pairs(url::form_urlencoded::parse(query.as_bytes()));
        }

        let mut headers = HeaderMap::new();
        for &(name, value) in COMMON_HEADERS.iter().chain(api.headers) {
            headers.insert(name, HeaderValue::from_static(value));
        }
        if let Some(key) = key {
            let (name, prefix) = api.key_header;
            let value = sensitive(&format!("{prefix}{key}")).ok_or_else(|| {
                let advice = key_advice(config, true);
                fail(&format!("the API key has characters no key has; {advice}"))
            })?;
            headers.insert(name, value);
        }
        let key = key.map(str::to_owned);
        Ok(Self {
            config,
            api,
            url,
            headers,
            key,
        })
    }

    /// One bounded line with the model, the cause and the fix, and no secret.
    pub(super) fn describe(&self, failure: &AttemptError) -> String {
        let (url, address) = (self.shown_url(), address_setting(self.config));
        let problem = match failure {
            AttemptError::Rejected(rejection) => self.describe_rejection(rejection),
            // `needs_key` marks a vendor's own host, whose address is known to be right.
            AttemptError::Unreachable(cause) if self.config.provider.needs_key => format!(
                "cannot reach {url} ({}); check the network and any proxy",
                self.quote(cause)
            ),
            AttemptError::Unreachable(cause) => format!(
                "cannot reach {url} ({}); check that the server is running, and {address}",
                self.quote(cause)
            ),
            AttemptError::Setup(cause) => format!(
                "cannot connect securely to {url} ({}); check the system's CA certificates",
                self.quote(cause)
            ),
            AttemptError::Stalled => {
                let limit = humantime::format_duration(self.config.stall_timeout);
                format!(
                    "{url} stalled: it sent nothing for {limit}; if the model is just slow, raise `limits.stall_timeout`"
                )
            }
            AttemptError::Disconnected(cause) => {
                format!("the reply broke off ({})", self.quote(cause))
            }
            AttemptError::Unreadable(cause) => {
                format!("{url} sent an unreadable frame ({})", self.quote(cause))
            }
            AttemptError::NotAReply(body) => format!(
                "{url} sent no model's reply ({}); check {address} and `api`",
                self.quote(body)
            ),
            AttemptError::Ambiguous(cause) => {
                format!("the server's tool calls are ambiguous, so none was run ({cause})")
            }
            AttemptError::TooLarge { what, limit } => {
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
        match rejection.kind {
            RejectionKind::Transient | RejectionKind::TooLong | RejectionKind::Other => line,
            RejectionKind::Quota => {
                format!("{line}; the quota is used up, so check the account's plan and billing")
            }
            RejectionKind::Key => {
                format!("{line}; {}", key_advice(self.config, self.key.is_some()))
            }
            RejectionKind::NotFound => {
                let (url, address) = (self.shown_url(), address_setting(self.config));
                format!("{line}; check the model name and {address} (tried {url})")
            }
        }
    }

    fn shown_url(&self) -> String {
        self.url.origin().ascii_serialization() + self.url.path()
    }

    /// Makes the server's text safe to show. Hides the key before truncating, which could split it.
    fn quote(&self, text: &str) -> String {
        let text = match &self.key {
            Some(key) if key.len() >= MIN_SECRET_BYTES => &text.replace(key, "[hidden]"),
            _ => text,
        };
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let words: Vec<_> = words
            .filter(|word| !word.is_empty())
            .take(MAX_QUOTE_CHARS)
            .collect();
        clip(&words.join(" "), MAX_QUOTE_CHARS).into_owned()
    }
}

/// Reads the provider's API key from the environment.
pub(super) fn api_key(config: &HttpModelConfig) -> Option<String> {
    std::env::var(config.provider.api_key_env.as_ref()?).ok()
}

/// The variable or config key that sets this provider's address.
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
