//! `_session/steering`: a message to the lead or to a child, while it works.

use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId};
use event_converter::{Message, Outcome, Sender};
use session_manager::ControlError;

use super::slash_commands::Control;
use super::{RequestError, Session, check_prompt};
use crate::agents::delegation::resume;
use crate::agents::labels;

/// What became of a message.
pub(crate) enum Steered {
    Injected,
    /// The agent is idle, and nothing was kept.
    PromptRequired,
    StartedNewTurn,
}

impl Session {
    /// The running child with this label or id.
    pub(super) fn live_child(&self, name: &str) -> Option<SessionId> {
        let (name, children) = (name.trim(), self.tree.live_children());
        let exact = children
            .iter()
            .find(|it| it.label == name || *it.id.0 == *name);
        let found = exact.or_else(|| {
            children
                .iter()
                .find(|it| it.label.eq_ignore_ascii_case(name))
        });
        found.map(|child| child.id.clone())
    }

    /// Gives `prompt` to the root or to the child with the id or label `agent`.
    /// With `may_start`, an idle lead gets it as a turn of its own.
    pub(crate) async fn steer(
        self: Arc<Self>,
        agent: SessionId,
        prompt: Vec<ContentBlock>,
        may_start: bool,
    ) -> Result<Steered, RequestError> {
        check_prompt(&prompt)?;
        if agent != *self.id() {
            return self
                .control(Control::Tell(agent.to_string(), prompt), may_start)
                .await;
        }
        let result = match self.control_in(&prompt) {
            Some(control @ (Control::Tell(..) | Control::Stop(_))) if self.tree.is_running() => {
                return match self.follow_up(&control).await {
                    true => Ok(Steered::Injected),
                    false => self.control(control, may_start).await,
                };
            }
            _ => {
                (self
                    .tree
                    .tell(&agent, Message::new(Sender::Client, prompt.clone())))
                .await
            }
        };
        match result {
            Ok(()) => Ok(Steered::Injected),
            Err(ControlError::NotRunning) if may_start => self.start_unattended(prompt),
            Err(ControlError::NotRunning) => Ok(Steered::PromptRequired),
            Err(error) => Err(RequestError::Failed(format!(
                "the lead was not told: {error}"
            ))),
        }
    }

    /// Carries out a `/tell` to a child whose task has ended. Returns whether it was one.
    async fn follow_up(&self, control: &Control) -> bool {
        let (Control::Tell(name, content), Ok(lead)) = (control, &self.lead) else {
            return false;
        };
        let Some(cx) = lead.turn().filter(|_| self.live_child(name).is_none()) else {
            return false;
        };
        let family = cx.scope.family().await.unwrap_or_default();
        let Some(child) = control.child(&family).ok().filter(|it| !it.is_mirror) else {
            return false;
        };
        let message = Message::new(Sender::Client, content.clone());
        resume::follow_up(labels::path_to(child, &family), message, &cx).await
    }

    /// Tells or stops a child of the running turn.
    async fn control(
        &self,
        control: Control,
        needs_running: bool,
    ) -> Result<Steered, RequestError> {
        let result = match &control {
            Control::Tell(name, content)
                if let Some(child) = self.live_child(name).filter(|_| !content.is_empty()) =>
            {
                (self
                    .tree
                    .tell(&child, Message::new(Sender::Client, content.clone())))
                .await
            }
            Control::Stop(name) if let Some(child) = self.live_child(name) => {
                self.tree.stop(&child)
            }
            _ => Err(ControlError::NotRunning),
        };
        let Err(error) = result else {
            return Ok(Steered::Injected);
        };
        let family = self.tree.family().await?;
        let child = control
            .child(&family)
            .map_err(RequestError::InvalidParams)?;
        let verb = match control {
            Control::Stop(_) => "stopped",
            _ if error == ControlError::NotRunning && !needs_running && !child.is_mirror => {
                return Ok(Steered::PromptRequired);
            }
            _ => "told",
        };
        let label = child.label.as_deref().unwrap_or_default();
        let refusal = format!(
            "`{label}` was not {verb}: {error}. {}",
            labels::list(&family)
        );
        Err(RequestError::InvalidParams(refusal))
    }

    /// Starts a turn that no response will end, so a row says if it fails.
    fn start_unattended(
        self: Arc<Self>,
        prompt: Vec<ContentBlock>,
    ) -> Result<Steered, RequestError> {
        let turn = Arc::clone(&self).prompt(prompt, std::future::pending())?;
        tokio::spawn(async move {
            match turn.await.map(|end| end.outcome) {
                Ok(Outcome::Completed | Outcome::Cancelled) => {}
                Ok(outcome) => self.presenter.aside(&outcome.to_string()),
                Err(error) => self.presenter.aside(&error.to_string()),
            }
        });
        Ok(Steered::StartedNewTurn)
    }
}
