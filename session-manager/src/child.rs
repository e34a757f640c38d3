//! Starting a child within the limits, and waiting for it.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use acp_schema::{SessionId, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields};
use event_converter::{AgentEvent, Outcome, QUEUED_CALL_ID, SpawnSessionStart};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::answer::Answer;
use crate::tree::{ChildRecord, Register};
use crate::{ChildState, Report, Scope, SpawnError, Task, new_session_id};

/// A task that was started. If this is dropped, the task runs on until its parent ends.
#[derive(Debug, Clone)]
pub struct Child {
    handle: SessionId,
    label: String,
    pub(crate) scope: Scope,
    parent: Scope,
    report: watch::Receiver<Option<Report>>,
}

impl Child {
    /// The child's session.
    pub fn id(&self) -> &SessionId {
        self.scope.id()
    }

    /// The id for the parent to keep. It is the child's first id, which in a
    /// fork of the tree means the fork's copy.
    pub fn handle(&self) -> &SessionId {
        &self.handle
    }

    /// What people call the child: its agent's name, `#`, and its number among that agent's
    /// children in the whole tree.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Stops the task and its descendants.
    pub fn cancel(&self) {
        self.scope.stop().cancel();
    }

    /// How the task went; `None` while it runs.
    pub fn report(&self) -> Option<Report> {
        self.report.borrow().clone()
    }

    /// Waits for the task's end, with the parent's idle clock stopped.
    pub async fn wait(&self) -> Report {
        let _waiting = self.parent.waiting();
        let _ = self.report.clone().wait_for(Option::is_some).await;
        // The agent's panics are caught, so only the runtime's end can lose the report.
        let lost = || Answer::default().into_report(Outcome::Interrupted);
        self.report().unwrap_or_else(lost)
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
        let limits = *self.limits();
        let admit = |register: &mut Register| {
            if !self.can_delegate() {
                return Err(SpawnError::TooDeep(limits.max_depth));
            }
            if register.tasks_this_turn >= limits.max_per_turn {
                return Err(SpawnError::TooMany(limits.max_per_turn));
            }
            register.tasks_this_turn += 1;
            Ok(Arc::default())
        };
        self.start_child(task, false, admit, |child| {
            let slots = Arc::clone(&self.0.slots);
            let free_slot = Arc::clone(&slots).try_acquire_owned().ok();
            async move {
                let slot = match free_slot {
                    Some(slot) => Some(slot),
                    None => child.queue_for(slots).await,
                };
                child.tree().set_state(child.id(), ChildState::Active);
                // The slot is held until the child's descendants have ended too.
                (child.supervise(agent).await, slot)
            }
        })
    }

    /// Registers and announces a child that `admit` allows, and runs it as `live` says.
    pub(crate) fn start_child<F>(
        &self,
        task: Task,
        is_mirror: bool,
        admit: impl FnOnce(&mut Register) -> Result<Arc<AtomicU32>, SpawnError>,
        live: impl FnOnce(Scope) -> F,
    ) -> Result<Child, SpawnError>
    where
        F: Future<Output = (Outcome, Option<OwnedSemaphorePermit>)> + Send + 'static,
    {
        // Taken before the check, so that the parent cannot end in between.
        let starting = self.0.children.token();
        if self.stop().is_cancelled() {
            return Err(SpawnError::Stopped);
        }
        let last = task.follows.as_ref().and_then(|past| past.report.as_ref());
        let told = last
            .filter(|it| it.was_stopped())
            .map(|it| it.summary.told.clone());
        let (id, handle, label, mut round, unread) = match task.follows {
            Some(past) => (
                past.id,
                past.handle,
                Some(past.label),
                past.tasks,
                past.unread,
            ),
            None => {
                let id = new_session_id();
                (id.clone(), id, None, 0, Vec::new())
            }
        };
        let mut register = self.tree().0.children.lock();
        match register.by_id.get(&id) {
            Some(last) if last.run.is_some() => return Err(SpawnError::StillRunning),
            Some(last) => round = last.round + 1,
            None => {}
        }
        let scope = self.child(id.clone(), admit(&mut register)?);
        scope.0.answer.lock().summary.told = told.unwrap_or_default();
        scope.open_inbox((!is_mirror).then_some(unread));
        let label = label.unwrap_or_else(|| {
            let count = register.counts.entry(task.agent.clone()).or_default();
            *count += 1;
            format!("{}#{count}", task.agent)
        });
        let record = ChildRecord {
            state: ChildState::Queued,
            round,
            label: label.clone(),
            description: task.description.clone(),
            run: Some(Arc::downgrade(&scope.0)),
        };
        register.by_id.insert(id.clone(), record);
        drop(register);
        self.tree().0.children_changed.notify_one();

        let mut spawn = SpawnSessionStart::new(id, task.agent, task.description, task.prompt);
        spawn.background = task.background;
        spawn.round = round;
        spawn.label = Some(label.clone());
        spawn.is_mirror = is_mirror;
        // JSON holds only UTF-8, and the child's events cannot be stored without its spawn.
        spawn.cwd = task.cwd.map(|cwd| cwd.to_string_lossy().as_ref().into());
        spawn.tool_call_id = task.tool_call_id;
        self.heartbeat();
        self.deliver(AgentEvent::SpawnSessionStart(spawn));

        let (ended, report) = watch::channel(None);
        let life = live(scope.clone());
        let (child, summary_for) = (scope.clone(), task.wants_summary.then(|| self.clone()));
        self.0.children.spawn(async move {
            let (outcome, _slot) = life.await;
            ended.send_replace(Some(child.finish(outcome, summary_for.as_ref()).await))
        });
        drop(starting);
        Ok(Child {
            handle,
            label,
            scope,
            parent: self.clone(),
            report,
        })
    }

    /// Waits for a slot, which shows as the child's first activity. `None` if it is stopped first.
    async fn queue_for(&self, slots: Arc<Semaphore>) -> Option<OwnedSemaphorePermit> {
        let title = format!(
            "Queued (max_concurrent is {})",
            self.limits().max_concurrent
        );
        self.deliver(
            ToolCall::new(QUEUED_CALL_ID, title)
                .status(ToolCallStatus::InProgress)
                .into(),
        );

        let slot = self
            .stop()
            .run_until_cancelled(slots.acquire_owned())
            .await?
            .ok()?;
        let over = ToolCallUpdateFields::new().status(ToolCallStatus::Completed);
        self.deliver(ToolCallUpdate::new(QUEUED_CALL_ID, over).into());
        Some(slot)
    }
}
