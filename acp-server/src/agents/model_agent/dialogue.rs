//! Gets the model's next reply, and keeps the conversation within the model's context.

use acp_schema::{ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind};
use event_converter::{AgentEvent, Outcome};
use session_manager::Scope;

use super::history::History;
use super::models::{Models, Purpose, Unfinished};
use super::{summary, tokens};
use crate::models::ToolSpec;
use crate::models::conversation::{AssistantPart, Message, UserPart};
use crate::models::model::{Blame, ModelRequest, Reply, TokenUsage};

const LEFT_OUT: &str = "the last message is left out of later requests";

const SUMMARY_INTRO: &str = "[A summary stands in for the earlier conversation. It includes any \
    work already done on the request that follows, so go on from there.]";

/// A conversation with the models during one turn or task.
pub(super) struct Dialogue<'a> {
    pub(super) history: History,
    models: Models<'a>,
    system: &'a str,
    tools: &'a [ToolSpec],
    overhead: u64,
    /// False once a summary has failed or has not made room, so that not every step pays for one.
    looks_ahead: bool,
    scope: &'a Scope,
}

impl<'a> Dialogue<'a> {
    pub(super) fn new(
        history: History,
        models: Models<'a>,
        system: &'a str,
        tools: &'a [ToolSpec],
        scope: &'a Scope,
    ) -> Self {
        Self {
            history,
            models,
            system,
            tools,
            overhead: tokens::overhead(system, tools),
            looks_ahead: true,
            scope,
        }
    }

    /// The next reply, which is added to the history. The error is how the turn ends.
    pub(super) async fn next_reply(&mut self) -> Result<Reply, Outcome> {
        let mut has_compacted = false;
        if self.looks_ahead && self.is_full() {
            // After a failure, the request may well fit as it is.
            let compacted = self.compact(self.recent_budget(), "").await;
            (self.looks_ahead, has_compacted) = (compacted.is_ok(), compacted.unwrap_or(false));
        }
        let reply = self.ask().await?;
        let parts = reply.parts.clone();
        self.history.push(Message::Assistant { parts });
        let used = reply.usage.unwrap_or_default();
        if used.input > 0 {
            self.history.measure(used.input.saturating_add(used.output));
        }
        self.report(used).await;
        self.looks_ahead &= !(has_compacted && self.is_full());
        Ok(reply)
    }

    /// Carries out `/compact`.
    pub(super) async fn compact_all(&mut self, focus: &str) -> Outcome {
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

    async fn ask(&mut self) -> Result<Reply, Outcome> {
        // What to keep after a first and a second refusal for length.
        let mut budgets = [self.recent_budget(), 0].into_iter();
        'asking: loop {
            let request = ModelRequest {
                system: self.system,
                messages: self.history.messages(),
                tools: self.tools,
            };
            let failed = match self.models.ask(request, Purpose::Conversation).await {
                Ok(reply) => return Ok(reply),
                Err(failed) if failed.blame() == Some(Blame::Length) => failed,
                Err(failed) => return Err(self.give_up(failed)),
            };
            for budget in budgets.by_ref() {
                if self.compact(budget, "").await? {
                    continue 'asking;
                }
            }
            if let Err(failed) = self.models.fall_back(failed).await {
                return Err(self.give_up(failed));
            }
        }
    }

    fn give_up(&mut self, failed: Unfinished) -> Outcome {
        match (failed.outcome(), failed.blame()) {
            (Outcome::Failed(reason), Some(Blame::Content | Blame::Length)) => {
                self.history.withdraw_rejected();
                Outcome::Failed(format!("{reason}; {LEFT_OUT}"))
            }
            (outcome, _) => {
                // The user has seen this text, and may well say "go on".
                if !failed.text.is_empty() {
                    let parts = vec![AssistantPart::Text { text: failed.text }];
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

    /// How many tokens of the latest messages a summary spares.
    fn recent_budget(&self) -> u64 {
        let all = tokens::in_messages(self.history.messages());
        all.min(self.models.limit().unwrap_or(u64::MAX)) / 4
    }

    /// Summarises all but the last `budget` tokens, in a row of its own, and says whether there
    /// was anything to summarise. A failure leaves the history as it was.
    async fn compact(&mut self, budget: u64, focus: &str) -> Result<bool, Outcome> {
        const ROW: &str = "summary";
        let Some(start) = self.history.recent_start(budget) else {
            return Ok(false);
        };
        let row = ToolCall::new(ROW, "Summarise the earlier conversation");
        let row = row.kind(ToolKind::Think).status(ToolCallStatus::InProgress);
        self.scope.emit(row.into()).await;

        let (older, kept) = self.history.messages().split_at(start);
        let all = self.history.tokens(self.overhead);
        let size = all.saturating_sub(tokens::in_messages(kept));
        let summary = summary::summarise(older, size, focus, &mut self.models).await;
        let (status, shown, result) = match summary {
            Ok(summary) => {
                let text = format!("{SUMMARY_INTRO}\n\n<summary>\n{summary}\n</summary>");
                let parts = vec![UserPart::Text { text }];
                self.history.replace_before(start, Message::User { parts });
                self.report(TokenUsage::default()).await;
                (ToolCallStatus::Completed, summary, Ok(true))
            }
            Err(failed) => {
                let shown = failed.error.as_ref().map(ToString::to_string);
                let outcome = failed.error.map_or(Outcome::Cancelled, |error| {
                    Outcome::Failed(format!(
                        "the conversation was not summarised, and is unchanged: {error}"
                    ))
                });
                let shown = shown.unwrap_or_else(|| outcome.to_string());
                (ToolCallStatus::Failed, shown, Err(outcome))
            }
        };
        let end = ToolCallUpdateFields::new()
            .status(status)
            .content(vec![shown.into()]);
        self.scope.emit(ToolCallUpdate::new(ROW, end).into()).await;
        result
    }

    async fn report(&self, used: TokenUsage) {
        let in_context = self.history.tokens(self.overhead);
        self.models.report(used, Some(in_context)).await;
    }
}
