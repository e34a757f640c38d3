//! OpenAI's chat completions, and the many servers that imitate them.

mod calls;
mod json_progress;
mod request;
mod stream;
#[cfg(test)]
mod tests;

use super::wire::ApiSpec;

pub(super) const API: ApiSpec = ApiSpec {
    route: |_| "chat/completions".to_owned(),
    headers: &[],
    key_header: ("authorization", "Bearer "),
    encode: request::encode,
    decoder: |tools| Box::new(stream::ChatDecoder::new(tools)),
};
