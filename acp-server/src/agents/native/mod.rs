//! A model agent: ask the model, run its tools, and again until it has none to run.

mod history;
mod instructions;
mod mcp_calls;
mod prompt;
mod schedule;
mod tool_calls;

use std::sync::atomic::Ordering;

use acp_schema::ContentBlock;
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use futures::StreamExt;

use self::history::History;
use self::tool_calls::Toolbox;
use super::conversation::{AssistantPart, Message, ToolRequest};
use super::model::{Blame, Finish, Model, ModelEvent, Reply, Request};
use super::provider::HttpModel;
use super::script::ScriptModel;
use super::{Agent, Context};
use crate::config::{ModelChoice, NativeAgent};

const LEFT_OUT: &str = "the last message is left out of later requests";

pub(super) struct ModelAgent {
    config: NativeAgent,
    model: Box<dyn Model>,
}

/// A model call that gave no reply.
struct Unfinished {
    outcome: Outcome,
    text: String,
    blame: Blame,
}

impl ModelAgent {
    pub(super) fn new(config: &NativeAgent) -> Result<Self, String> {
        let model: Box<dyn Model> = match &config.model {
            ModelChoice::Http(model) => Box::new(HttpModel::new((**model).clone())),
            ModelChoice::Script(source) => Box::new(ScriptModel::parse(source)?),
            ModelChoice::Fallback(_) => return Err("fallback models cannot run yet".to_owned()),
            ModelChoice::Missing(what_to_set) => return Err(what_to_set.clone()),
        };
        Ok(Self {
            config: config.clone(),
            model,
        })
    }

    async fn call_model(&self, request: Request<'_>, cx: &Context) -> Result<Reply, Unfinished> {
        let scope = &cx.scope;
        let mut stream = self.model.reply(request);
        let (mut text, mut blame) = (String::new(), Blame::Circumstances);
        let outcome = loop {
            let Some(event) = scope.stop().run_until_cancelled(stream.next()).await else {
                break Outcome::Cancelled;
            };
            match event {
                Some(ModelEvent::Text(delta)) => {
                    text.push_str(&delta);
                    scope.emit(AgentEvent::Text(delta)).await;
                }
                Some(ModelEvent::Reasoning(delta)) => scope.emit(AgentEvent::Thought(delta)).await,
                Some(ModelEvent::Progress) => scope.heartbeat(),
                Some(ModelEvent::Retrying(why)) => scope.emit(AgentEvent::Notice(why)).await,
                Some(ModelEvent::Done(reply)) => return Ok(reply),
                Some(ModelEvent::Failed(error)) => {
                    blame = error.blame;
                    break Outcome::Failed(error.message);
                }
                None => break Outcome::Failed("the model's reply ended early".to_owned()),
            }
        };
        Err(Unfinished {
            outcome,
            text,
            blame,
        })
    }
}

#[async_trait]
impl Agent for ModelAgent {
    async fn prompt(&mut self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
        let mut history = match History::load(cx).await {
            Ok(history) => history,
            Err(error) => return Outcome::Failed(error.to_string()),
        };
        let parts = prompt.into_iter().map(prompt::to_part).collect();
        // A later prompt of the same turn brings the results of background tasks.
        if cx.steps.load(Ordering::Relaxed) == 0 {
            history.begin_turn();
        }
        history.push(Message::User { parts });
        let system = instructions::system_prompt(self.config.system_prompt.as_deref(), cx).await;
        let toolbox = Toolbox::new(
            &self.config.tools,
            mcp_calls::tools(&self.config, cx).await,
            cx,
        );

        let mut was_cut_off = false;
        while let Some(step) = cx.next_step() {
            let request = Request {
                system: &system,
                messages: history.messages(),
                tools: toolbox.specs(),
            };
            let Reply { parts, finish, .. } = match self.call_model(request, cx).await {
                Ok(reply) => reply,
                Err(Unfinished {
                    outcome: Outcome::Failed(reason),
                    text,
                    blame: Blame::Content | Blame::Length,
                }) if text.is_empty() => {
                    history.withdraw_rejected();
                    return Outcome::Failed(format!("{reason}; {LEFT_OUT}"));
                }
                Err(Unfinished { outcome, text, .. }) => {
                    // The user has seen this text, and may well say "go on".
                    if !text.is_empty() {
                        let parts = vec![AssistantPart::Text { text }];
                        history.push(Message::Assistant { parts });
                    }
                    return outcome;
                }
            };
            let calls = tool_requests(&parts);
            let is_blank = calls.is_empty() && !parts.iter().any(has_words);
            history.push(Message::Assistant { parts });

            match finish {
                Finish::Refusal => {
                    history.withdraw_turn();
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
                history.push(Message::ToolResult(result));
            }
        }
        Outcome::MaxSteps
    }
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
