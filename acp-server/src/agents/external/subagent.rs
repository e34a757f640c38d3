//! An external agent that does one task in a process of its own.

use std::collections::HashMap;
use std::sync::Arc;

use acp_schema::{
    ContentBlock, PermissionOption, PermissionOptionKind, SessionId, ToolCall, ToolCallId,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use async_trait::async_trait;
use event_converter::Outcome;
use futures::FutureExt;
use parking_lot::Mutex;

use super::asking::ask_until_decided;
use super::conversation::{Conversation, ResumePoint};
use super::turn::{self, Role};
use crate::acp_client::error::AgentError;
use crate::acp_client::peer::Exit;
use crate::acp_client::program::Launch;
use crate::agents::{Agent, Context};
use crate::config::{AcpPermission, ExternalAgentConfig};
use crate::permissions::PermissionMode;
use crate::tools::task;

/// What one root session knows of its external subagents.
#[derive(Debug, Default)]
pub(crate) struct Roster {
    /// By agent, whether the user has let it start. The lock makes parallel starts ask once.
    consents: Mutex<HashMap<String, Arc<tokio::sync::Mutex<bool>>>>,
    /// By child, a process that may still be saving the session that a follow-up needs.
    exits: Mutex<HashMap<SessionId, Exit>>,
}

pub(crate) struct Subagent {
    agent: ExternalAgentConfig,
    conversation: Option<Conversation>,
}

#[async_trait]
impl Agent for Subagent {
    async fn prompt(&mut self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
        let result = self.work(prompt, cx).await;
        result.unwrap_or_else(|failure| task::failed(&failure.summary, &failure.details))
    }
}

impl Subagent {
    pub(crate) fn new(agent: &ExternalAgentConfig) -> Self {
        Self {
            agent: agent.clone(),
            conversation: None,
        }
    }

    async fn work(
        &mut self,
        prompt: Vec<ContentBlock>,
        cx: &Context,
    ) -> Result<Outcome, AgentError> {
        let conversation = match self.conversation.take() {
            Some(conversation) => conversation,
            None => match cx
                .scope
                .stop()
                .run_until_cancelled(open(&self.agent, cx))
                .await
            {
                Some(opened) => opened?,
                None => return Ok(Outcome::Cancelled),
            },
        };
        let conversation = self.conversation.insert(conversation);
        let (scope, topic) = (&cx.scope, ResumePoint::topic(&cx.agent));
        scope.remember_only(&topic, &conversation.bookmark(scope.id()));
        let result = turn::run(conversation, prompt, Role::Subagent, cx).await;
        scope.remember_only(&topic, &conversation.bookmark(scope.id()));
        result
    }
}

async fn open(agent: &ExternalAgentConfig, cx: &Context) -> Result<Conversation, AgentError> {
    let Context {
        scope, services, ..
    } = cx;
    let launch = Launch::new(
        &cx.agent,
        agent,
        &services.workspace,
        scope.limits(),
        scope.depth(),
    );
    get_consent(&launch, cx).await.map_err(AgentError::new)?;
    // Each step has a deadline of its own.
    let _waiting = scope.waiting();
    let bookmarks = scope
        .recall::<ResumePoint>(&ResumePoint::topic(&cx.agent))
        .await;
    let bookmark = bookmarks
        .map_err(|error| AgentError::new(error.to_string()))?
        .pop();
    let exits = &services.pool.roster.exits;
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
    let Some(bookmark) = bookmark else {
        return Conversation::new(program, &[]).await;
    };
    let resumed = Conversation::resume(program, &bookmark, scope.id(), &[]).await;
    resumed.map_err(|mut failure| {
        if failure.is_refusal && !failure.needs_login {
            failure.summary += " Leave out `session_id`, and put what it needs in the prompt.";
        }
        failure
    })
}

/// Nothing holds such a program back once it runs, so starting it is what needs leave.
async fn get_consent(launch: &Launch, cx: &Context) -> Result<(), String> {
    let name = &launch.name;
    let mode = || match cx.services.permissions.mode() {
        PermissionMode::ReadOnly => Err(format!(
            "the session is read-only, and `{name}` is another program that could change things, so it was not started."
        )),
        mode => Ok(mode),
    };
    let consents = &cx.services.pool.roster.consents;
    let consent = Arc::clone(consents.lock().entry(name.clone()).or_default());
    let _waiting = cx.scope.waiting();
    let mut consent = consent.lock().await;
    if mode()? == PermissionMode::AllowAll || launch.agent.permission == AcpPermission::Allow {
        return Ok(());
    }
    let is_allowed = *consent || ask_to_start(launch, cx).await;
    // What `allow-all` has answered holds only as long as that mode.
    *consent = mode()? != PermissionMode::AllowAll && is_allowed;
    if !is_allowed {
        return Err(format!(
            "the user did not let `{name}` start. Do not try to get the same effect another way."
        ));
    }
    Ok(())
}

async fn ask_to_start(launch: &Launch, cx: &Context) -> bool {
    let id = ToolCallId::new("start");
    let warning = format!(
        "`{}` is another program, and is not sandboxed: it can edit files and run commands without asking.",
        launch.command_line(&[])
    );
    let row = ToolCall::new(id.clone(), format!("Start {}", launch.name));
    let row = row.kind(ToolKind::Other).content(vec![warning.into()]);
    cx.scope.emit(row.into()).await;
    let options = [
        PermissionOption::new(
            "allow",
            "Allow in this session",
            PermissionOptionKind::AllowOnce,
        ),
        PermissionOption::new("reject", "Reject", PermissionOptionKind::RejectOnce),
    ];
    let verdict = || async {
        match cx.services.permissions.mode() {
            PermissionMode::AllowAll => Some(true),
            PermissionMode::ReadOnly => Some(false),
            PermissionMode::Ask | PermissionMode::AcceptEdits => None,
        }
    };
    let is_allowed = ask_until_decided(cx, &id, &options, verdict).await == Some("allow".into());
    let end = ToolCallUpdateFields::new().status(match is_allowed {
        true => ToolCallStatus::Completed,
        false => ToolCallStatus::Failed,
    });
    cx.scope.emit(ToolCallUpdate::new(id, end).into()).await;
    is_allowed
}
