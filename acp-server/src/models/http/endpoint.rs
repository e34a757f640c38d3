//! A call's URL and headers.

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::config::{BEARER_VARIABLE, HttpModelConfig, names_a_credential};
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
    /// The credentials among the provider's own `headers` and `query`.
    pub(super) secrets: Vec<String>,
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
        let fail = |problem: &str| format!("{}: {problem}", config.full_name());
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

        let own_query = provider.query.expand().map_err(|it| fail(&it))?;
        if !own_query.is_empty() {
            url.query_pairs_mut().extend_pairs(&own_query);
        }

        let mut headers = HeaderMap::new();
        for &(name, value) in COMMON_HEADERS.iter().chain(api.headers) {
            headers.insert(name, HeaderValue::from_static(value));
        }
        if let Some(key) = key {
            let (name, prefix) = match provider.api_key_env.as_deref() {
                Some(BEARER_VARIABLE) => ("authorization", "Bearer "),
                _ => api.key_header,
            };
            let value = sensitive(&format!("{prefix}{key}")).ok_or_else(|| {
                let advice = key_advice(config, true);
                fail(&format!("the API key has characters no key has; {advice}"))
            })?;
            headers.insert(name, value);
        }
        let own_headers = provider.headers.expand().map_err(|it| fail(&it))?;
        for (name, value) in &own_headers {
            let header = HeaderName::try_from(name).ok().zip(sensitive(value.trim()));
            let (name, value) = header.ok_or_else(|| {
                fail(&format!(
                    "the header `{name}` cannot be sent; keep it to one line of ASCII"
                ))
            })?;
            headers.insert(name, value);
        }
        let credentials =
            (own_query.iter().chain(&own_headers)).filter(|it| names_a_credential(&it.0));
        // The last word leaves out a scheme, such as `Bearer`.
        let secrets = credentials.filter_map(|it| Some(it.1.split_whitespace().last()?.to_owned()));
        let key = key.map(str::to_owned);
        Ok(Self {
            secrets: secrets.collect(),
            config,
            api,
            url,
            headers,
            key,
        })
    }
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
