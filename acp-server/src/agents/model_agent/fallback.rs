//! An agent's model and its fallbacks, and what the user sees of a call to them.

use std::time::SystemTime;

use acp_schema::Cost;
use event_converter::{AgentEvent, Outcome, Usage};
use futures::StreamExt;

use crate::agents::Context;
use crate::config::Price;
use crate::models::{
    ConfiguredModel, ErrorCause, ModelError, ModelEvent, ModelReply, ModelRequest, TokenUsage,
};

/// What a reply is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum CallPurpose {
    /// The reply is streamed to the user.
    Conversation,
    Summary,
}

/// A model call that gave no reply.
pub(super) struct FailedCall {
    /// `None` if the work was stopped.
    pub(super) error: Option<ModelError>,
    /// The partial answer that the user has seen.
    pub(super) text: String,
}

impl FailedCall {
    /// The error's cause, unless the model had begun to answer or was stopped.
    pub(super) fn cause(&self) -> Option<ErrorCause> {
        let error = self.error.as_ref().filter(|_| self.text.is_empty());
        error.map(|error| error.cause)
    }

    pub(super) fn outcome(&self) -> Outcome {
        match &self.error {
            Some(error) => Outcome::Failed(error.message.clone()),
            None => Outcome::Cancelled,
        }
    }
}

/// The models during one turn or task. A model that has failed is skipped until its end.
pub(super) struct FallbackChain<'a> {
    current: &'a ConfiguredModel,
    fallbacks: &'a [ConfiguredModel],
    /// The error of each model before the current one.
    failures: Vec<String>,
    cx: &'a Context,
}

impl<'a> FallbackChain<'a> {
    pub(super) fn new(list: &'a [ConfiguredModel], cx: &'a Context) -> Self {
        Self {
            current: &list[0],
            fallbacks: &list[1..],
            failures: Vec::new(),
            cx,
        }
    }

    pub(super) fn max_tokens(&self) -> Option<u32> {
        self.current.max_tokens
    }

    /// How many tokens a request should stay under, to leave room for the reply.
    pub(super) fn limit(&self) -> Option<u64> {
        let window = self.current.context_window?;
        let reply = self.current.max_tokens.map_or(0, u64::from);
        Some(window - reply.clamp(window / 5, window / 2))
    }

    /// Gets a reply from the first model that gives one. A failure for which `can_repair` holds
    /// is left to the caller, who can change the request.
    pub(super) async fn ask(
        &mut self,
        request: ModelRequest<'_>,
        purpose: CallPurpose,
        can_repair: fn(ErrorCause) -> bool,
    ) -> Result<ModelReply, FailedCall> {
        loop {
            match self.ask_current(request, purpose).await {
                Err(failed) if !failed.cause().is_some_and(can_repair) => {
                    self.fall_back(failed).await?
                }
                result => return result,
            }
        }
    }

    /// Moves on to the next model, if one can take over. The error names every model that failed.
    pub(super) async fn fall_back(&mut self, mut failed: FailedCall) -> Result<(), FailedCall> {
        let Some(ModelError { message, .. }) = &mut failed.error else {
            return Err(failed);
        };
        let next = self.fallbacks.split_first();
        let Some((next, rest)) = next.filter(|_| failed.text.is_empty()) else {
            for earlier in self.failures.iter().rev() {
                *message = format!("{earlier}; then {message}");
            }
            return Err(failed);
        };
        let notice = format!("{message}; going on with {}", next.name);
        self.cx.scope.emit(AgentEvent::Notice(notice)).await;
        self.failures.push(std::mem::take(message));
        (self.current, self.fallbacks) = (next, rest);
        Ok(())
    }

    /// Reports what a call used, and how many tokens the context now holds.
    /// `used` is `None` if the provider did not say.
    pub(super) async fn report(&self, used: Option<TokenUsage>, in_context: Option<u64>) {
        let is_free = self.current.price == Some(Price::FREE);
        let (is_unknown, used) = (used.is_none() && !is_free, used.unwrap_or_default());
        let mut usage = Usage::new(used.input, used.output);
        (usage.cached_tokens, usage.cache_write_tokens) = (used.cached, used.cache_write);
        let tokens = [used.input, used.output, used.cached, used.cache_write];
        let price = self.current.price.filter(|_| usage.total_tokens() > 0);
        let cost = used
            .cost
            .or(price.map(|it| it.of(tokens, SystemTime::now())));
        usage.cost = cost.map(|amount| Cost::new(amount, "USD"));
        usage.is_incomplete = is_unknown;
        if is_unknown || cost.is_none() && usage.total_tokens() > 0 {
            self.cx
                .note_uncounted(&self.current.name, !is_unknown)
                .await;
        }
        usage.context = in_context.zip(self.current.context_window);
        if usage != Usage::default() {
            self.cx.scope.emit(usage.into()).await;
        }
    }

    async fn ask_current(
        &self,
        request: ModelRequest<'_>,
        purpose: CallPurpose,
    ) -> Result<ModelReply, FailedCall> {
        let (scope, is_shown) = (&self.cx.scope, purpose == CallPurpose::Conversation);
        if !self.cx.may_spend().await {
            let (error, text) = (None, String::new());
            return Err(FailedCall { error, text });
        }
        let mut stream = self.current.model.reply(request);
        let mut text = String::new();
        let error = loop {
            let Some(event) = scope.stop().run_until_cancelled(stream.next()).await else {
                break None;
            };
            match event {
                Some(ModelEvent::Text(delta)) if is_shown => {
                    text.push_str(&delta);
                    scope.emit(AgentEvent::Text(delta)).await;
                }
                Some(ModelEvent::Reasoning(delta)) if is_shown => {
                    scope.emit(AgentEvent::Thought(delta)).await
                }
                Some(ModelEvent::Text(_) | ModelEvent::Reasoning(_) | ModelEvent::Progress) => {
                    scope.heartbeat()
                }
                Some(ModelEvent::Retrying(why)) => scope.emit(AgentEvent::Notice(why)).await,
                Some(ModelEvent::Done(reply)) => return Ok(reply),
                Some(ModelEvent::Failed(error)) => break Some(error),
                None => break Some("the model's reply ended early".to_owned().into()),
            }
        };
        Err(FailedCall { error, text })
    }
}
