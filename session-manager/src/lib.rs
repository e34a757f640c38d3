//! The tree of one session and its subagents: ids, lifecycle, limits, cancellation and storage.
//!
//! Invariant: every turn and every task that starts also ends, exactly once and
//! after all its descendants, whether its agent returns, hangs or panics, or its
//! process dies. The [`Sink`] and the [`Store`] see those events in one order.
//! While either is behind, agents wait, their clocks stop, and a cancel still works.
//!
//! ```
//! use std::sync::{Arc, Mutex};
//!
//! use event_converter::{AgentEvent, Outcome};
//! use session_manager::{Limits, SessionSetup, SessionTree, Store, Task};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let events = Arc::new(Mutex::new(Vec::new()));
//! let seen = Arc::clone(&events);
//! let sink = Arc::new(move |event: AgentEvent| seen.lock().unwrap().push(event));
//! let store = Store::in_memory();
//! let root = store.create(SessionSetup::new("lead", "/project")).await?;
//! let tree = SessionTree::new(store.clone(), root, Limits::default(), sink);
//!
//! let report = tree.begin_turn(vec!["Count".into()])?.run(async |lead| {
//!     let task = Task::new("counter", "Count to two", "Go.");
//!     let child = lead.spawn(task, async |child| {
//!         child.emit(AgentEvent::Text("1, 2".into())).await;
//!         Outcome::Completed
//!     });
//!     assert_eq!(child.unwrap().wait().await.text, "1, 2");
//!     Outcome::Completed
//! }).await?;
//!
//! assert_eq!(report.outcome, Outcome::Completed);
//! assert_eq!(events.lock().unwrap().len(), 6); // Prompt, title, spawn, text and two ends.
//! assert_eq!(store.family(tree.id()).await?[1].setup.agent, "counter");
//! # Ok(())
//! # }
//! ```

mod answer;
mod batch;
mod child;
mod countdown;
mod effects;
mod inbox;
mod limits;
mod memory;
mod mirror;
mod recorder;
mod replay;
mod requests;
mod scope;
mod sink;
mod store;
mod task;
mod tree;
mod turn;

pub use answer::Report;
pub use child::Child;
pub use countdown::{Countdown, Pause};
pub use inbox::ControlError;
pub use limits::Limits;
pub use memory::PastChild;
pub use mirror::Mirror;
pub use scope::Scope;
pub use sink::Sink;
pub use store::{
    History, Page, RequestError, SessionSetup, Store, StoreError, StoredEvent, StoredSession,
};
pub use task::{SpawnError, Task};
pub(crate) use tree::new_session_id;
pub use tree::{ChildState, LiveChild, SessionTree, TurnError};
pub use turn::Turn;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
