//! A call's URL and headers.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue};

use crate::config::HttpModelConfig;
use crate::models::apis;
use crate::models::wire::ApiSpec;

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
    pub(super) key: Option<String>,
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
}

/// Reads the provider's API key from the environment.
pub(super) fn api_key(config: &HttpModelConfig) -> Option<String> {
    std::env::var(config.provider.api_key_env.as_ref()?).ok()
}

pub(super) fn label(config: &HttpModelConfig) -> String {
    format!("{}:{}", config.provider.name, config.name)
}

pub(super) fn key_advice(config: &HttpModelConfig, has_key: bool) -> String {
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
