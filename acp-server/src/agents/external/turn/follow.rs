//! Receives an agent's messages until it has answered, and ends work that gets nowhere.

use std::time::Duration;

use event_converter::{Outcome, one_line};
use serde_json::Value;
use session_manager::Countdown;
use tokio::time::{Instant, sleep_until};

use super::{ExternalTurn, Role};
use crate::acp_client::error::RequestFailure;
use crate::acp_client::peer::{PromptListener, PromptMessage};

/// Why [`ExternalTurn::follow`] returned.
pub(super) enum Ending {
    Answered(Result<Value, RequestFailure>),
    Stopped,
    /// The agent got no work done in time, whatever progress it reported.
    Stuck,
    SubagentsEnded,
}

impl ExternalTurn<'_> {
    /// Handles messages until the agent answers, or if it `has_answered`, until its subagents end.
    pub(super) async fn follow(
        &mut self,
        listener: &mut PromptListener,
        has_answered: bool,
    ) -> Ending {
        let scope = &self.cx.scope;
        // A lead has the user to stop it, until the user has its answer.
        let is_timed = has_answered || matches!(self.role, Role::Subagent);
        let mut clock = Countdown::new(self.time_to_advance(has_answered));
        loop {
            if has_answered && self.running_sessions().next().is_none() {
                return Ending::SubagentsEnded;
            }
            if std::mem::take(&mut self.has_advanced) {
                clock = Countdown::new(self.time_to_advance(has_answered));
            }
            let asks = self.questions.any_open();
            let _asking = asks.then(|| clock.pause());
            let _not_idle =
                (asks || has_answered || !self.calls.is_empty()).then(|| scope.waiting());
            let due = self.calls.values().filter_map(|it| it.due()).min();
            let may_steer = self.may_steer();
            tokio::select! {
                biased;
                () = scope.stop().cancelled() => return Ending::Stopped,
                () = clock.expired(), if is_timed => return Ending::Stuck,
                Some(Ok(nested_id)) = self.stops.join_next() => self.on_stop(&nested_id),
                Some(()) = self.questions.next_answered() => scope.heartbeat(),
                () = self.steering.pass_on(self.conversation, scope), if may_steer => {
                    self.on_steering_answered();
                }
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    let _editor_may_be_behind = clock.pause();
                    self.send_held(due).await;
                }
                message = listener.next() => match message {
                    PromptMessage::End(answer) => return Ending::Answered(answer),
                    PromptMessage::Call(call) => {
                        let _editor_may_be_behind = clock.pause();
                        self.on_call(call).await;
                        if let Some(limit) = self.exceeded_limit() {
                            return Ending::Answered(Err(RequestFailure::Misbehaved(limit)));
                        }
                    }
                },
            }
        }
    }

    /// Keeps the turn open for the agent's own subagents that outlive its answer.
    pub(super) async fn wait_for_subagents(&mut self, listener: &mut PromptListener) {
        self.open_announced_mirrors().await;
        self.follow(listener, true).await;
        let peer = &self.conversation.program.peer;
        self.running_sessions().for_each(|id| peer.cancel(id));
    }

    fn time_to_advance(&self, has_answered: bool) -> Duration {
        let limits = self.cx.scope.limits();
        match (self.calls.is_empty(), has_answered) {
            (false, _) => limits.tool_timeout,
            (true, true) => limits.idle_timeout,
            // Silence ends at `idle_timeout`. This is for an agent that sends only signs of life.
            (true, false) => limits.tool_timeout.saturating_add(limits.idle_timeout),
        }
    }

    pub(super) fn stuck(&self) -> Outcome {
        let limit = humantime::format_duration(self.cx.scope.limits().tool_timeout);
        let call = self.calls.values().map(|it| &it.state.title).min();
        Outcome::Failed(match call.map(|title| one_line(title)) {
            Some(title) => format!("its call `{title}` timed out after {limit} (`tool_timeout`)"),
            None => format!("it got no work done for over {limit} (`tool_timeout`)"),
        })
    }
}
