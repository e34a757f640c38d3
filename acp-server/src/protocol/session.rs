//! One open root session: its lead agent, its tree and its display.

use std::sync::Arc;

use acp_schema::{
    ContentBlock, PromptResponse, SessionId, SessionMode, SessionModeId, SessionModeState,
    StopReason,
};
use agent_client_protocol::RequestCancellation;
use event_converter::Outcome;
use session_manager::{Scope, SessionTree, new_session_id};
use tokio::sync::Mutex;

use super::editor::{EditorUser, Link};
use super::error::Refusal;
use super::presenter::Presenter;
use crate::agents::{Agent, Context, Pool, Setting};
use crate::config::{Config, ConfigError};
use crate::tools::{PermissionMode, Permissions, Workspace};

pub(super) struct Session {
    tree: SessionTree,
    presenter: Arc<Presenter>,
    setting: Arc<Setting>,
    /// The error is why there is none, which each prompt reports.
    lead: Mutex<Result<Box<dyn Agent>, String>>,
}

impl Session {
    pub(super) fn new(
        config: &Result<Config, ConfigError>,
        workspace: Workspace,
        link: Link,
    ) -> Self {
        let id = new_session_id();
        let usable = config.as_ref().ok();
        let mode = usable.map(|config| config.display_mode).unwrap_or_default();
        let limits = usable.map(|config| config.limits).unwrap_or_default();
        let presenter = Presenter::start(id.clone(), mode, link.clone());
        let setting = Setting {
            pool: Pool::new(
                usable
                    .map(|config| config.agents.clone())
                    .unwrap_or_default(),
            ),
            workspace,
            permissions: Permissions::new(PermissionMode::default()),
            user: Arc::new(EditorUser::new(link, Arc::clone(&presenter))),
        };
        let lead = match config {
            Ok(config) => Pool::start(&config.lead),
            Err(error) => Err(error.to_string()),
        };
        Self {
            tree: SessionTree::new(id, limits, presenter.clone()),
            presenter,
            setting: Arc::new(setting),
            lead: Mutex::new(lead),
        }
    }

    pub(super) fn id(&self) -> &SessionId {
        self.tree.id()
    }

    pub(super) fn has_child(&self, id: &SessionId) -> bool {
        self.tree.child_state(id).is_some()
    }

    /// Stops the turn or one child. Returns whether `id` is this session's or a descendant's.
    pub(super) fn cancel(&self, id: &SessionId) -> bool {
        self.tree.cancel(id)
    }

    pub(super) fn modes(&self) -> SessionModeState {
        let available = PermissionMode::ALL
            .iter()
            .map(|mode| SessionMode::new(mode.id(), mode.label()).description(mode.description()));
        SessionModeState::new(self.setting.permissions.mode().id(), available.collect())
    }

    pub(super) fn set_mode(&self, id: &SessionModeId) -> Result<(), Refusal> {
        let mode = id.0.parse::<PermissionMode>();
        let mode = mode.map_err(|error| Refusal::InvalidParams(error.to_string()))?;
        self.setting.permissions.set_mode(mode);
        Ok(())
    }

    /// Begins a turn at once, so that a cancel right behind the prompt finds it.
    pub(super) fn prompt(
        self: Arc<Self>,
        prompt: Vec<ContentBlock>,
        cancellation: RequestCancellation,
    ) -> Result<impl Future<Output = Result<PromptResponse, Refusal>>, Refusal> {
        check_prompt(&prompt)?;
        let mut turn = self.tree.begin_turn(prompt.clone())?;
        Ok(async move {
            let stop = turn.stop().clone();
            let mut run = std::pin::pin!(turn.run(|scope| self.lead(prompt, scope)));
            let report = tokio::select! {
                report = &mut run => report,
                () = cancellation.cancelled() => {
                    stop.cancel();
                    run.await
                }
            };
            stop_reason(report.outcome).map(PromptResponse::new)
        })
    }

    async fn lead(&self, prompt: Vec<ContentBlock>, scope: Scope) -> Outcome {
        let setting = Arc::clone(&self.setting);
        match &mut *self.lead.lock().await {
            Ok(agent) => agent.prompt(prompt, &Context { scope, setting }).await,
            Err(reason) => Outcome::Failed(reason.clone()),
        }
    }

    /// Stops all work at once. The result ends when that work has.
    pub(super) fn close(self: Arc<Self>) -> impl Future<Output = ()> {
        let ended = self.tree.close();
        async move {
            ended.await;
            self.presenter.cleanup();
        }
    }
}

fn check_prompt(prompt: &[ContentBlock]) -> Result<(), Refusal> {
    let is_blank =
        |block: &_| matches!(block, ContentBlock::Text(text) if text.text.trim().is_empty());
    let problem = if prompt.iter().all(is_blank) {
        "the prompt is empty; write what the agent should do"
    } else if prompt
        .iter()
        .any(|block| matches!(block, ContentBlock::Audio(_)))
    {
        "audio is not supported; send text, images or files"
    } else {
        return Ok(());
    };
    Err(Refusal::InvalidParams(problem.to_owned()))
}

fn stop_reason(outcome: Outcome) -> Result<StopReason, Refusal> {
    match outcome {
        Outcome::Completed => Ok(StopReason::EndTurn),
        Outcome::MaxTokens => Ok(StopReason::MaxTokens),
        Outcome::MaxSteps => Ok(StopReason::MaxTurnRequests),
        Outcome::Refusal => Ok(StopReason::Refusal),
        Outcome::Cancelled => Ok(StopReason::Cancelled),
        Outcome::Failed(reason) => Err(Refusal::Failed(reason)),
        other => Err(Refusal::Failed(other.to_string())),
    }
}
