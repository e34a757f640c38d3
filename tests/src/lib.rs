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
//! Races are decided with a [`Gate`] or a [`Blocker`], never with a sleep:
//!
//! ```
//! use tests::{Api, Gate, Setup, text};
//!
//! let scene = Setup::new(Api::Anthropic).open();
//! let gate = Gate::closed();
//! scene.model.reply("lead", [text("Reading"), gate.wait_here(), text(" more")]);
//!
//! let turn = scene.session.prompt("Review src/");
//! scene.session.wait_for_text("Reading");
//! scene.session.cancel();
//!
//! assert_eq!(turn.stop_reason(), "cancelled");
//! assert_eq!(scene.session.transcript().text, "Reading");
//! gate.wait_until_abandoned();
//! ```
//!
//! [`Setup`] is a shorthand. To restart a server or run several on one data
//! folder, start each [`Editor`] from the same [`Sandbox`].

#![cfg(unix)]

mod binary;
mod blocker;
mod mcp;
mod puppet;
mod sandbox;
mod scene;
mod terminal;

pub use nix::sys::signal::Signal;
pub use xtask::editor::{
    Capability, Editor, Pending, Permission, Row, RpcError, Session, Transcript,
};
pub use xtask::model::step::*;
pub use xtask::model::{Api, Flood, Gate, MockModel, Part, Request, Route};
pub use xtask::monitor::Deadline;
pub use xtask::process::{Exit, Process};

pub use crate::blocker::Blocker;
pub use crate::mcp::MockMcp;
pub use crate::puppet::{Puppet, Strings};
pub use crate::sandbox::{Sandbox, wait_until_none_left};
pub use crate::scene::{Mode, Scene, Setup};
pub use crate::terminal::Terminal;
