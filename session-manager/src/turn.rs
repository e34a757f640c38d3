//! One prompt, from taking the session's lock to saving its last event.

use acp_schema::ContentBlock;
use event_converter::{AgentEvent, Outcome, one_line};
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::answer::Answer;
use crate::{Report, Scope, StoreError};

/// The right to answer one prompt. No other turn of the tree runs until this is dropped.
#[derive(Debug)]
pub struct Turn {
    pub(crate) scope: Scope,
    pub(crate) prompt: Vec<ContentBlock>,
    pub(crate) floor: Option<OwnedMutexGuard<()>>,
    pub(crate) _tracked: TaskTrackerToken,
}

impl Turn {
    /// Cancels this turn and no other.
    pub fn stop(&self) -> &CancellationToken {
        self.scope.stop()
    }

    /// Runs the root's agent, once the turn before has been dropped. By the time
    /// this returns, the sink has every event of the turn, and so has the store.
    /// Only a cancelled turn does not wait for a store that is busy; it is saved afterwards.
    ///
    /// # Errors
    ///
    /// If another process is running a turn in the session, the agent does not
    /// start. If a write fails, the turn is stopped; what was not saved is kept,
    /// and is saved when the next turn starts or the tree is closed.
    pub async fn run<F>(&mut self, agent: impl FnOnce(Scope) -> F) -> Result<Report, StoreError>
    where
        F: Future<Output = Outcome>,
    {
        let tree = self.scope.tree().clone();
        if self.floor.is_none() {
            self.floor = Some(tree.take_floor().await);
        }
        let result = self.run_locked(agent).await;
        let mut saving = tokio::spawn(async move { tree.0.recorder.release().await });
        let saved = match &result {
            Ok(report) if report.outcome == Outcome::Cancelled => {
                self.scope.unless_stop_waits(&mut saving).await
            }
            _ => Some(saving.await),
        };
        let saved = saved.and_then(Result::ok).unwrap_or(Ok(()));
        self.stop().cancel();
        result.and_then(|report| saved.map(|()| report))
    }

    async fn run_locked<F>(&mut self, agent: impl FnOnce(Scope) -> F) -> Result<Report, StoreError>
    where
        F: Future<Output = Outcome>,
    {
        let Self { scope, prompt, .. } = self;
        let recorder = &scope.tree().0.recorder;
        let cancelled = || Ok(Answer::default().into_report(Outcome::Cancelled));
        let Some(claim) = scope
            .unless_stop_waits(recorder.claim())
            .await
            .transpose()?
        else {
            return cancelled();
        };
        if !scope.tree().catch_up(scope.stop()).await? {
            return cancelled();
        }

        {
            let mut register = scope.tree().0.children.lock();
            (register.counts, register.cwd) = (claim.child_counts, claim.session.setup.cwd);
        }
        scope.open_inbox(Some(claim.unread));
        let title = claim
            .session
            .title
            .is_none()
            .then(|| title_of(prompt))
            .flatten();
        scope.deliver(AgentEvent::Prompt(std::mem::take(prompt)));
        if let Some(title) = title {
            scope.deliver(AgentEvent::Titled(title));
        }
        let mut work = std::pin::pin!(scope.supervise(agent));
        tokio::select! {
            // Saving goes first, so that an agent that always has more to say cannot starve it.
            biased;
            error = recorder.keep_saving() => {
                scope.stop().cancel();
                work.await;
                scope.finish(Outcome::Failed(error.to_string()), None).await;
                Err(error)
            }
            outcome = &mut work => {
                let ending = scope.tree().0.children.lock().ending.take();
                Ok(scope.finish(ending.unwrap_or(outcome), None).await)
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.stop().cancel();
    }
}

/// The prompt's first words, if it has any.
fn title_of(prompt: &[ContentBlock]) -> Option<String> {
    // Some editors add context of their own, in tags.
    let is_context =
        |text: &str| text.starts_with('<') && text.ends_with('>') && text.contains("</");
    let pieces = prompt.iter().filter_map(|block| match block {
        ContentBlock::Text(block) if prompt.len() > 1 && is_context(block.text.trim()) => None,
        ContentBlock::Text(block) => Some(one_line(&block.text)),
        ContentBlock::ResourceLink(link) => Some(one_line(&link.name)),
        _ => None,
    });
    Some(one_line(&pieces.collect::<Vec<_>>().join(" "))).filter(|title| !title.is_empty())
}
