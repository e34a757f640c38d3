//! Answers an agent's permission requests: by policy, by the mode, or through the user.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::PermissionOptionKind::{AllowAlways, AllowOnce};
use acp_schema::{
    PermissionOption, PermissionOptionId, RequestPermissionRequest, ToolCall, ToolKind,
};
use event_converter::{AgentEvent, one_line};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calls::{CallKey, paths_of};
use super::{Role, Turn};
use crate::acp_client::peer::Responder;
use crate::acp_client::wire;
use crate::agents::Context;
use crate::agents::external::asking::{ask_until_decided, option_for};
use crate::config::AcpPermission;
use crate::permissions::PermissionMode;

/// Further requests are answered as cancelled.
const MAX_OPEN: usize = 64;
const MAX_DENIED_TITLES: usize = 5;

/// The requests of one turn. Each ends with its request's id, and its title if it was denied.
#[derive(Default)]
pub(super) struct Questions {
    tasks: JoinSet<(String, Option<String>)>,
    /// By request id.
    open: HashMap<String, Open>,
    denied: Vec<String>,
}

/// Dropping this withdraws the question.
struct Open {
    call: CallKey,
    bytes: usize,
    _withdraw: DropGuard,
}

impl Questions {
    pub(super) fn any_open(&self) -> bool {
        !self.tasks.is_empty()
    }

    pub(super) fn held_bytes(&self) -> usize {
        self.open.values().map(|open| open.bytes).sum()
    }

    /// `None` at once if there is no question. Safe to drop and call again.
    pub(super) async fn next_answered(&mut self) -> Option<()> {
        if let Ok((request, denied)) = self.tasks.join_next().await? {
            self.open.remove(&request);
            self.denied.extend(
                denied.filter(|it| {
                    self.denied.len() <= MAX_DENIED_TITLES && !self.denied.contains(it)
                }),
            );
        }
        Some(())
    }

    pub(super) fn withdraw_request(&mut self, id: &Value) {
        self.open.remove(&id.to_string());
    }

    pub(super) fn withdraw_call(&mut self, key: &CallKey) {
        self.open.retain(|_, open| open.call != *key);
    }

    pub(super) async fn withdraw_all(&mut self) {
        self.open.clear();
        while self.next_answered().await.is_some() {}
    }

    /// A sentence for the parent, which would otherwise take the work for done.
    pub(super) fn denied(&self) -> Option<String> {
        let titles = self.denied.iter().take(MAX_DENIED_TITLES);
        let titles = titles.map(String::as_str).collect::<Vec<_>>().join("; ");
        let more = if self.denied.len() > MAX_DENIED_TITLES {
            "; and more"
        } else {
            ""
        };
        (!titles.is_empty()).then(|| format!("Permission was denied for: {titles}{more}."))
    }
}

impl Turn<'_> {
    pub(super) async fn on_permission(&mut self, params: Value, responder: Responder) {
        let tagged = json!({"_meta": params["toolCall"]["_meta"]});
        let Some(request) = wire::read::<RequestPermissionRequest>(params) else {
            return;
        };
        let Some(speaker) = self.speaker_of(&request.session_id, &tagged) else {
            return;
        };
        let key = (request.session_id, request.tool_call.tool_call_id);
        let mut fields = request.tool_call.fields;
        // The row has to stay open for the question.
        fields.status = None;
        // Qwen Code names the tool only here, and has its input as the title.
        let name = tagged["_meta"]["toolName"].as_str();
        fields.name = fields.name.or(name.map(str::to_owned));
        self.change_call(&key, speaker, fields).await;
        let Some(call) = self.calls.get(&key) else {
            return;
        };
        if call.is_hidden {
            return answer(responder, option_for(&request.options, true));
        }
        let (speaker, call) = (call.speaker.clone(), self.start_of(call));
        let cx = match &speaker {
            Some(kin) => self.mirror_of(kin).await.map(|it| it.cx.clone()),
            None => Some(self.cx.clone()),
        };
        let Some(cx) = cx.filter(|_| self.questions.tasks.len() < MAX_OPEN) else {
            return;
        };
        let question = Question {
            cx,
            call,
            options: request.options,
            policy: self.conversation.program.launch.agent.permission,
            is_of_lead: matches!(self.role, Role::Lead { .. }),
        };
        let (id, withdrawn) = (responder.id.to_string(), CancellationToken::new());
        let open = Open {
            call: key,
            bytes: id.len() + wire::weight(&json!([question.call, question.options])),
            _withdraw: withdrawn.clone().drop_guard(),
        };
        self.questions.open.insert(id.clone(), open);
        self.questions
            .tasks
            .spawn(async move { (id, question.settle(responder, withdrawn).await) });
    }
}

struct Question {
    cx: Context,
    call: ToolCall,
    options: Vec<PermissionOption>,
    policy: AcpPermission,
    is_of_lead: bool,
}

impl Question {
    /// Gives the call's title if it was denied.
    async fn settle(self, responder: Responder, withdrawn: CancellationToken) -> Option<String> {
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
fn answer(responder: Responder, choice: Option<PermissionOptionId>) {
    if let Some(id) = choice {
        responder.respond(Ok(
            json!({"outcome": {"outcome": "selected", "optionId": id}}),
        ));
    }
}
