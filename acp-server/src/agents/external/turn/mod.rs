//! One prompt to an external agent, and all that it says until its answer.

mod calls;
mod mirrors;
mod nested;
mod permission;
mod pool_calls;
mod quota;
mod updates;

use std::collections::HashMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use acp_schema::{ContentBlock, PromptRequest};
use event_converter::{AgentEvent, Outcome, Usage};
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

pub(super) use self::calls::tail_of;
use self::calls::{CallKey, OpenCall};
use self::mirrors::Mirrored;
use self::nested::NestedAgentId;
pub(super) use self::nested::NestedAgents;
use self::permission::Questions;
pub(super) use self::pool_calls::could_pass_for_pool;
use self::quota::Quota;
use super::conversation::Conversation;
use super::lead::EditorProxy;
use crate::acp_client::error::{AgentError, Cause};
use crate::acp_client::peer::{Call, Heard, Listener, REQUEST_PERMISSION};
use crate::acp_client::wire;
use crate::agents::Context;

/// How long an agent gets to answer a cancelled prompt before its process is ended.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Subagent,
    Lead {
        proxy: &'a EditorProxy,
        /// Whether it was given our MCP server.
        delegates: bool,
    },
}

struct Turn<'a> {
    cx: &'a Context,
    role: Role<'a>,
    conversation: &'a mut Conversation,
    calls: HashMap<CallKey, OpenCall>,
    mirrors: HashMap<NestedAgentId, Mirrored>,
    /// Each ends when its mirror is stopped.
    stops: JoinSet<NestedAgentId>,
    questions: Questions,
    /// By speaker, the id of the message that is being streamed.
    messages: HashMap<Option<NestedAgentId>, String>,
    text_bytes: usize,
    tally: Quota,
}

/// Returns at once when the scope is stopped. [`Conversation::is_ready`] waits for the agent to follow.
pub(super) async fn run(
    conversation: &mut Conversation,
    prompt: Vec<ContentBlock>,
    role: Role<'_>,
    cx: &Context,
) -> Result<Outcome, AgentError> {
    if cx.scope.stop().is_cancelled() {
        return Ok(Outcome::Cancelled);
    }
    let program = Arc::clone(&conversation.program);
    let prompt = prompt.into_iter().map(|block| conversation.fit(block));
    let request = PromptRequest::new(conversation.id.clone(), prompt.collect());
    let mut listener = program.peer.prompt(request);
    cx.scope.heartbeat();
    let mut turn = Turn {
        cx,
        role,
        conversation,
        calls: HashMap::new(),
        mirrors: HashMap::new(),
        stops: JoinSet::new(),
        questions: Questions::default(),
        messages: HashMap::new(),
        text_bytes: 0,
        tally: Quota::default(),
    };
    let Some(answer) = turn.follow(&mut listener).await else {
        program.peer.cancel(&turn.conversation.id);
        turn.end_questions().await;
        let program = Arc::downgrade(&program);
        turn.conversation.winding_up = Some(tokio::spawn(async move {
            let answered = async { while let Heard::Call(_) = listener.next().await {} };
            if timeout(CANCEL_GRACE, answered).await.is_err() {
                program.upgrade().inspect(|it| it.peer.close());
            }
        }));
        return Ok(Outcome::Cancelled);
    };
    let result = match answer {
        Ok(response) => turn.outcome(response).await,
        Err(cause) => Err(cause),
    };
    let result = result.map_err(|cause| program.explain("session/prompt", &cause));
    if result.as_ref().is_err_and(|failure| !failure.is_refusal) {
        program.peer.close();
    }
    turn.end_questions().await;
    turn.end_mirrors(matches!(result, Ok(Outcome::Completed)))
        .await;
    result
}

impl Turn<'_> {
    /// The agent's answer, or `None` if the scope is stopped first.
    async fn follow(&mut self, listener: &mut Listener) -> Option<Result<Value, Cause>> {
        let scope = &self.cx.scope;
        loop {
            let (asks, works) = (self.questions.any_open(), !self.calls.is_empty());
            // We cannot time out another program's tool, but one that hangs must not stop the clock for good.
            let hold_idle_clock = async {
                if asks || works {
                    let _waiting = scope.waiting();
                    sleep(if asks {
                        Duration::MAX
                    } else {
                        scope.limits().tool_timeout
                    })
                    .await;
                }
                pending::<()>().await;
            };
            tokio::select! {
                biased;
                () = scope.stop().cancelled() => return None,
                Some(Ok(kin)) = self.stops.join_next() => self.on_stop(&kin),
                Some(()) = self.questions.next_answered() => scope.heartbeat(),
                heard = listener.next() => match heard {
                    Heard::End(answer) => return Some(answer),
                    Heard::Call(call) => {
                        self.tally.count(&call.params);
                        self.on_call(call).await;
                        if let Some(excess) = self.excess() {
                            return Some(Err(Cause::Misbehaved(excess)));
                        }
                    }
                },
                () = hold_idle_clock => {}
            }
        }
    }

    async fn on_call(
        &mut self,
        Call {
            method,
            params,
            responder,
        }: Call,
    ) {
        match (&*method, responder) {
            ("session/update", _) => self.on_update(params).await,
            (REQUEST_PERMISSION, Some(responder)) => self.on_permission(params, responder).await,
            ("$/cancel_request", _) => self.questions.withdraw_request(&params["requestId"]),
            _ => tracing::debug!(method, "an agent called a method that it was not offered"),
        }
    }

    async fn outcome(&self, mut response: Value) -> Result<Outcome, Cause> {
        if let Some(used) =
            wire::read::<Option<acp_schema::Usage>>(wire::take(&mut response, "usage")).flatten()
        {
            // Agents differ on whether the input counts cached tokens; the total does.
            let read = used.total_tokens.saturating_sub(used.output_tokens);
            let usage = Usage::new(read.max(used.input_tokens), used.output_tokens);
            self.cx.scope.emit(usage.into()).await;
        }
        outcome_of(&response["stopReason"]).ok_or(Cause::Misbehaved("gave an unknown stop reason"))
    }

    /// Withdraws those that are open, and tells a parent what was denied.
    async fn end_questions(&mut self) {
        self.questions.withdraw_all().await;
        if let (Role::Subagent, Some(denied)) = (self.role, self.questions.denied()) {
            self.cx.caveat.get_or_init(|| denied.clone());
            self.cx.scope.emit(AgentEvent::Notice(denied)).await;
        }
    }
}

fn outcome_of(stop_reason: &Value) -> Option<Outcome> {
    Some(match stop_reason.as_str()? {
        "end_turn" => Outcome::Completed,
        "max_tokens" => Outcome::MaxTokens,
        "max_turn_requests" => Outcome::MaxSteps,
        "refusal" => Outcome::Refusal,
        "cancelled" => Outcome::Cancelled,
        _ => return None,
    })
}
