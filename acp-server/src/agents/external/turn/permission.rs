//! Answers an agent's permission requests: by policy, by the mode, or through the user.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::PermissionOptionKind::{self, AllowAlways, AllowOnce, RejectAlways, RejectOnce};
use acp_schema::{
    PermissionOption, PermissionOptionId, RequestPermissionRequest, ToolCall, ToolCallContent,
    ToolCallUpdate, ToolKind,
};
use event_converter::{AgentEvent, one_line};
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calls::CallKey;
use super::{Role, Turn};
use crate::agents::Context;
use crate::agents::external::peer::Responder;
use crate::agents::external::wire;
use crate::config::AcpPermission;
use crate::tools::PermissionMode;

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
        let tagged = params["toolCall"]
            .get("_meta")
            .map(|meta| json!({"_meta": meta}));
        let Some(request) = wire::read::<RequestPermissionRequest>(params) else {
            return;
        };
        let Some(speaker) = self.speaker_of(&request.session_id, &tagged.unwrap_or_default())
        else {
            return;
        };
        let key = (request.session_id, request.tool_call.tool_call_id);
        let mut fields = request.tool_call.fields;
        // The row has to stay open for the question.
        fields.status = None;
        if let Some(call) = self.calls.get(&key).filter(|call| call.is_hidden) {
            let mut asked = call.state.clone();
            asked.update(fields.clone());
            if !self.is_ours(&asked) {
                self.calls.remove(&key);
                fields = ToolCallUpdate::from(asked).fields;
            }
        }
        self.change_call(&key, speaker, fields).await;
        let Some(call) = self.calls.get(&key) else {
            return;
        };
        if call.is_hidden {
            return answer(responder, find(&request.options, &[AllowOnce, AllowAlways]));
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
            follows_mode: matches!(self.role, Role::Subagent),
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
    /// A lead's own modes govern its tools, and ours do not.
    follows_mode: bool,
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
        let rejection = || find(&self.options, &[RejectOnce, RejectAlways]);
        let choice = match self.policy {
            _ if self.is_forbidden() => None,
            AcpPermission::Reject => rejection(),
            AcpPermission::Allow => find(&self.options, &[AllowOnce, AllowAlways]),
            AcpPermission::Ask if self.options.is_empty() => None,
            AcpPermission::Ask => match find(&self.options, &[AllowOnce]) {
                Some(once) if self.is_allowed_by_mode().await => Some(once),
                _ => {
                    self.cx
                        .ask(&self.call.tool_call_id, self.options.clone())
                        .await
                }
            },
        };
        // The mode can change during any wait.
        if self.is_forbidden() {
            rejection()
        } else {
            choice
        }
    }

    fn mode(&self) -> Option<PermissionMode> {
        self.follows_mode
            .then(|| self.cx.setting.permissions.mode())
    }

    fn only_reads(&self) -> bool {
        matches!(self.call.kind, ToolKind::Read | ToolKind::Search)
    }

    fn is_forbidden(&self) -> bool {
        self.mode() == Some(PermissionMode::ReadOnly) && !self.only_reads()
    }

    async fn is_allowed_by_mode(&self) -> bool {
        let changes = self.call.kind == ToolKind::Edit;
        match self.mode() {
            Some(PermissionMode::AllowAll) => return true,
            Some(_) if changes || self.only_reads() => {}
            _ => return false,
        }
        let diffs = self.call.content.iter().filter_map(|item| match item {
            ToolCallContent::Diff(diff) => Some(&diff.path),
            _ => None,
        });
        let locations = self.call.locations.iter().map(|location| &location.path);
        let paths: Vec<_> = locations.chain(diffs).cloned().collect();
        let setting = Arc::clone(&self.cx.setting);
        let check = move || {
            let is_free = |path: &PathBuf| {
                setting
                    .permissions
                    .lets_pass(&setting.workspace, path, changes)
            };
            !paths.is_empty() && paths.iter().all(is_free)
        };
        tokio::task::spawn_blocking(check).await.unwrap_or(false)
    }
}

/// The first option of the first kind that is on offer.
fn find(
    options: &[PermissionOption],
    kinds: &[PermissionOptionKind],
) -> Option<PermissionOptionId> {
    let of_kind = |kind: &_| options.iter().find(|option| option.kind == *kind);
    Some(kinds.iter().find_map(of_kind)?.option_id.clone())
}

/// Without a choice, the responder says "cancelled".
fn answer(responder: Responder, choice: Option<PermissionOptionId>) {
    if let Some(id) = choice {
        responder.respond(Ok(
            json!({"outcome": {"outcome": "selected", "optionId": id}}),
        ));
    }
}
