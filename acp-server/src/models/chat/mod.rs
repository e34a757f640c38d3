//! OpenAI's chat completions, and the many servers that imitate them.

mod calls;
mod json_progress;
mod request;
mod stream;
#[cfg(test)]
mod tests;

pub(super) use request::encode;
pub(super) use stream::Decoder;
