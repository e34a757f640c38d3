//! Answers one permission request of an external agent.

use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::PermissionOptionKind::{AllowAlways, AllowOnce};
use acp_schema::{PermissionOption, PermissionOptionId, ToolCall, ToolKind};
use event_converter::{AgentEvent, one_line};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::asking::{ask_until_decided, option_for};
use crate::acp_client::peer::Responder;
use crate::acp_client::tool_call::paths_of;
use crate::agents::Context;
use crate::config::AcpPermission;
use crate::permissions::PermissionMode;

pub(super) struct Question {
    pub(super) cx: Context,
    pub(super) call: ToolCall,
    pub(super) options: Vec<PermissionOption>,
    pub(super) policy: AcpPermission,
    pub(super) is_of_lead: bool,
}

impl Question {
    /// Gives the call's title if it was denied.
    pub(super) async fn settle(
        self,
        responder: Responder,
        withdrawn: CancellationToken,
    ) -> Option<String> {
        let Some(choice) = withdrawn.run_until_cancelled(self.choose()).await else {
            let over = AgentEvent::PermissionAnswered(self.call.tool_call_id);
            self.cx.scope.emit(over).await;
            return None;
        };
        let allows = |option: &PermissionOption| matches!(option.kind, AllowOnce | AllowAlways);
        let is_allowed = self
            .options
            .iter()
            .any(|it| Some(&it.option_id) == choice.as_ref() && allows(it));
        answer(responder, choice);
        (!is_allowed).then(|| one_line(&self.call.title))
    }

    async fn choose(&self) -> Option<PermissionOptionId> {
        let Self {
            cx, call, options, ..
        } = self;
        let choice = match self.verdict().await {
            Some(is_allowed) => option_for(options, is_allowed),
            None if options.is_empty() => None,
            None => ask_until_decided(cx, &call.tool_call_id, options, || self.verdict()).await,
        };
        // The mode can change during any wait.
        if self.is_forbidden() {
            option_for(options, false)
        } else {
            choice
        }
    }

    /// Whether the call is allowed. `None` if that is for the user to say.
    async fn verdict(&self) -> Option<bool> {
        match self.policy {
            _ if self.is_forbidden() => Some(false),
            AcpPermission::Reject => Some(false),
            AcpPermission::Allow => Some(true),
            AcpPermission::Ask if self.mode() == Some(PermissionMode::AllowAll) => Some(true),
            AcpPermission::Ask => {
                // A lasting option would allow more than the mode does.
                let offers_once = self.options.iter().any(|it| it.kind == AllowOnce);
                (offers_once && self.is_allowed_by_mode().await).then_some(true)
            }
        }
    }

    /// A lead's own modes govern its tools, so ours count only where the user has chosen to be asked less.
    fn mode(&self) -> Option<PermissionMode> {
        match self.cx.services.permissions.mode() {
            PermissionMode::Ask | PermissionMode::ReadOnly if self.is_of_lead => None,
            mode => Some(mode),
        }
    }

    fn only_reads(&self) -> bool {
        matches!(self.call.kind, ToolKind::Read | ToolKind::Search)
    }

    fn is_forbidden(&self) -> bool {
        self.mode() == Some(PermissionMode::ReadOnly) && !self.only_reads()
    }

    async fn is_allowed_by_mode(&self) -> bool {
        let changes = self.call.kind == ToolKind::Edit;
        if self.mode().is_none() || !(changes || self.only_reads()) {
            return false;
        }
        let paths: Vec<_> = paths_of(&self.call).cloned().collect();
        let services = Arc::clone(&self.cx.services);
        let check = move || {
            let is_free = |path: &PathBuf| {
                services
                    .permissions
                    .lets_pass(&services.workspace, path, changes)
            };
            !paths.is_empty() && paths.iter().all(is_free)
        };
        tokio::task::spawn_blocking(check).await.unwrap_or(false)
    }
}

/// Without a choice, the responder says "cancelled".
pub(super) fn answer(responder: Responder, choice: Option<PermissionOptionId>) {
    if let Some(id) = choice {
        responder.respond(Ok(
            json!({"outcome": {"outcome": "selected", "optionId": id}}),
        ));
    }
}
