//! Starting a child within the limits, and waiting for it.

use std::sync::Arc;

use acp_schema::{SessionId, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields};
use event_converter::{AgentEvent, Outcome, SpawnSessionStart};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;

use crate::tree::ChildRecord;
use crate::{ChildState, Report, Scope, new_session_id};

/// Work for a child.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The name of the agent that does it.
    pub agent: String,
    /// A few words for the user.
    pub description: String,
    /// What the agent is told.
    pub prompt: String,
}

impl Task {
    /// A task for a new child.
    pub fn new(
        agent: impl Into<String>,
        description: impl Into<String>,
        prompt: impl Into<String>,
    ) -> Self {
        Self {
            agent: agent.into(),
            description: description.into(),
            prompt: prompt.into(),
        }
    }
}

/// Why no child was started. The messages are meant for the model that asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpawnError {
    /// The parent is at `max_depth`.
    #[error("subagents may be only {0} deep (`max_depth`); do this task yourself")]
    TooDeep(u32),
    /// The tree has reached `max_per_turn`.
    #[error("this turn has already started {0} tasks (`max_per_turn`); do the rest yourself")]
    TooMany(u32),
    /// The parent is being stopped.
    #[error("the work was cancelled before this task could start")]
    Stopped,
}

/// A task that was started. If this is dropped, the task runs on until its parent ends.
#[derive(Debug)]
pub struct Child {
    id: SessionId,
    parent: Scope,
    task: JoinHandle<Report>,
}

impl Child {
    /// The child's session.
    pub fn id(&self) -> &SessionId {
        &self.id
    }

    /// Waits for the task's end, with the parent's idle clock stopped.
    pub async fn wait(self) -> Report {
        let _waiting = self.parent.waiting();
        // The agent's panics are caught, so only the runtime's end can lose the report.
        self.task.await.unwrap_or_else(|_| Report {
            outcome: Outcome::Interrupted,
            text: String::new(),
        })
    }
}

impl Scope {
    /// Whether this agent is above `max_depth`, and so may have children.
    pub fn can_delegate(&self) -> bool {
        self.depth() < self.limits().max_depth
    }

    /// Announces a child and runs `agent` as that child, once a slot is free.
    pub fn spawn<F>(
        &self,
        task: Task,
        agent: impl FnOnce(Scope) -> F + Send + 'static,
    ) -> Result<Child, SpawnError>
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let child = self.register()?;
        let id = child.id().clone();
        let spawn = SpawnSessionStart::new(id.clone(), task.agent, task.description, task.prompt);
        self.heartbeat();
        self.deliver(AgentEvent::SpawnSessionStart(spawn));

        let slots = Arc::clone(&self.0.slots);
        let free_slot = Arc::clone(&slots).try_acquire_owned().ok();
        let task = self.0.children.spawn(async move {
            let _slot = match free_slot {
                Some(slot) => Some(slot),
                None => child.queue_for(slots).await,
            };
            child.tree().set_state(child.id(), ChildState::Active);
            let outcome = child.supervise(agent).await;
            child.finish(outcome).await
        });
        Ok(Child {
            id,
            parent: self.clone(),
            task,
        })
    }

    fn register(&self) -> Result<Scope, SpawnError> {
        if self.stop().is_cancelled() {
            return Err(SpawnError::Stopped);
        }
        if !self.can_delegate() {
            return Err(SpawnError::TooDeep(self.limits().max_depth));
        }
        let mut register = self.tree().0.children.lock();
        if register.tasks_this_turn >= self.limits().max_per_turn {
            return Err(SpawnError::TooMany(self.limits().max_per_turn));
        }
        register.tasks_this_turn += 1;
        let child = self.child(new_session_id());
        let record = ChildRecord {
            state: ChildState::Queued,
            stop: Some(child.stop().clone()),
        };
        register.by_id.insert(child.id().clone(), record);
        Ok(child)
    }

    /// Waits for a slot, which shows as the child's first activity. `None` if it is stopped first.
    async fn queue_for(&self, slots: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
        const ROW: &str = "queued";
        let title = format!(
            "Queued (max_concurrent is {})",
            self.limits().max_concurrent
        );
        self.deliver(
            ToolCall::new(ROW, title)
                .status(ToolCallStatus::InProgress)
                .into(),
        );

        let slot = self
            .stop()
            .run_until_cancelled(slots.acquire_owned())
            .await?
            .ok()?;
        let over = ToolCallUpdateFields::new().status(ToolCallStatus::Completed);
        self.deliver(ToolCallUpdate::new(ROW, over).into());
        Some(slot)
    }
}
