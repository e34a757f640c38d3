//! The tree of one session and its subagents: ids, lifecycle, limits and cancellation.
//!
//! Invariant: every turn and every task that starts also ends, exactly once and
//! after all its descendants, whether its agent returns, hangs or panics. The
//! [`Sink`] sees those events in one order. Nothing queues in between: while
//! the sink is behind, agents wait, their clocks stop, and a cancel still works.
//!
//! ```
//! use std::sync::{Arc, Mutex};
//!
//! use event_converter::{AgentEvent, Outcome};
//! use session_manager::{Limits, SessionTree, Task, new_session_id};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let events = Arc::new(Mutex::new(Vec::new()));
//! let seen = Arc::clone(&events);
//! let sink = Arc::new(move |event: AgentEvent| seen.lock().unwrap().push(event));
//! let tree = SessionTree::new(new_session_id(), Limits::default(), sink);
//!
//! let report = tree.begin_turn(vec!["Count".into()])?.run(async |lead| {
//!     let task = Task::new("counter", "Count to two", "Go.");
//!     let child = lead.spawn(task, async |child| {
//!         child.emit(AgentEvent::Text("1, 2".into())).await;
//!         Outcome::Completed
//!     });
//!     assert_eq!(child.unwrap().wait().await.text, "1, 2");
//!     Outcome::Completed
//! }).await;
//!
//! assert_eq!(report.outcome, Outcome::Completed);
//! assert_eq!(events.lock().unwrap().len(), 5); // The prompt, the spawn, the text and two ends.
//! # Ok(())
//! # }
//! ```

mod child;
mod countdown;
mod limits;
mod scope;
mod sink;
mod tree;

pub use child::{Child, SpawnError, Task};
pub use countdown::{Countdown, Pause};
pub use limits::Limits;
pub use scope::{Report, Scope};
pub use sink::Sink;
pub use tree::{ChildState, SessionTree, Turn, TurnError, new_session_id};
