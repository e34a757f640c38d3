//! One child's task, from its copy through its tries and its check to its landing.

use std::sync::Arc;

use crate::agents::asking::ask_for_session;
use crate::permissions::{Action, Actor, Decision, Offer};
use acp_schema::ToolCall;
use acp_schema::{ContentBlock, SessionId};
use event_converter::{Outcome, SERVER_CALL_PREFIX};
use futures::future::BoxFuture;
use session_manager::Scope;

use super::run;
use super::terms::Terms;
use crate::agents::changes::{ChangeTask, Judgement, Race, TaskTerms};
use crate::agents::{Agent, Context};
use crate::changes::Result;
use crate::config::{AgentConfig, AgentKind};

/// What a child does about its own paused children, before its prompt. The result is added to that.
pub(super) type Opening =
    Arc<dyn Fn(&Context) -> BoxFuture<'_, Option<ContentBlock>> + Send + Sync>;

pub(super) struct Assignment {
    pub(super) agent: Arc<AgentConfig>,
    pub(super) prompt: Vec<ContentBlock>,
    pub(super) opening: Option<Opening>,
    pub(super) terms: Terms,
    /// The child's handle, if it has had a task before.
    pub(super) follows: Option<SessionId>,
    /// Whether it takes up its last task. Only then does it stay in that task's race.
    pub(super) is_resumed: bool,
    pub(super) race: Option<Arc<Race>>,
}

impl Assignment {
    pub(super) async fn carry_out(self, parent: &Scope, mut cx: Context) -> Outcome {
        let stop = cx.scope.stop().clone();
        let begun = stop.run_until_cancelled(self.begin(parent, &mut cx)).await;
        let (mut task, agent) = match begun {
            Some(Ok(begun)) => begun,
            Some(Err(error)) => return Outcome::Failed(format!("it was not started: {error}")),
            None => return Outcome::Cancelled,
        };
        let mut prompt: Vec<_> = self
            .prompt
            .into_iter()
            .map(|it| redirect(it, &cx))
            .collect();
        if let Some(opening) = self.opening {
            prompt.extend(opening(&cx).await);
        }
        prompt.extend(task.briefing().map(Into::into));
        let commands = &cx.services.commands;
        let _stops_commands = commands.guard(cx.scope.id());
        let outcome = loop {
            let outcome = run(&*agent, prompt, &cx).await;
            // A check must not pass thanks to a server that ends with the task, or fail on its port.
            commands.stop_all(Some(cx.scope.id())).await;
            if outcome != Outcome::Completed || stop.is_cancelled() {
                break outcome;
            }
            if let Err(error) = cx.pull_last_changes().await {
                break Outcome::Failed(format!("its changes did not all come back: {error}"));
            }
            // After a stop, they may still be on their way.
            if stop.is_cancelled() {
                break outcome;
            }
            match task.judge(&cx).await {
                Judgement::Done => break outcome,
                Judgement::TryAgain(next) => prompt = Vec::from_iter(next.map(Into::into)),
            }
        };
        // A stopped agent is dropped after two seconds, and its work must be saved all the same.
        let ending = tokio::spawn(async move {
            let _waiting = cx.scope.waiting();
            if task.is_isolated() {
                cx.jobs.stop_all().await;
                agent.close().await;
            }
            task.end(&cx).await;
        });
        drop(ending.await);
        outcome
    }

    async fn begin(
        &self,
        parent: &Scope,
        cx: &mut Context,
    ) -> Result<(ChangeTask, Arc<dyn Agent>)> {
        cx.release_host();
        check_rules(&self.agent.name, cx).await?;
        let mut terms = self.terms.clone();
        if let Some(handle) = &self.follows {
            terms = terms.after(Terms::so_far(handle, parent).await?);
        }
        let is_isolated = terms.is_isolated || self.agent.is_isolated;
        if is_isolated && matches!(&self.agent.kind, AgentKind::External(it) if it.cwd.is_some()) {
            let name = &self.agent.name;
            return Err(format!(
                "`{name}` has a `cwd` of its own, so it cannot work in a copy; remove its `cwd`"
            )
            .into());
        }
        let model = terms
            .model
            .map(|name| cx.services.pool.find_model(&name).cloned());
        let on_model = model
            .transpose()?
            .map(|(_, model)| self.agent.on_model(model));
        let agent = (cx.services.factory).subagent(on_model.as_ref().unwrap_or(&self.agent));
        if terms.inherits_context {
            agent.inherit(parent, &cx.scope).await?;
        }
        let earlier_race = terms.race.filter(|_| self.is_resumed);
        let earlier_race = earlier_race.map(|id| cx.services.changes.race(Some(id)));
        let terms = TaskTerms {
            is_isolated,
            check: terms.check,
            race: self.race.clone().or(earlier_race),
            is_follow_up: self.follows.is_some(),
        };
        Ok((ChangeTask::begin(terms, cx).await?, agent.into()))
    }
}

/// Applies the `Agent` rules.
async fn check_rules(name: &str, cx: &Context) -> Result<(), String> {
    let (permissions, action) = (&cx.services.permissions, Action::Delegate(name));
    let decide = || permissions.decide(Actor::ModelAgent, action);
    if decide() == Decision::Ask {
        let row = ToolCall::new(
            format!("{SERVER_CALL_PREFIX}delegate"),
            format!("Give {name} this task"),
        );
        let id = row.tool_call_id.clone();
        cx.scope.emit(row.into()).await;
        if !ask_for_session(id, Offer::default(), decide, cx).await {
            return Err("the user rejected it".to_owned());
        }
    }
    permissions.denial(action).map_or(Ok(()), Err)
}

/// Makes the workspace's paths in a part of the prompt mean the agent's copy.
fn redirect(mut block: ContentBlock, cx: &Context) -> ContentBlock {
    match &mut block {
        ContentBlock::Text(block) => block.text = cx.workspace.redirect_text(&block.text),
        ContentBlock::ResourceLink(link) => link.uri = cx.workspace.redirect_text(&link.uri),
        _ => {}
    }
    block
}
