//! OpenAI's responses API, used without server-side state.

mod request;
mod stream;
#[cfg(test)]
mod tests;

use super::wire::ApiSpec;

pub(super) const API: ApiSpec = ApiSpec {
    route: |_| "responses".to_owned(),
    headers: &[],
    key_header: ("authorization", "Bearer "),
    encode: request::encode,
    decoder: |_| Box::<stream::ResponsesDecoder>::default(),
};
