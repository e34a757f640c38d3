//! Answers one permission request of an external agent.

use acp_schema::PermissionOptionKind::{AllowAlways, AllowOnce};
use acp_schema::{PermissionOption, PermissionOptionId, ToolCall};
use event_converter::{AgentEvent, one_line};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::call_subject::CallSubject;
use crate::acp_client::peer::Responder;
use crate::agents::Context;
use crate::agents::asking::{ask_until_decided, option_for};
use crate::config::AcpPermission;
use crate::os::stoppable::until_stopped;
use crate::permissions::{Actor, Decision, Grant};

/// A `session/request_permission` from an external agent.
pub(super) struct AgentPermissionRequest {
    pub(super) cx: Context,
    pub(super) call: ToolCall,
    pub(super) options: Vec<PermissionOption>,
    /// The agent's name in the pool.
    pub(super) agent: String,
    pub(super) setting: AcpPermission,
    pub(super) is_lead: bool,
}

impl AgentPermissionRequest {
    /// Answers the request, unless it is `withdrawn` first. Returns the call's title if it was denied.
    pub(super) async fn settle(
        self,
        responder: Responder,
        withdrawn: CancellationToken,
    ) -> Option<String> {
        // Once it is withdrawn, its row may have ended, so it must not go on to ask.
        let Ok(choice) = until_stopped(&withdrawn, self.choose()).await else {
            let answered = AgentEvent::PermissionAnswered(self.call.tool_call_id);
            self.cx.scope.emit(answered).await;
            return None;
        };
        let allows = |option: &PermissionOption| matches!(option.kind, AllowOnce | AllowAlways);
        let is_allowed = self
            .options
            .iter()
            .any(|option| Some(&option.option_id) == choice.as_ref() && allows(option));
        answer(responder, choice);
        (!is_allowed).then(|| one_line(&self.call.title))
    }

    async fn choose(&self) -> Option<PermissionOptionId> {
        let Self {
            cx, call, options, ..
        } = self;
        let subject = CallSubject::of(call, cx).await?;
        let choice = match self.decide(&subject) {
            Decision::Ask if options.is_empty() => None,
            Decision::Ask => {
                let decide = || std::future::ready(self.decide(&subject));
                ask_until_decided(cx, &call.tool_call_id, options, decide).await
            }
            decision => option_for(options, decision == Decision::Allow),
        };
        let chosen = options
            .iter()
            .find(|it| Some(&it.option_id) == choice.as_ref());
        // The mode can change during any wait.
        match self.decide(&subject) {
            Decision::Deny => return option_for(options, false),
            // The agent's own memory of this ends with its process, which lasts for one task.
            Decision::Ask if !self.is_lead && chosen.is_some_and(|it| it.kind == AllowAlways) => {
                for grant in subject.actions().into_iter().filter_map(Grant::usual) {
                    (cx.services.permissions)
                        .grant(Grant::OfAgent(self.agent.clone(), grant.into()));
                }
            }
            _ => {}
        }
        choice
    }

    fn decide(&self, subject: &CallSubject) -> Decision {
        let actor = match self.is_lead {
            true => Actor::ExternalLead(&self.agent, self.setting),
            false => Actor::ExternalSubagent(&self.agent, self.setting),
        };
        let permissions = &self.cx.services.permissions;
        let mut actions = subject.actions();
        // An "always" option would allow more than this call.
        if !self.options.iter().any(|option| option.kind == AllowOnce) {
            actions.push(subject.by_kind());
        }
        let decisions = actions.into_iter().map(|it| permissions.decide(actor, it));
        let suspected = subject.suspected().and_then(|it| permissions.denial(it));
        match decisions.max() {
            _ if suspected.is_some() || subject.may_change_any_file() && self.cx.copy.is_some() => {
                Decision::Deny
            }
            decision => decision.unwrap_or(Decision::Ask),
        }
    }
}

/// Sends `choice`. Without one, dropping the responder answers "cancelled".
pub(super) fn answer(responder: Responder, choice: Option<PermissionOptionId>) {
    if let Some(id) = choice {
        responder.respond(Ok(
            json!({"outcome": {"outcome": "selected", "optionId": id}}),
        ));
    }
}
