//! Tracks the permission requests of one turn.

use std::collections::HashMap;

use acp_schema::RequestPermissionRequest;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::calls::CallKey;
use super::{ExternalTurn, Role};
use crate::acp_client::peer::Responder;
use crate::acp_client::vendors::VendorMeta;
use crate::acp_client::wire;
use crate::agents::asking::option_for;
use crate::agents::external::permission::{AgentPermissionRequest, answer};

/// Further requests are answered as cancelled.
const MAX_OPEN: usize = 64;
const MAX_DENIED_TITLES: usize = 5;

/// The permission requests of one turn. Each task returns its request's id, and the call's title if it was denied.
#[derive(Default)]
pub(super) struct Questions {
    tasks: JoinSet<(String, Option<String>)>,
    /// By request id.
    open: HashMap<String, OpenQuestion>,
    denied: Vec<String>,
}

/// Dropping this withdraws the question.
struct OpenQuestion {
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

impl ExternalTurn<'_> {
    pub(super) async fn on_permission(
        &mut self,
        request: RequestPermissionRequest,
        meta: VendorMeta,
        responder: Responder,
    ) {
        let Some(speaker) = self.speaker_of(&request.session_id, &meta) else {
            return;
        };
        let key = (request.session_id, request.tool_call.tool_call_id);
        let mut fields = request.tool_call.fields;
        // The row has to stay open for the question.
        fields.status = None;
        fields.name = fields.name.or(meta.tool_name);
        self.change_call(&key, speaker, fields, true).await;
        let Some(call) = self.calls.get(&key) else {
            return;
        };
        if call.is_hidden {
            return answer(responder, option_for(&request.options, true));
        }
        let (speaker, call) = (call.speaker.clone(), self.start_of(call));
        let cx = match &speaker {
            Some(nested_id) => self.mirror_of(nested_id).await.map(|it| it.cx.clone()),
            None => Some(self.cx.clone()),
        };
        let Some(cx) = cx.filter(|_| self.questions.tasks.len() < MAX_OPEN) else {
            return;
        };
        let launch = &self.conversation.program.launch;
        let question = AgentPermissionRequest {
            cx,
            call,
            options: request.options,
            agent: launch.name.clone(),
            setting: launch.agent.permission,
            is_lead: matches!(self.role, Role::Lead { .. }),
        };
        let (id, withdrawn) = (responder.id.to_string(), CancellationToken::new());
        let open = OpenQuestion {
            call: key,
            bytes: id.len() + wire::memory_size(&json!([question.call, question.options])),
            _withdraw: withdrawn.clone().drop_guard(),
        };
        self.questions.open.insert(id.clone(), open);
        self.questions
            .tasks
            .spawn(async move { (id, question.settle(responder, withdrawn).await) });
    }
}
