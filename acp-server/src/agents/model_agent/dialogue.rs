//! Gets the model's next reply, and keeps the conversation within the model's context.

use acp_schema::{ToolCall, ToolCallStatus, ToolCallUpdateFields, ToolKind};
use event_converter::{AgentEvent, Outcome};
use session_manager::Scope;

use super::fallback::{CallPurpose, FailedCall, FallbackChain};
use super::history::History;
use super::{summary, tokens};
use crate::agents::row::row_end;
use crate::models::{
    AssistantPart, ErrorCause, Message, ModelReply, ModelRequest, TokenUsage, ToolSpec,
};

/// A reply with more calls than this has run away, and is not kept.
const MAX_CALLS: usize = 1000;

const LEFT_OUT: &str = "the last message is left out of later requests";

const SUMMARY_INTRO: &str = "[A summary stands in for the earlier conversation. It includes any \
    work already done on the request that follows, so go on from there.]";

/// A conversation with the models during one turn or task.
pub(super) struct Dialogue<'a> {
    pub(super) history: History,
    models: FallbackChain<'a>,
    system: &'a str,
    /// The estimated tokens of `system` and of the latest tools.
    overhead: u64,
    /// Whether to summarise before the provider refuses a request. False once a summary has
    /// failed or has not made room, so that not every step pays for a summary.
    compacts_early: bool,
    scope: &'a Scope,
}

impl<'a> Dialogue<'a> {
    pub(super) fn new(
        history: History,
        models: FallbackChain<'a>,
        system: &'a str,
        scope: &'a Scope,
    ) -> Self {
        Self {
            history,
            models,
            system,
            overhead: 0,
            compacts_early: true,
            scope,
        }
    }

    /// The next reply, which is added to the history. The error is how the turn ends.
    pub(super) async fn next_reply(&mut self, tools: &[ToolSpec]) -> Result<ModelReply, Outcome> {
        self.overhead = tokens::overhead(self.system, tools);
        let mut has_compacted = false;
        if self.compacts_early && self.is_full() {
            // If the summary fails, the request may still fit.
            let compacted = self.compact(self.recent_budget(), "").await;
            (self.compacts_early, has_compacted) = (compacted.is_ok(), compacted.unwrap_or(false));
        }
        let reply = self.ask(tools).await?;
        let calls = reply.parts.iter().filter_map(AssistantPart::call).count();
        if calls > MAX_CALLS {
            self.report(reply.usage).await;
            return Err(Outcome::Failed(format!(
                "the model made {calls} tool calls in one reply, and the limit is {MAX_CALLS}, so \
                 none was run; ask it for less at a time"
            )));
        }
        let parts = reply.parts.clone();
        self.history.push(Message::Assistant { parts });
        let used = reply.usage.unwrap_or_default();
        if used.input > 0 {
            self.history.measure(used.input.saturating_add(used.output));
        }
        self.report(reply.usage).await;
        self.compacts_early &= !(has_compacted && self.is_full());
        Ok(reply)
    }

    /// Carries out `/compact`.
    pub(super) async fn compact_all(&mut self, focus: &str, tools: &[ToolSpec]) -> Outcome {
        self.overhead = tokens::overhead(self.system, tools);
        match self.compact(0, focus).await {
            Ok(true) => Outcome::Completed,
            Ok(false) => {
                let text = "There is nothing new to summarise.".to_owned();
                self.scope.emit(AgentEvent::Text(text)).await;
                Outcome::Completed
            }
            Err(outcome) => outcome,
        }
    }

    async fn ask(&mut self, tools: &[ToolSpec]) -> Result<ModelReply, Outcome> {
        // How many tokens to keep after a first and a second refusal for length.
        let mut budgets = [self.recent_budget(), 0].into_iter();
        'asking: loop {
            let request = ModelRequest {
                system: self.system,
                messages: self.history.messages(),
                tools,
                cache_key: &self.scope.id().0,
            };
            let can_repair = |cause| cause != ErrorCause::Environment;
            let failed = match self
                .models
                .ask(request, CallPurpose::Conversation, can_repair)
                .await
            {
                Ok(reply) => return Ok(reply),
                Err(failed) => failed,
            };
            match failed.cause() {
                None | Some(ErrorCause::Environment) => return Err(self.give_up(failed)),
                Some(ErrorCause::Length) => {
                    for budget in budgets.by_ref() {
                        if self.compact(budget, "").await? {
                            continue 'asking;
                        }
                    }
                }
                Some(ErrorCause::Signature) if self.history.withdraw_signatures() => continue,
                Some(ErrorCause::Content) if self.history.withdraw_result_images() => continue,
                Some(ErrorCause::Signature | ErrorCause::Content) => {}
            }
            if let Err(failed) = self.models.fall_back(failed).await {
                return Err(self.give_up(failed));
            }
        }
    }

    fn give_up(&mut self, failed: FailedCall) -> Outcome {
        match (failed.outcome(), failed.cause()) {
            (Outcome::Failed(reason), Some(ErrorCause::Content | ErrorCause::Length)) => {
                self.history.withdraw_rejected();
                Outcome::Failed(format!("{reason}; {LEFT_OUT}"))
            }
            (outcome, _) => {
                // The user has seen this text, and may say "go on".
                if !failed.text.is_empty() {
                    let parts = vec![AssistantPart::text(failed.text)];
                    self.history.push(Message::Assistant { parts });
                }
                outcome
            }
        }
    }

    fn is_full(&self) -> bool {
        let limit = self.models.limit();
        limit.is_some_and(|limit| self.history.tokens(self.overhead) >= limit)
    }

    /// How many tokens of the latest messages stay out of a summary.
    fn recent_budget(&self) -> u64 {
        let all = tokens::in_messages(self.history.messages());
        all.min(self.models.limit().unwrap_or(u64::MAX)) / 4
    }

    /// Summarises all but the last `budget` tokens, shown as a tool call, and says whether there
    /// was anything to summarise. A failure leaves the history as it was.
    async fn compact(&mut self, budget: u64, focus: &str) -> Result<bool, Outcome> {
        const CALL_ID: &str = "summary";
        let Some(start) = self.history.recent_start(budget) else {
            return Ok(false);
        };
        let call = ToolCall::new(CALL_ID, "Summarise the earlier conversation");
        let call = call
            .kind(ToolKind::Think)
            .status(ToolCallStatus::InProgress);
        self.scope.emit(call.into()).await;

        let (older, kept) = self.history.messages().split_at(start);
        let all = self.history.tokens(self.overhead);
        let size = all.saturating_sub(tokens::in_messages(kept));
        let summary = summary::summarise(older, size, focus, &mut self.models).await;
        let (shown, result) = match summary.map_err(|failed| failed.error) {
            Ok(summary) => {
                let text = format!("{SUMMARY_INTRO}\n\n<summary>\n{summary}\n</summary>");
                self.history.replace_before(start, Message::user(text));
                self.report(Some(TokenUsage::default())).await;
                (summary, Ok(true))
            }
            Err(Some(error)) => {
                let reason =
                    format!("the conversation was not summarised, and is unchanged: {error}");
                (error.message, Err(Outcome::Failed(reason)))
            }
            Err(None) => (Outcome::Cancelled.to_string(), Err(Outcome::Cancelled)),
        };
        let row = ToolCallUpdateFields::new().content(vec![shown.into()]);
        let end = row_end(CALL_ID.into(), row, result.is_err());
        self.scope.emit(end).await;
        result
    }

    async fn report(&self, used: Option<TokenUsage>) {
        let in_context = self.history.tokens(self.overhead);
        self.models.report(used, Some(in_context)).await;
    }
}
