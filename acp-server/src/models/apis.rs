//! The table of model APIs.

use super::wire::ApiSpec;
use super::{anthropic, chat, gemini, responses};
use crate::config::Api;

pub(super) fn spec(api: Api) -> &'static ApiSpec {
    match api {
        Api::OpenAiChat => &chat::API,
        Api::OpenAiResponses => &responses::API,
        Api::Anthropic => &anthropic::API,
        Api::Gemini => &gemini::API,
    }
}
