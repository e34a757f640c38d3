//! An agent's model and its fallbacks, and what the user sees of a call to them.

use acp_schema::Cost;
use event_converter::{AgentEvent, Outcome, Usage};
use futures::StreamExt;
use session_manager::Scope;

use crate::config::ModelChoice;
use crate::models::HttpModel;
use crate::models::model::{Blame, Model, ModelError, ModelEvent, ModelRequest, Reply, TokenUsage};
use crate::models::script::ScriptModel;

/// One model of an agent.
pub(super) struct Candidate {
    name: String,
    window: Option<u64>,
    max_tokens: Option<u32>,
    model: Box<dyn Model>,
}

impl Candidate {
    /// The models in the order in which they are tried; never none. The error says what to fix.
    pub(super) fn list(choice: &ModelChoice) -> Result<Vec<Self>, String> {
        let mut list = Vec::new();
        Self::add(choice, true, &mut list)?;
        Ok(list)
    }

    fn add(choice: &ModelChoice, is_last: bool, list: &mut Vec<Self>) -> Result<(), String> {
        match choice {
            ModelChoice::Http(config) => {
                let mut config = (**config).clone();
                if !is_last {
                    // Another model is quicker than a back-off.
                    config.max_retries = 0;
                }
                list.push(Self {
                    name: choice.name().unwrap_or_default(),
                    window: config.context_window,
                    max_tokens: config.max_tokens,
                    model: Box::new(HttpModel::new(config)),
                });
            }
            ModelChoice::Script(source) => list.push(Self {
                name: format!("script {}", source.name),
                window: None,
                max_tokens: None,
                model: Box::new(ScriptModel::parse(source)?),
            }),
            ModelChoice::Fallback(choices) => {
                for (choice, number) in choices.iter().zip(1..) {
                    Self::add(choice, number == choices.len(), list)?;
                }
            }
            ModelChoice::Missing(what_to_set) => return Err(what_to_set.clone()),
        }
        Ok(())
    }
}

/// Who a reply is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// It is shown as it comes.
    Conversation,
    Summary,
}

/// A model call that gave no reply.
pub(super) struct Unfinished {
    /// `None` if the work was stopped.
    pub(super) error: Option<ModelError>,
    /// What the user has seen of it.
    pub(super) text: String,
}

impl Unfinished {
    /// What is at fault, unless the model had begun to answer or was stopped.
    pub(super) fn blame(&self) -> Option<Blame> {
        let error = self.error.as_ref().filter(|_| self.text.is_empty());
        error.map(|error| error.blame)
    }

    pub(super) fn outcome(&self) -> Outcome {
        match &self.error {
            Some(error) => Outcome::Failed(error.message.clone()),
            None => Outcome::Cancelled,
        }
    }
}

/// The models during one turn or task. One that has failed is not asked again in it.
pub(super) struct Models<'a> {
    current: &'a Candidate,
    waiting: &'a [Candidate],
    /// Why each model before the current one was given up.
    failures: Vec<String>,
    scope: &'a Scope,
}

impl<'a> Models<'a> {
    pub(super) fn new(list: &'a [Candidate], scope: &'a Scope) -> Self {
        Self {
            current: &list[0],
            waiting: &list[1..],
            failures: Vec::new(),
            scope,
        }
    }

    pub(super) fn max_tokens(&self) -> Option<u32> {
        self.current.max_tokens
    }

    /// How many tokens a request should stay under, to leave room for the reply.
    pub(super) fn limit(&self) -> Option<u64> {
        let window = self.current.window?;
        let reply = self.current.max_tokens.map_or(0, u64::from);
        Some(window - reply.clamp(window / 5, window / 2))
    }

    /// Gets a reply from the first model that gives one. A request that is too long is left
    /// to the caller, who can shorten it.
    pub(super) async fn ask(
        &mut self,
        request: ModelRequest<'_>,
        purpose: Purpose,
    ) -> Result<Reply, Unfinished> {
        loop {
            match self.ask_current(request, purpose).await {
                Err(failed) if failed.blame() != Some(Blame::Length) => {
                    self.fall_back(failed).await?
                }
                result => return result,
            }
        }
    }

    /// Moves on to the next model, if one can take over. The error names every model that failed.
    pub(super) async fn fall_back(&mut self, mut failed: Unfinished) -> Result<(), Unfinished> {
        let Some(ModelError { message, .. }) = &mut failed.error else {
            return Err(failed);
        };
        let Some((next, rest)) = self
            .waiting
            .split_first()
            .filter(|_| failed.text.is_empty())
        else {
            let earlier = self
                .failures
                .iter()
                .map(|earlier| format!("{earlier}; then "));
            message.insert_str(0, &earlier.collect::<String>());
            return Err(failed);
        };
        let notice = format!("{message}; going on with {}", next.name);
        self.scope.emit(AgentEvent::Notice(notice)).await;
        self.failures.push(std::mem::take(message));
        (self.current, self.waiting) = (next, rest);
        Ok(())
    }

    /// Reports what a call used, and how many tokens the context now holds.
    pub(super) async fn report(&self, used: TokenUsage, in_context: Option<u64>) {
        let mut usage = Usage::new(used.input, used.output);
        usage.cost = used.cost.map(|amount| Cost::new(amount, "USD"));
        usage.context = in_context.zip(self.current.window);
        if usage != Usage::default() {
            self.scope.emit(usage.into()).await;
        }
    }

    async fn ask_current(
        &self,
        request: ModelRequest<'_>,
        purpose: Purpose,
    ) -> Result<Reply, Unfinished> {
        let (scope, is_shown) = (self.scope, purpose == Purpose::Conversation);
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
        Err(Unfinished { error, text })
    }
}
