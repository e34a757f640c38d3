//! One prompt to an external agent, and all that it says until its answer.

mod calls;
mod follow;
mod held_updates;
mod mirrors;
mod nested;
mod on_host;
mod permission;
mod pool_calls;
mod quota;
mod reported_edits;
mod steering;
mod updates;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use acp_schema::{ContentBlock, PromptRequest};
use event_converter::{AgentEvent, Outcome, Usage};
use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::calls::{CallKey, OpenCall};
use self::follow::Ending;
use self::mirrors::OpenMirror;
use self::permission::Questions;
pub(super) use self::pool_calls::could_pass_for_pool;
use self::quota::Quota;
use self::steering::Steering;
use super::conversation::Conversation;
use super::lead::EditorProxy;
use super::nested_agents::NestedAgentId;
use crate::acp_client::error::{AgentError, RequestFailure};
use crate::acp_client::incoming::{Incoming, read_prompt_response};
use crate::acp_client::peer::{PromptMessage, RpcCall};
use crate::acp_client::wire;
use crate::agents::{Context, messages, slash_command};

/// How long an agent gets to answer a cancelled prompt before its process is ended.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

/// How long a turn's end waits to learn whether the agent took a message. If that stays unknown,
/// the message is sent again. A stopped agent has two seconds in all.
const STEERING_GRACE: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Subagent,
    Lead {
        proxy: &'a EditorProxy,
        /// Whether it was given our MCP server.
        delegates: bool,
    },
}

struct ExternalTurn<'a> {
    cx: &'a Context,
    role: Role<'a>,
    conversation: &'a mut Conversation,
    calls: HashMap<CallKey, OpenCall>,
    mirrors: HashMap<NestedAgentId, OpenMirror>,
    /// One task for each mirror, which ends when that mirror is stopped.
    stops: JoinSet<NestedAgentId>,
    questions: Questions,
    /// By speaker, the id of the message that is being streamed.
    messages: HashMap<Option<NestedAgentId>, String>,
    /// The subagents that the agent has reported as running, and those of them that may lack a mirror.
    reported_running: HashSet<NestedAgentId>,
    announced: Vec<NestedAgentId>,
    /// Whether work got done since this was last read: a call ended, or text came outside a call.
    has_advanced: bool,
    text_bytes: usize,
    /// Whether the agent has reported a cost in this turn.
    has_cost: bool,
    quota: Quota,
    steering: Steering,
}

/// Returns at once when the scope is stopped. [`Conversation::is_ready`] waits for the agent to confirm the cancel.
pub(super) async fn run(
    conversation: &mut Conversation,
    prompt: Vec<ContentBlock>,
    role: Role<'_>,
    cx: &Context,
) -> Result<Outcome, AgentError> {
    if !cx.may_spend().await || cx.scope.stop().is_cancelled() {
        return Ok(Outcome::Cancelled);
    }
    let program = Arc::clone(&conversation.program);
    // One of the agent's own commands has to stay alone.
    let prompt = match slash_command::split(&prompt) {
        Some(_) => prompt,
        None => messages::read_around(prompt, &cx.scope),
    };
    let prompt = prompt
        .into_iter()
        .map(|block| conversation.supported_block(block));
    let request = PromptRequest::new(conversation.id.clone(), prompt.collect());
    let mut listener = program.peer.prompt(request);
    cx.scope.heartbeat();
    let mut turn = ExternalTurn {
        cx,
        role,
        conversation,
        calls: HashMap::new(),
        mirrors: HashMap::new(),
        stops: JoinSet::new(),
        questions: Questions::default(),
        messages: HashMap::new(),
        reported_running: HashSet::new(),
        announced: Vec::new(),
        has_advanced: false,
        text_bytes: 0,
        has_cost: false,
        quota: Quota::default(),
        steering: Steering::default(),
    };
    let ending = turn.follow(&mut listener, false).await;
    if matches!(&ending, Ending::Answered(Ok(response)) if response["stopReason"] == "end_turn") {
        turn.wait_for_subagents(&mut listener).await;
    }
    turn.send_held(None).await;
    if !turn.has_cost {
        let mut unknown = Usage::default();
        unknown.is_incomplete = true;
        cx.scope.emit(unknown.into()).await;
    }
    if !matches!(ending, Ending::Answered(_)) {
        program.peer.cancel(&turn.conversation.id);
    }
    let _ = timeout(STEERING_GRACE, turn.steering.settle(&cx.scope)).await;
    let answer = match ending {
        Ending::Answered(answer) => answer,
        unanswered => {
            turn.end_questions().await;
            let program = Arc::downgrade(&program);
            turn.conversation.cancelling = Some(tokio::spawn(async move {
                let answered =
                    async { while let PromptMessage::Call(_) = listener.next().await {} };
                if timeout(CANCEL_GRACE, answered).await.is_err() {
                    program.upgrade().inspect(|it| it.peer.close());
                }
            }));
            return Ok(match unanswered {
                Ending::Stuck => turn.stuck(),
                _ => Outcome::Cancelled,
            });
        }
    };
    let result = match answer {
        Ok(response) => turn.outcome(response).await,
        Err(cause) => Err(cause),
    };
    let result = result.map_err(|cause| program.explain("session/prompt", &cause));
    if result.as_ref().is_err_and(|failure| !failure.is_rejection) {
        program.peer.close();
    }
    turn.end_questions().await;
    turn.end_mirrors(matches!(result, Ok(Outcome::Completed)))
        .await;
    result
}

impl ExternalTurn<'_> {
    async fn on_call(&mut self, call: RpcCall) {
        self.quota.unmeasured_bytes += wire::memory_size(&call.params);
        let Some(incoming) = Incoming::read(call) else {
            return;
        };
        self.quota.count(&incoming);
        match incoming {
            Incoming::Update(session, update, meta) => self.on_update(session, update, meta).await,
            Incoming::Permission(request, meta, responder) => {
                self.on_permission(request, meta, responder).await
            }
            Incoming::CancelRequest(id) => self.questions.withdraw_request(&id),
        }
    }

    async fn outcome(&self, response: Value) -> Result<Outcome, RequestFailure> {
        let (outcome, usage) = read_prompt_response(response);
        if let Some(mut usage) = usage {
            usage.is_priced_apart = self.has_cost;
            self.cx.scope.emit(usage.into()).await;
        }
        outcome.ok_or(RequestFailure::Misbehaved("gave an unknown stop reason"))
    }

    /// Withdraws the open permission requests, and tells a parent what was denied.
    async fn end_questions(&mut self) {
        self.questions.withdraw_all().await;
        if let (Role::Subagent, Some(denied)) = (self.role, self.questions.denied()) {
            self.cx.caveat.get_or_init(|| denied.clone());
            self.cx.scope.emit(AgentEvent::Notice(denied)).await;
        }
    }
}
