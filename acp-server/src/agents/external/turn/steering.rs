//! Passes messages on to an agent during its turn, one at a time.
//!
//! A message counts as read only once the agent has taken it. Any other stays unread, and
//! goes with the next prompt.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use session_manager::Scope;

use super::{ExternalTurn, Role};
use crate::acp_client::{STEERING, steering_params};
use crate::agents::external::conversation::Conversation;
use crate::agents::messages;

#[derive(Default)]
pub(super) struct Steering {
    /// Resolves to whether the agent took the oldest unread message.
    request: Option<Shared<BoxFuture<'static, bool>>>,
    was_refused: bool,
}

impl ExternalTurn<'_> {
    /// Whether a message may be passed on now. A subagent's process ends with its answer, so a
    /// call that steering moved to the background could lose its result.
    pub(super) fn may_steer(&self) -> bool {
        let would_lose_call = matches!(self.role, Role::Subagent)
            && self.conversation.program.steering_detaches_calls
            && self.calls.values().any(|call| call.speaker.is_none());
        self.steering.request.is_some() || !would_lose_call
    }

    pub(super) fn on_steering_answered(&mut self) {
        self.cx.scope.heartbeat();
        // A subagent's answer starts anew after a message, so it needs no paragraph break.
        if matches!(self.role, Role::Subagent) && !self.steering.was_refused {
            self.messages.remove(&None);
        }
    }
}

impl Steering {
    /// Waits until the agent has answered for one message. Safe to drop and call again.
    pub(super) async fn pass_on(&mut self, conversation: &Conversation, scope: &Scope) {
        if self.was_refused || !conversation.program.can_steer {
            return std::future::pending().await;
        }
        if self.request.is_none() {
            let content = messages::content_of(scope.next_message().await, scope).into_iter();
            let content = content.map(|block| conversation.supported_block(block));
            let params = steering_params(&conversation.id, content.collect());
            let program = Arc::clone(&conversation.program);
            let request = async move {
                let answer = program.peer.request(STEERING, params).await;
                answer.is_ok_and(|it| {
                    it["outcome"] == "injected" || it["outcome"] == "startedNewTurn"
                })
            };
            self.request = Some(request.boxed().shared());
        }
        self.settle(scope).await;
    }

    /// Waits for the answer to the open request, if there is one. Safe to drop.
    pub(super) async fn settle(&mut self, scope: &Scope) {
        let Some(request) = &mut self.request else {
            return;
        };
        let is_taken = request.await;
        (self.request, self.was_refused) = (None, !is_taken);
        if is_taken {
            scope.read_messages(1);
        }
    }
}
