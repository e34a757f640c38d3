//! Anthropic's messages API.

mod request;
mod stream;
#[cfg(test)]
mod tests;

pub(super) use request::encode;
pub(super) use stream::Decoder;
