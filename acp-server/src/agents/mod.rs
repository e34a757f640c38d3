//! The agents of the pool, behind one trait.

mod asking;
pub(crate) mod budget;
pub(crate) mod changes;
pub(crate) mod delegation;
pub(crate) mod external;
pub(crate) mod factory;
pub(crate) mod labels;
mod messages;
mod model_agent;
pub(crate) mod pool;
mod row;
pub(crate) mod skills;
pub(crate) mod slash_command;
mod tool_call;
pub(crate) mod usage;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use acp_schema::{
    AvailableCommand, ContentBlock, PermissionOption, PermissionOptionId, SessionConfigOption,
    SessionConfigOptionValue, ToolCallId,
};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use session_manager::{Scope, Store, StoreError};
use tokio::sync::OnceCell;

pub(crate) use self::asking::IN_PROJECT;
use self::pool::Pool;
use crate::acp_client::AgentError;
use crate::changes::{EditLog, WorkingCopy};
use crate::config::{AgentConfig, Skills, UserFolders};
use crate::editor::User;
use crate::hosts::{Hosts, Remote};
use crate::permissions::Permissions;
use crate::permissions::sandbox::Sandbox;
use crate::tools::SessionCommands;
use crate::workspace::Workspace;

/// One conversation with one agent of the pool.
///
/// Only `prompt` is required. Most other methods are optional abilities of a lead.
#[async_trait]
pub(crate) trait Agent: Send + Sync {
    /// Answers a prompt, as events on `cx.scope`. Returns at once when that scope is stopped.
    async fn prompt(&self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome;

    /// Gets ready before the first prompt, so that [`Self::controls`] is complete.
    async fn open(&self) -> Result<(), AgentError> {
        Ok(())
    }

    /// Starts the conversation of `own` with that of `parent`, unless it has begun already.
    async fn inherit(&self, _parent: &Scope, _own: &Scope) -> Result<(), StoreError> {
        Ok(())
    }

    /// Releases what the agent holds, after any running turn or task has ended.
    async fn close(&self) {}

    fn controls(&self) -> Controls {
        Controls::default()
    }

    /// Yields whenever [`Self::controls`] may have changed.
    fn control_changes(&self) -> BoxStream<'static, ()> {
        stream::empty().boxed()
    }

    /// Sets one of the agent's own options. `None` if `id` cannot be one of them.
    async fn set_option(
        &self,
        _id: &str,
        _value: SessionConfigOptionValue,
    ) -> Option<Result<(), String>> {
        None
    }

    /// Whether the last start or prompt failed because the user is not logged in.
    fn needs_login(&self) -> bool {
        false
    }

    /// Whether the agent keeps its conversation to itself, so that another lead cannot continue it.
    fn has_private_history(&self) -> bool {
        false
    }
}

/// The pickers and slash commands that a lead adds to its session's.
#[derive(Default)]
pub(crate) struct Controls {
    pub(crate) options: Vec<SessionConfigOption>,
    pub(crate) commands: Vec<AvailableCommand>,
}

/// Lets `delegation` start any kind of agent without importing the kinds, which import it.
pub(crate) trait SubagentFactory: Send + Sync {
    fn subagent(&self, config: &AgentConfig) -> Box<dyn Agent>;
}

/// What an agent works with during one turn or task. Clones share it.
#[derive(Clone)]
pub(crate) struct Context {
    /// The agent's name in the pool.
    pub(crate) agent: Arc<str>,
    pub(crate) scope: Scope,
    pub(crate) services: Arc<SessionServices>,
    /// The session's, or the agent's copy of it.
    pub(crate) workspace: Workspace,
    /// In microseconds since the Unix epoch. It tells one turn from another.
    pub(crate) turn_began: u64,
    /// The copy that the agent works in: its own, or an ancestor's.
    copy: Option<Arc<WorkingCopy>>,
    /// That copy's folder on a host, where the agent's commands then run.
    remote: Option<Arc<Remote>>,
    sandbox: Arc<Sandbox>,
    /// What the agent has edited in the workspace itself.
    edits: Arc<parking_lot::Mutex<EditLog>>,
    jobs: Arc<delegation::Jobs>,
    steps: Arc<AtomicU32>,
    /// What the parent must know besides the agent's answer, however the task ends.
    caveat: Arc<OnceLock<String>>,
}

/// What a root session shares with all its descendants.
pub(crate) struct SessionServices {
    pub(crate) pool: Pool,
    pub(crate) factory: Box<dyn SubagentFactory>,
    pub(crate) workspace: Workspace,
    pub(crate) permissions: Arc<Permissions>,
    /// The lead's, which lasts from turn to turn.
    pub(crate) sandbox: Arc<Sandbox>,
    pub(crate) user: Arc<dyn User>,
    pub(crate) mcp: crate::mcp::Servers,
    pub(crate) changes: changes::ChangeServices,
    pub(crate) hosts: Hosts,
    pub(crate) budget: budget::Budget,
    pub(crate) commands: Arc<SessionCommands>,
    pub(crate) store: Store,
    pub(crate) user_folders: UserFolders,
    /// Filled by [`Self::skills`].
    pub(crate) found_skills: OnceCell<Skills>,
}

impl Context {
    pub(crate) fn new(agent: &str, scope: Scope, services: Arc<SessionServices>) -> Self {
        Self {
            agent: agent.into(),
            scope,
            workspace: services.workspace.clone(),
            sandbox: Arc::clone(&services.sandbox),
            services,
            turn_began: crate::changes::now(),
            copy: None,
            remote: None,
            edits: Arc::default(),
            jobs: Arc::default(),
            steps: Arc::default(),
            caveat: Arc::default(),
        }
    }

    /// The context of a child, which works where this agent does.
    fn for_child(&self, agent: &str, scope: Scope) -> Self {
        Self {
            workspace: self.workspace.clone(),
            turn_began: self.turn_began,
            copy: self.copy.clone(),
            remote: self.remote.clone(),
            sandbox: Arc::new(self.sandbox.beside()),
            ..Self::new(agent, scope, Arc::clone(&self.services))
        }
    }

    /// Emits an event that may hold the text of a file or a command, with any API key hidden.
    pub(crate) async fn emit(&self, event: AgentEvent) {
        let event = self.services.workspace.keys().hide_in(event);
        self.scope.emit(event).await;
    }

    /// Tells the user what the permissions have to say, each thing once in a session.
    async fn show_warnings(&self) {
        for warning in self.services.permissions.take_warnings() {
            self.scope.emit(AgentEvent::Notice(warning)).await;
        }
    }

    /// Counts a model call, and says how many came before. `None` once `max_steps` are used.
    fn next_step(&self) -> Option<u32> {
        let before = self.steps.fetch_add(1, Ordering::Relaxed);
        (before < self.scope.limits().max_steps).then_some(before)
    }

    /// Lets the user choose among `options` for an open call. `None` if the work is stopped first.
    ///
    /// If `settled` ends first, the request is withdrawn, and the error is the output of `settled`.
    pub(crate) async fn ask<T>(
        &self,
        call: &ToolCallId,
        options: Vec<PermissionOption>,
        settled: impl Future<Output = T>,
    ) -> Result<Option<PermissionOptionId>, T> {
        let scope = &self.scope;
        let _waiting = scope.waiting();
        self.show_warnings().await;
        scope.emit(AgentEvent::PermissionAsked(call.clone())).await;
        // An answer that has arrived counts, so that no rejection is overruled.
        let choice = tokio::select! {
            biased;
            () = scope.stop().cancelled() => Ok(None),
            choice = self.services.user.choose(scope.id(), call, options) => Ok(choice),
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
