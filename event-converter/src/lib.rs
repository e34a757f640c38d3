//! Turns the events of an agent and its subagents into ACP session updates.
//!
//! Invariant: equal events at equal times give equal updates. The clock, the
//! session ids and all I/O belong to the caller, so any recorded session can be
//! replayed, in any [`DisplayMode`]. No order of events causes a panic: one
//! that makes no sense is reported as an [`Anomaly`], and conversion goes on.
//!
//! ```
//! use std::time::Duration;
//!
//! use acp_schema::SessionUpdate;
//! use event_converter::{AgentEvent, Converter, DisplayMode, Output, SpawnSessionStart};
//!
//! let mut converter = Converter::new("root", DisplayMode::Zed, &Default::default());
//! let spawn = SpawnSessionStart::new("child", "explorer", "Find the parser", "Where is it?");
//! let outputs = converter.push(AgentEvent::SpawnSessionStart(spawn), Duration::ZERO);
//!
//! let Output::Notify(first) = &outputs[0] else { panic!("an anomaly") };
//! let SessionUpdate::ToolCall(card) = &first.update else { panic!("no card") };
//! assert_eq!(card.title, "🚀 `explorer`: Find the parser");
//! ```

mod calls;
mod command_output;
mod converter;
mod event;
mod growing;
mod markdown;
mod message;
mod mode;
mod output;
mod reopening;
mod roster;
mod stage;
mod summary;
mod transcript;
mod usage;
mod views;

pub use command_output::CommandOutput;
pub use converter::Converter;
pub use event::{
    AgentEvent, Outcome, QUEUED_CALL_ID, SERVER_CALL_PREFIX, SpawnSessionStart, SubAgentEvent,
    is_queued_call,
};
pub use markdown::one_line;
pub use message::{Message, Sender};
pub use mode::{DisplayMode, UnknownDisplayMode};
pub use output::{Anomaly, Output};
pub use summary::{TaskSummary, short_duration};
pub use usage::Usage;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
