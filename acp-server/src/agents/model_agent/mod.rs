//! A model agent: calls the model and runs its tool calls, until a reply has none.

mod dialogue;
mod fallback;
mod history;
mod instructions;
mod prompt;
mod schedule;
mod summary;
mod tokens;
mod tool_calls;

use std::sync::atomic::Ordering;

use acp_schema::ContentBlock;
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use futures::StreamExt;

use self::dialogue::Dialogue;
use self::fallback::FallbackChain;
use self::history::History;
use self::tool_calls::Toolbox;
use super::{Agent, Context, Controls, slash_command};
use crate::config::ModelAgentConfig;
use crate::models::{AssistantPart, ConfiguredModel, Finish, Message, ModelReply, ToolRequest};

const COMPACT: &str = "compact";

pub(super) struct ModelAgent {
    config: ModelAgentConfig,
    /// The error says why the agent cannot run, which each prompt reports.
    models: Result<Vec<ConfiguredModel>, String>,
}

impl ModelAgent {
    pub(super) fn new(config: &ModelAgentConfig) -> Self {
        Self {
            config: config.clone(),
            models: ConfiguredModel::list(&config.model),
        }
    }
}

#[async_trait]
impl Agent for ModelAgent {
    fn controls(&self) -> Controls {
        let description = "Summarise the conversation, to free the context";
        let compact = slash_command::describe(COMPACT, description, "what to focus on (optional)");
        Controls {
            commands: vec![compact],
            ..Controls::default()
        }
    }

    async fn prompt(&self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
        let models = match &self.models {
            Ok(models) => models,
            Err(reason) => return Outcome::Failed(reason.clone()),
        };
        let mut history = match History::load(cx).await {
            Ok(history) => history,
            Err(error) => return Outcome::Failed(error.to_string()),
        };
        let focus = compact_focus(&prompt).filter(|_| cx.scope.depth() == 0);
        // A later prompt of the same turn brings the results of background tasks.
        if cx.steps.load(Ordering::Relaxed) == 0 {
            history.begin_turn();
        }
        if focus.is_none() {
            let parts = prompt.into_iter().map(prompt::to_part).collect();
            history.push(Message::User { parts });
        }
        let system = instructions::system_prompt(self.config.system_prompt.as_deref(), cx).await;
        let toolbox = Toolbox::open(&self.config, cx).await;
        let models = FallbackChain::new(models, &cx.scope);
        let mut dialogue = Dialogue::new(history, models, &system, toolbox.specs(), &cx.scope);
        if let Some(focus) = focus {
            return dialogue.compact_all(&focus).await;
        }

        let mut was_cut_off = false;
        while let Some(step) = cx.next_step() {
            let ModelReply { parts, finish, .. } = match dialogue.next_reply().await {
                Ok(reply) => reply,
                Err(outcome) => return outcome,
            };
            let calls = tool_requests(&parts);
            let is_blank = calls.is_empty() && !parts.iter().any(has_words);

            match finish {
                Finish::Refusal => {
                    dialogue.history.withdraw_turn();
                    return Outcome::Refusal;
                }
                // A call that was cut off gets one more try, in smaller pieces.
                Finish::MaxTokens if calls.is_empty() || was_cut_off => return Outcome::MaxTokens,
                Finish::Stop if calls.is_empty() => {
                    if is_blank && step == 0 {
                        let notice = "The model's answer is empty.".to_owned();
                        cx.scope.emit(AgentEvent::Notice(notice)).await;
                    }
                    return Outcome::Completed;
                }
                _ => was_cut_off = finish == Finish::MaxTokens,
            }
            let mut results = toolbox.run_all(&calls);
            while let Some(result) = results.next().await {
                dialogue.history.push(Message::ToolResult(result));
            }
        }
        Outcome::MaxSteps
    }
}

/// What follows `/compact`, if the prompt is that command.
fn compact_focus(prompt: &[ContentBlock]) -> Option<String> {
    let (name, focus) = slash_command::split(prompt)?;
    name.eq_ignore_ascii_case(COMPACT).then(|| focus.to_owned())
}

fn tool_requests(parts: &[AssistantPart]) -> Vec<ToolRequest> {
    let requests = parts.iter().filter_map(|part| match part {
        AssistantPart::ToolCall(request) => Some(request.clone()),
        _ => None,
    });
    requests.collect()
}

fn has_words(part: &AssistantPart) -> bool {
    matches!(part, AssistantPart::Text { text } if !text.trim().is_empty())
}
