//! A model agent: calls the model and runs its tool calls, until a reply has none.

mod dialogue;
mod fallback;
mod history;
mod instructions;
mod mistakes;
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
use session_manager::{Scope, StoreError};

use self::dialogue::Dialogue;
use self::fallback::FallbackChain;
use self::history::History;
use self::instructions::Instructions;
use self::mistakes::{Repeats, call_in_text};
use self::tool_calls::Toolbox;
use super::{Agent, Context, Controls, messages, slash_command};
use crate::config::ModelAgentConfig;
use crate::models::{AssistantPart, ConfiguredModel, Finish, Message, ToolRequest};
use crate::text::cut::clip;

const COMPACT: &str = "compact";

/// How often in a row a model is asked to make a call that it wrote as text.
const MAX_REMINDERS: u32 = 2;
const MAX_REASON_CHARS: usize = 400;

const CUT_OFF: &str = "This call was not run: your reply was cut off by the token limit, so its \
    arguments may be incomplete. Send less at a time.";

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

    async fn inherit(&self, parent: &Scope, own: &Scope) -> Result<(), StoreError> {
        History::inherit(parent, own).await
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
            history.push_user(messages::read_around(prompt, &cx.scope));
        }
        let (mut instructions, system) =
            Instructions::open(self.config.system_prompt.as_deref(), cx).await;
        let mut toolbox = match Toolbox::open(&self.config, cx).await {
            Ok(toolbox) => toolbox,
            Err(error) => return Outcome::Failed(error.to_string()),
        };
        let models = FallbackChain::new(models, cx);
        let mut dialogue = Dialogue::new(history, models, &system, &cx.scope);
        if let Some(focus) = focus {
            return dialogue.compact_all(&focus, toolbox.specs()).await;
        }
        work(&mut dialogue, &mut toolbox, &mut instructions, cx).await
    }
}

/// Gets replies and runs their calls, until a reply has none.
async fn work(
    dialogue: &mut Dialogue<'_>,
    toolbox: &mut Toolbox<'_>,
    instructions: &mut Instructions<'_>,
    cx: &Context,
) -> Outcome {
    let (mut was_cut_off, mut reminders, mut repeats) = (false, 0, Repeats::default());
    while let Some(step) = cx.next_step() {
        toolbox.refresh().await;
        if !cx.scope.stop().is_cancelled() {
            (dialogue.history).push_user(messages::read_around(Vec::new(), &cx.scope));
        }
        let reply = match dialogue.next_reply(toolbox.specs()).await {
            Ok(reply) => reply,
            Err(outcome) => return outcome,
        };
        if std::mem::take(&mut dialogue.history.has_lost_messages) {
            toolbox.forget_seen();
            instructions.forget_attached();
        }
        let mut calls: Vec<_> = reply.parts.iter().filter_map(AssistantPart::call).collect();
        let is_cut_off = reply.finish == Finish::MaxTokens;
        if reply.finish == Finish::Refusal {
            if !reply.refusal_reason.is_empty() {
                let reason = clip(&reply.refusal_reason, MAX_REASON_CHARS);
                let notice = format!("The provider refused: {reason}");
                cx.scope.emit(AgentEvent::Notice(notice)).await;
            }
            dialogue.history.withdraw_turn();
            return Outcome::Refusal;
        }
        // A call that was cut off gets one more try, in smaller pieces.
        if is_cut_off && (calls.is_empty() || was_cut_off) {
            return Outcome::MaxTokens;
        }
        was_cut_off = is_cut_off;
        if calls.is_empty() {
            let text = reply.text();
            let Some(tool) = call_in_text(&text, toolbox.specs()) else {
                if text.trim().is_empty() && step == 0 {
                    let notice = "The model's answer is empty.".to_owned();
                    cx.scope.emit(AgentEvent::Notice(notice)).await;
                }
                return Outcome::Completed;
            };
            if reminders == MAX_REMINDERS {
                return Outcome::Failed(format!(
                    "the model keeps writing its call of `{tool}` as text, so it was not run; use \
                     a model and a server that support tool calls"
                ));
            }
            reminders += 1;
            let problem = format!(
                "Your call of `{tool}` was written as text, so it was not run. Make it a real tool \
                 call. If that text was your answer, put a sentence after it."
            );
            let request = ToolRequest::new("call-as-text", tool, "");
            let reminder = toolbox.refuse(&request, problem).await.text;
            dialogue.history.push(Message::user(reminder));
            continue;
        }
        reminders = 0;

        // Some servers close the JSON of a call that is cut off, so that it looks whole.
        let unfinished = calls.pop_if(|_| is_cut_off);
        let mut results = toolbox.run_all(&calls);
        while let Some((call, mut result)) = results.next().await {
            repeats.count(call, &mut result);
            instructions
                .attach(call, &mut result, dialogue.history.messages())
                .await;
            dialogue.history.push(Message::ToolResult(result));
        }
        repeats.end_step();
        if let Some(call) = unfinished {
            let result = toolbox.refuse(call, CUT_OFF.to_owned()).await;
            dialogue.history.push(Message::ToolResult(result));
        }
        if let Some(tool) = repeats.stuck_on {
            return Outcome::Failed(format!(
                "the model kept repeating a call of `{tool}` that gave the same result; tell it \
                 what to do instead, or use a stronger model"
            ));
        }
    }
    Outcome::MaxSteps
}

/// What follows `/compact`, if the prompt is that command.
fn compact_focus(prompt: &[ContentBlock]) -> Option<String> {
    let (name, focus) = slash_command::split(prompt)?;
    name.eq_ignore_ascii_case(COMPACT).then(|| focus.to_owned())
}
