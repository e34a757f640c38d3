//! A permission request that the user has not answered.

use acp_schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, ToolCall,
};

use super::client::{PermissionResponder, SessionClient};
use super::draw;
use super::question::{self, Choice};
use super::tree::{AgentId, LEAD, Tree};

pub(in crate::cli) struct PendingPermission {
    pub(in crate::cli) agent: AgentId,
    pub(in crate::cli) call: ToolCall,
    pub(in crate::cli) options: Vec<PermissionOption>,
    responder: PermissionResponder,
}

impl PendingPermission {
    pub(in crate::cli) fn new(
        tree: &mut Tree,
        request: RequestPermissionRequest,
        responder: PermissionResponder,
    ) -> Self {
        let agent = tree.find(&request.session_id).unwrap_or(LEAD);
        Self {
            agent,
            call: tree.merge_call(agent, request.tool_call),
            options: request.options,
            responder,
        }
    }

    /// Whether the tool call no longer waits for the answer.
    pub(in crate::cli) fn is_stale(&self, tree: &Tree) -> bool {
        self.responder.cancellation().is_cancelled()
            || !tree.agent(self.agent).is_calling(&self.call.tool_call_id)
    }

    /// What a typed line chooses, if that is on offer.
    pub(in crate::cli) fn choice_in<'a>(&self, line: &'a str) -> Option<Choice<'a>> {
        question::choice(line).filter(|choice| self.option(choice.kind, choice.key).is_some())
    }

    /// A reason goes first, so that the agent has it by the time it learns of the rejection.
    pub(in crate::cli) fn choose(self, choice: Choice<'_>, tree: &Tree, session: &SessionClient) {
        if let Some(agent) = tree
            .listener(self.agent)
            .filter(|_| !choice.reason.is_empty())
        {
            let title = draw::title(&self.call);
            session.tell(
                agent,
                format!("I rejected this: {title}\nWhy: {}", choice.reason),
            );
        }
        self.answer(choice.kind, choice.key);
    }

    pub(super) fn answer(self, kind: PermissionOptionKind, key: Option<char>) {
        match self.option(kind, key) {
            Some(option) => {
                let selected = SelectedPermissionOutcome::new(option.option_id.clone());
                self.respond(RequestPermissionOutcome::Selected(selected));
            }
            None => self.cancel(),
        }
    }

    pub(in crate::cli) fn cancel(self) {
        self.respond(RequestPermissionOutcome::Cancelled);
    }

    fn option(&self, kind: PermissionOptionKind, key: Option<char>) -> Option<&PermissionOption> {
        let has_key = |it| question::always_key(it, &self.options) == key;
        self.options
            .iter()
            .find(|it| it.kind == kind && has_key(it))
    }

    fn respond(self, outcome: RequestPermissionOutcome) {
        // This fails only once the connection has ended, when nothing waits for the answer.
        let _ = self
            .responder
            .respond(RequestPermissionResponse::new(outcome));
    }
}
