//! Anthropic's messages API.

mod request;
mod stream;
#[cfg(test)]
mod tests;

use super::wire::ApiSpec;

pub(super) const API: ApiSpec = ApiSpec {
    route: |_| "messages".to_owned(),
    headers: &[("anthropic-version", "2023-06-01")],
    key_header: ("x-api-key", ""),
    encode: request::encode,
    decoder: |_| Box::<stream::AnthropicDecoder>::default(),
};
