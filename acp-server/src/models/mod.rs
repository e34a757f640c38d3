//! Models: the [`Model`] trait, served over HTTP or played from a script.
//!
//! Invariant: a reply is `Done` only if its server said it was finished, and
//! then it holds every tool call the server sent, each apart from the others.
//!
//! Each model API has a folder, which is listed in `apis` and built from the parts in `wire`.
//! Only `http` does I/O. `docs/models.md` says why no client library does this work.

mod anthropic;
mod apis;
mod chat;
mod configured;
mod conversation;
mod gemini;
#[cfg_attr(demo_build, path = "no_http.rs")]
mod http;
mod model;
mod responses;
mod script;
mod wire;

pub(crate) use self::configured::ConfiguredModel;
pub(crate) use self::conversation::{
    AssistantPart, Message, ProviderSignature, Reasoning, ToolRequest, ToolResult, UserPart,
};
pub(crate) use self::http::check;
pub(crate) use self::model::{
    ErrorCause, Finish, Model, ModelError, ModelEvent, ModelReply, ModelRequest, TokenUsage,
    ToolSpec,
};
pub(crate) use self::script::ScriptModel;
