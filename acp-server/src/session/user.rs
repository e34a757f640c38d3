//! Puts permission requests to the user in a form that every editor handles.

use std::collections::HashMap;
use std::sync::Arc;

use acp_schema::PermissionOptionKind::{AllowAlways, AllowOnce, RejectOnce};
use acp_schema::{
    PermissionOption, PermissionOptionId, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SessionId, ToolCallId,
};
use async_trait::async_trait;

use super::editor::{SessionEditor, request};
use super::presenter::Presenter;
use crate::editor::{Editor, RawEditorRpc, User};
use crate::os::keyed_locks::KeyedLocks;

pub(super) struct EditorUser {
    rpc: Arc<dyn RawEditorRpc>,
    presenter: Arc<Presenter>,
    offers_always: bool,
    /// A lock for each session that a request names. In avante, a second open request replaces
    /// the first, which is then never answered.
    asking: KeyedLocks<Arc<str>>,
}

impl EditorUser {
    pub(super) fn new(
        rpc: Arc<dyn RawEditorRpc>,
        presenter: Arc<Presenter>,
        offers_always: bool,
    ) -> Self {
        Self {
            rpc,
            presenter,
            offers_always,
            asking: KeyedLocks::new(),
        }
    }
}

#[async_trait]
impl User for EditorUser {
    async fn choose(
        &self,
        agent: &SessionId,
        call: &ToolCallId,
        mut options: Vec<PermissionOption>,
    ) -> Option<PermissionOptionId> {
        let mut held = None;
        // The editor may load or close the agent's session during either wait.
        let (session, row) = loop {
            self.presenter.wait_for_load().await;
            let (session, row) =
                (self.presenter).read(|shown| shown.permission_row(agent, call))?;
            if held.as_ref().is_some_and(|(locked, _)| *locked == session) {
                break (session, row);
            }
            drop(held.take());
            held = Some((session.clone(), self.asking.lock(session.0).await));
        };
        if !self.offers_always && options.iter().any(|option| option.kind == AllowOnce) {
            options.retain(|option| option.kind != AllowAlways);
        }
        let offered = with_our_ids(&options);
        let params = RequestPermissionRequest::new(session, row, offered.clone());
        let response: Result<RequestPermissionResponse, _> =
            request(&*self.rpc, "session/request_permission", params).await;
        let response =
            response.inspect_err(|error| tracing::warn!("a permission request failed: {error}"));
        let RequestPermissionOutcome::Selected(selected) = response.ok()?.outcome else {
            return None;
        };
        let chosen = (offered.iter()).position(|it| it.option_id == selected.option_id)?;
        Some(options.swap_remove(chosen).option_id)
    }

    fn editor(&self, agent: &SessionId) -> Box<dyn Editor> {
        let (rpc, presenter) = (self.rpc.clone(), Arc::clone(&self.presenter));
        Box::new(SessionEditor::new(rpc, presenter, agent.clone()))
    }
}

/// avante goes by an option's id and not its kind: it takes `allow` for yes, an unknown id for no,
/// and `allow_always` for a yes to all later requests. So no agent's own ids are passed on.
fn with_our_ids(options: &[PermissionOption]) -> Vec<PermissionOption> {
    let mut counts = HashMap::new();
    let renamed = options.iter().map(|option| {
        let name = match option.kind {
            AllowOnce => "allow",
            AllowAlways => "always",
            RejectOnce => "reject",
            _ => "never",
        };
        let id = match *counts.entry(name).and_modify(|it| *it += 1).or_insert(1) {
            1 => name.to_owned(),
            number => format!("{name}-{number}"),
        };
        let mut option = option.clone();
        option.option_id = id.into();
        option
    });
    renamed.collect()
}
