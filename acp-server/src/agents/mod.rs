//! The agents of the pool, behind one trait.

pub(crate) mod delegation;
pub(crate) mod direct;
pub(crate) mod external;
mod model_agent;
mod pool;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use acp_schema::{ContentBlock, PermissionOption, PermissionOptionId, ToolCallId};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use session_manager::Scope;

pub(crate) use self::pool::Pool;
use crate::editor::User;
use crate::tools::Permissions;
use crate::workspace::Workspace;

/// One conversation with one agent of the pool.
#[async_trait]
pub(crate) trait Agent: Send {
    /// Answers a prompt, as events on `cx.scope`. Returns at once when that scope is stopped.
    async fn prompt(&mut self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome;
}

/// Runs a turn or a task. It stays open until the agent has had the result of each task of its own.
pub(crate) async fn run(agent: &mut dyn Agent, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
    let mut outcome = agent.prompt(prompt, cx).await;
    while outcome == Outcome::Completed
        && let Some(results) = delegation::owed_results(cx).await
        && !cx.scope.stop().is_cancelled()
    {
        outcome = agent.prompt(vec![results.into()], cx).await;
    }
    outcome
}

/// What an agent works with during one turn or task. Clones share it.
#[derive(Clone)]
pub(crate) struct Context {
    /// The agent's name in the pool.
    pub(crate) agent: Arc<str>,
    pub(crate) scope: Scope,
    pub(crate) services: Arc<SessionServices>,
    jobs: Arc<delegation::Jobs>,
    steps: Arc<AtomicU32>,
    /// What the parent must know besides the agent's own words, however the task ends.
    caveat: Arc<OnceLock<String>>,
}

/// What a root session shares with all its descendants.
pub(crate) struct SessionServices {
    pub(crate) pool: Pool,
    pub(crate) workspace: Workspace,
    pub(crate) permissions: Permissions,
    pub(crate) user: Arc<dyn User>,
    pub(crate) mcp: crate::mcp::Servers,
}

impl Context {
    pub(crate) fn new(agent: &str, scope: Scope, services: Arc<SessionServices>) -> Self {
        Self {
            agent: agent.into(),
            scope,
            services,
            jobs: Arc::default(),
            steps: Arc::default(),
            caveat: Arc::default(),
        }
    }

    /// Counts a model call, and says how many came before. `None` once `max_steps` are used.
    fn next_step(&self) -> Option<u32> {
        let before = self.steps.fetch_add(1, Ordering::Relaxed);
        (before < self.scope.limits().max_steps).then_some(before)
    }

    /// Lets the user choose among `options` for an open call. `None` if the work is stopped first.
    ///
    /// If `settled` ends first, the question is withdrawn, and the error is what that gave.
    pub(crate) async fn ask<T>(
        &self,
        call: &ToolCallId,
        options: Vec<PermissionOption>,
        settled: impl Future<Output = T>,
    ) -> Result<Option<PermissionOptionId>, T> {
        let Self {
            scope, services, ..
        } = self;
        let _waiting = scope.waiting();
        scope.emit(AgentEvent::PermissionAsked(call.clone())).await;
        // An answer that has arrived counts, so that no rejection is overruled.
        let choice = tokio::select! {
            biased;
            () = scope.stop().cancelled() => Ok(None),
            choice = services.user.choose(scope.id(), call, options) => Ok(choice),
            settled = settled => Err(settled),
        };
        scope
            .emit(AgentEvent::PermissionAnswered(call.clone()))
            .await;
        // An answer that races a cancel permits nothing.
        if scope.stop().is_cancelled() {
            return Ok(None);
        }
        choice
    }
}
