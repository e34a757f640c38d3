//! Google's Gemini API.

mod request;
mod stream;
#[cfg(test)]
mod tests;

use super::wire::ApiSpec;

pub(super) const API: ApiSpec = ApiSpec {
    route: |model| {
        let model = model.trim_start_matches("models/");
        format!("models/{model}:streamGenerateContent?alt=sse")
    },
    headers: &[],
    key_header: ("x-goog-api-key", ""),
    encode: request::encode,
    decoder: |_| Box::new(stream::GeminiDecoder),
};
