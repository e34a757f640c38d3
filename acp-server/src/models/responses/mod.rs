//! OpenAI's responses API, used without server-side state.

mod request;
mod stream;
#[cfg(test)]
mod tests;

pub(super) use request::encode;
pub(super) use stream::Decoder;
