//! Children that an agent runs by itself, and only tells us about.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use event_converter::Outcome;
use tokio::sync::oneshot;

use crate::{Child, ChildState, Scope, SpawnError, Task};

/// How many mirrors one turn or task may open, at all depths together.
const MAX_MIRRORS: u32 = 256;

/// The deepest that a mirror may lie in the tree.
const MAX_MIRROR_DEPTH: u32 = 16;

/// A child whose work is done elsewhere. It ends as cancelled if it is stopped or dropped.
#[derive(Debug)]
pub struct Mirror {
    child: Child,
    outcome: oneshot::Sender<Outcome>,
}

impl Scope {
    /// Announces a child that this agent runs by itself. As we cannot hold that
    /// child back, the [`Limits`](crate::Limits) neither count it nor time it out.
    ///
    /// One turn or task may open 256 mirrors, down to a depth of 16.
    pub fn mirror(&self, task: Task) -> Result<Mirror, SpawnError> {
        let admit = |_: &mut _| {
            if self.depth() >= MAX_MIRROR_DEPTH {
                return Err(SpawnError::TooDeep(MAX_MIRROR_DEPTH));
            }
            let opened = &self.0.mirrors;
            let count_one = |count| (count < MAX_MIRRORS).then_some(count + 1);
            opened
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, count_one)
                .map(|_| Arc::clone(opened))
                .map_err(SpawnError::TooMany)
        };
        let (outcome, ended) = oneshot::channel();
        let child = self.start_child(task, true, admit, |child| {
            child.tree().set_state(child.id(), ChildState::Active);
            async move {
                let outcome = tokio::select! {
                    biased;
                    outcome = ended => outcome.unwrap_or(Outcome::Cancelled),
                    () = child.stop().cancelled() => Outcome::Cancelled,
                };
                (outcome, None)
            }
        })?;
        Ok(Mirror { child, outcome })
    }
}

impl Mirror {
    /// Takes the child's events. Its stop fires when the user cancels the child.
    pub fn scope(&self) -> &Scope {
        &self.child.scope
    }

    /// The id by which [`Scope::past_child`] finds this child again.
    pub fn handle(&self) -> &acp_schema::SessionId {
        self.child.handle()
    }

    /// Ends the child, and waits until the sink has that end.
    pub async fn end(self, outcome: Outcome) {
        // This fails only if the child was stopped first.
        let _ = self.outcome.send(outcome);
        self.child.wait().await;
    }
}
