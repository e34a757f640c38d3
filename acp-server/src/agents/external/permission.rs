//! Answers one permission request of an external agent.

use std::path::PathBuf;

use acp_schema::PermissionOptionKind::{AllowAlways, AllowOnce};
use acp_schema::{PermissionOption, PermissionOptionId, ToolCall, ToolKind};
use event_converter::{AgentEvent, one_line};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::acp_client::peer::Responder;
use crate::acp_client::tool_call::paths_of;
use crate::agents::Context;
use crate::agents::asking::{ask_until_decided, option_for};
use crate::permissions::{Action, Actor, Decision};
use crate::workspace::{Side, Target};

/// A `session/request_permission` from an external agent.
pub(super) struct AgentPermissionRequest {
    pub(super) cx: Context,
    pub(super) call: ToolCall,
    pub(super) options: Vec<PermissionOption>,
    pub(super) actor: Actor,
}

impl AgentPermissionRequest {
    /// Answers the request, unless it is `withdrawn` first. Returns the call's title if it was denied.
    pub(super) async fn settle(
        self,
        responder: Responder,
        withdrawn: CancellationToken,
    ) -> Option<String> {
        let Some(choice) = withdrawn.run_until_cancelled(self.choose()).await else {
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
        let choice = match self.decide().await {
            Decision::Ask if options.is_empty() => None,
            Decision::Ask => {
                ask_until_decided(cx, &call.tool_call_id, options, || self.decide()).await
            }
            decision => option_for(options, decision == Decision::Allow),
        };
        // The mode can change during any wait.
        match self.decide_by_kind() {
            Decision::Deny => option_for(options, false),
            _ => choice,
        }
    }

    async fn decide(&self) -> Decision {
        // An "always" option would allow more than these paths.
        let offers_once = self.options.iter().any(|option| option.kind == AllowOnce);
        let mode = self.cx.services.permissions.mode();
        match self.decide_by_kind() {
            _ if self.would_change_original().await => Decision::Deny,
            Decision::Ask if offers_once && self.actor.is_subject_to(mode) => {
                self.decide_by_paths().await.unwrap_or(Decision::Ask)
            }
            decision => decision,
        }
    }

    /// The decision for a call of this kind, whatever files it names.
    fn decide_by_kind(&self) -> Decision {
        let action = match self.call.kind {
            ToolKind::Read | ToolKind::Search => Action::ReadUnknown,
            _ => Action::Unknown,
        };
        self.cx.services.permissions.decide(self.actor, action)
    }

    /// The strictest decision for the files that a read or an edit names.
    /// `None` if there are none, or if one cannot be resolved.
    async fn decide_by_paths(&self) -> Option<Decision> {
        let action: fn(&Target) -> Action<'_> = match self.call.kind {
            ToolKind::Read | ToolKind::Search => |target| Action::Read(target),
            ToolKind::Edit => |target| Action::Change(target),
            _ => return None,
        };
        let permissions = &self.cx.services.permissions;
        let decide = |target: &Target| permissions.decide(self.actor, action(target));
        self.targets().await?.iter().map(decide).max()
    }

    /// Whether an isolated agent wants to change the files that its copy was made from.
    async fn would_change_original(&self) -> bool {
        use ToolKind::{Delete, Edit, Move};
        self.cx.copy.is_some()
            && matches!(self.call.kind, Edit | Delete | Move)
            && (self.targets().await)
                .is_none_or(|all| all.iter().any(|it| it.side == Side::Original))
    }

    /// The files that the call names. `None` if one cannot be resolved.
    async fn targets(&self) -> Option<Vec<Target>> {
        let paths: Vec<_> = paths_of(&self.call).cloned().collect();
        let workspace = self.cx.workspace.clone();
        let targets = tokio::task::spawn_blocking(move || {
            let resolve = |path: &PathBuf| workspace.resolve_as_given(path).ok();
            paths.iter().map(resolve).collect::<Option<Vec<_>>>()
        });
        targets.await.ok()?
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
