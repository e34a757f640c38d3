//! Drives the real `acp-server` binary over real pipes, against a scripted model.
//!
//! Invariant: a test sees only what an editor, a shell or a model provider
//! would see. The harness shares no code with the server, builds the binary
//! itself, and gives it no variable, file or host that the test did not choose.
//!
//! Every test also gets these checks without asking:
//!
//! - [`Editor`] checks each message against the protocol's rules, such as that a tool
//!   call starts once and ends once before the prompt's response.
//! - [`MockModel`] refuses a request that a provider would refuse, such as one
//!   with a tool call that has no result, and one that nobody scripted.
//! - Every wait has a deadline, and a failing test prints the wire, the
//!   server's stderr and the model's requests.
//!
//! Races are decided with a [`Gate`] or a [`BlockingCommand`], never with a sleep:
//!
//! ```
//! use tests::{Api, Gate, Setup, text};
//!
//! let test = Setup::new(Api::Anthropic).open();
//! let gate = Gate::closed();
//! test.model.reply("lead", [text("Reading"), gate.wait_here(), text(" more")]);
//!
//! let turn = test.session.prompt("Review src/");
//! test.session.wait_for_text("Reading");
//! test.session.cancel();
//!
//! assert_eq!(turn.stop_reason(), "cancelled");
//! assert_eq!(test.session.transcript().text, "Reading");
//! gate.wait_until_abandoned();
//! ```
//!
//! [`Setup`] is a shorthand. To restart a server or run several on one data
//! folder, start each [`Editor`] from the same [`TestDirs`].

#![cfg(unix)]

mod binary;
mod blocking_command;
mod dirs;
mod fixture;
mod mcp;
mod mock_agent;
mod terminal;

pub use nix::sys::signal::Signal;
pub use xtask::editor::{
    Capability, DiskHabits, Editor, Pending, Permission, Row, RpcError, Session, Transcript,
};
pub use xtask::model::step::*;
pub use xtask::model::{Api, Flood, Gate, MockModel, Part, Request, Route};
pub use xtask::monitor::Deadline;
pub use xtask::process::{Exit, Process};

pub use crate::blocking_command::BlockingCommand;
pub use crate::dirs::{TestDirs, wait_until_none_left};
pub use crate::fixture::{Fixture, Mode, Setup};
pub use crate::mcp::MockMcp;
pub use crate::mock_agent::{AgentProcess, MockAgent};
pub use crate::terminal::Terminal;
