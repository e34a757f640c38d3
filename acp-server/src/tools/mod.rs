//! The tools that model agents call.

mod arguments;
mod bash;
mod call;
mod change;

pub(crate) mod context;

mod edit;

mod glob;
mod grep;
mod host;

mod permission;

pub(crate) mod plan;
mod read;
mod search;
mod spec;
pub(crate) mod task;
#[cfg(test)]
#[cfg(unix)]
mod tests;

mod write;

pub(crate) use arguments::parse_arguments;
pub(crate) use bash::TerminalLease;
pub(crate) use call::{Call, ToolOutput};
pub(crate) use context::ToolContext;

pub(crate) use host::{Answer, Host, Question};
pub(crate) use permission::{McpUse, Permissions};

pub(crate) use spec::spec;
