//! An external agent that does one task in a process of its own.

use std::collections::HashMap;
use std::sync::Arc;

use acp_schema::{ContentBlock, SessionId};
use async_trait::async_trait;
use event_converter::Outcome;
use futures::FutureExt;
use futures::future::OptionFuture;
use parking_lot::Mutex;

use super::consent::{Consents, get_consent};
use super::conversation::{Conversation, ResumePoint};
use super::turn::{self, Role};
use crate::acp_client::error::AgentError;
use crate::acp_client::peer::Exit;
use crate::acp_client::process::LaunchSpec;
use crate::agents::changes::IN_A_COPY;
use crate::agents::{Agent, Context};
use crate::config::ExternalAgentConfig;
use crate::hosts::Remote;
use crate::tools::task;

/// What one root session knows of its external subagents.
#[derive(Default)]
pub(crate) struct SubagentRegistry {
    consents: Consents,
    /// By child, a process that may still be saving the session that a follow-up needs.
    exits: Mutex<HashMap<SessionId, Exit>>,
}

pub(crate) struct ExternalSubagent {
    agent: ExternalAgentConfig,
    /// Whether it runs on its copy's host.
    is_far: bool,
    registry: Arc<SubagentRegistry>,
    /// Opened by the first prompt.
    conversation: tokio::sync::Mutex<Option<Conversation>>,
}

#[async_trait]
impl Agent for ExternalSubagent {
    async fn prompt(&self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
        let result = self.work(prompt, cx).await;
        result.unwrap_or_else(|failure| {
            task::failure_with_details(&failure.summary, &failure.details)
        })
    }

    /// Waits until the process has exited, and so writes no more.
    async fn close(&self) {
        let conversation = self.conversation.lock().await.take();
        let exit = conversation.map(|it| it.program.peer.exit.clone());
        OptionFuture::from(exit).await;
    }
}

impl ExternalSubagent {
    pub(crate) fn new(
        agent: &ExternalAgentConfig,
        is_far: bool,
        registry: Arc<SubagentRegistry>,
    ) -> Self {
        Self {
            agent: agent.clone(),
            is_far,
            registry,
            conversation: tokio::sync::Mutex::default(),
        }
    }

    async fn work(
        &self,
        mut prompt: Vec<ContentBlock>,
        cx: &Context,
    ) -> Result<Outcome, AgentError> {
        let mut slot = self.conversation.lock().await;
        if slot.is_none() && cx.copy.is_some() {
            let cwd = cx.workspace.cwd().display();
            prompt.push(format!("[Your working directory is {cwd}. {IN_A_COPY}]").into());
        }
        let remote = cx.remote.as_ref().filter(|_| self.is_far);
        let ready = cx.scope.stop().run_until_cancelled(async {
            if let Some(remote) = remote.filter(|_| slot.is_some()) {
                // A check or a merge has changed the copy since its last prompt.
                let _waiting = cx.scope.waiting();
                remote
                    .push()
                    .await
                    .map_err(|it| AgentError::new(format!("{it}.")))?;
            }
            match &mut *slot {
                Some(conversation) => Ok(conversation),
                none => Ok(none.insert(open(&self.agent, remote, &self.registry, cx).await?)),
            }
        });
        let Some(conversation) = ready.await.transpose()? else {
            return Ok(Outcome::Cancelled);
        };
        let (scope, topic) = (&cx.scope, ResumePoint::topic(&cx.agent));
        scope.remember_only(&topic, &conversation.resume_point(scope.id()));
        let result = turn::run(conversation, prompt, Role::Subagent, cx).await;
        scope.remember_only(&topic, &conversation.resume_point(scope.id()));
        conversation.program.blame_host(result).await
    }
}

async fn open(
    agent: &ExternalAgentConfig,
    remote: Option<&Arc<Remote>>,
    registry: &SubagentRegistry,
    cx: &Context,
) -> Result<Conversation, AgentError> {
    let scope = &cx.scope;
    let mut launch = LaunchSpec::new(
        &cx.agent,
        agent,
        &cx.workspace,
        scope.limits(),
        scope.depth(),
    );
    launch.remote = remote.cloned();
    get_consent(&registry.consents, &launch, cx)
        .await
        .map_err(AgentError::new)?;
    // Each step has a deadline of its own.
    let _waiting = scope.waiting();
    let resume_points = scope
        .recall::<ResumePoint>(&ResumePoint::topic(&cx.agent))
        .await;
    let resume_point = resume_points
        .map_err(|error| AgentError::new(error.to_string()))?
        .pop();
    let exits = &registry.exits;
    let earlier = exits.lock().remove(scope.id());
    if let Some(exit) = earlier {
        exit.await;
    }

    let program = launch.start(None).await?;
    scope.heartbeat();
    exits
        .lock()
        .retain(|_, exit| exit.clone().now_or_never().is_none());
    exits
        .lock()
        .insert(scope.id().clone(), program.peer.exit.clone());
    let mut conversation = match resume_point {
        None => Conversation::new(program, &[]).await?,
        Some(resume_point) => {
            let resumed = Conversation::resume(program, &resume_point, scope.id(), &[]).await;
            resumed.map_err(|mut failure| {
                if failure.is_rejection && !failure.needs_login {
                    failure.summary +=
                        " Leave out `session_id`, and put what it needs in the prompt.";
                }
                failure
            })?
        }
    };
    let edits_must_ask = cx.copy.is_none() && cx.services.permissions.asks_before_edits();
    super::own_mode::set(&mut conversation, edits_must_ask).await?;
    Ok(conversation)
}
