//! One open root session: its tree, its display and its turns.

use std::sync::Arc;

use acp_schema::{ContentBlock, PromptResponse, SessionId, StopReason};
use agent_client_protocol::RequestCancellation;
use event_converter::Outcome;
use parking_lot::Mutex;
use session_manager::{SessionTree, Store, StoreError};

use super::editor::{EditorUser, Link};
use super::error::Refusal;
use super::lead::Lead;
use super::presenter::Presenter;
use super::reply::Response;
use super::sessions::Place;
use crate::agents::{Pool, SessionServices};
use crate::config::AgentConfig;
use crate::mcp::Servers;
use crate::permissions::PermissionMode;
use crate::tools::Permissions;

pub(super) struct Session {
    pub(super) tree: SessionTree,
    pub(super) presenter: Arc<Presenter>,
    pub(super) services: Arc<SessionServices>,
    pub(super) lead: Lead,
    pub(super) link: Link,
    /// Whether the editor has yet to be sent the slash commands.
    pub(super) owes_commands: Mutex<bool>,
    /// Whether it was loaded and has had no prompt since.
    pub(super) is_just_loaded: Mutex<bool>,
    store: Store,
}

impl Session {
    pub(super) fn new(id: SessionId, store: Store, lead: Lead, place: Place) -> Self {
        let Place {
            workspace,
            mcp_servers,
            link,
        } = place;
        let config = lead.config();
        let mode = config.map(|config| config.display_mode).unwrap_or_default();
        let limits = config.map(|config| config.limits).unwrap_or_default();
        let presenter = Presenter::start(id.clone(), mode, link.clone());
        let services = SessionServices {
            pool: config.map(Pool::new).unwrap_or_default(),
            mcp: Servers::new(config, mcp_servers, workspace.clone()),
            workspace,
            permissions: Permissions::new(PermissionMode::default()),
            user: Arc::new(EditorUser::new(link.clone(), Arc::clone(&presenter))),
        };
        // An external lead starts the editor's servers itself, and may never run a model agent.
        if let Some(agent) = lead
            .agent()
            .as_deref()
            .and_then(AgentConfig::as_model_agent)
        {
            services.mcp.warm_up(agent);
        }
        Self {
            tree: SessionTree::new(store.clone(), id, limits, presenter.clone()),
            presenter,
            services: Arc::new(services),
            lead,
            link,
            owes_commands: Mutex::new(false),
            is_just_loaded: Mutex::new(false),
            store,
        }
    }

    pub(super) async fn save_setup(&self) -> Result<(), StoreError> {
        let setup = self.lead.setup(&self.services.workspace);
        self.store.set_up(self.tree.id(), setup).await
    }

    /// Begins a turn at once, so that a cancel right behind the prompt finds it.
    pub(super) fn prompt(
        self: Arc<Self>,
        prompt: Vec<ContentBlock>,
        cancellation: RequestCancellation,
    ) -> Result<impl Future<Output = Result<Response, Refusal>>, Refusal> {
        check_prompt(&prompt)?;
        let mut turn = self.tree.begin_turn(prompt.clone())?;
        self.send_owed_commands();
        self.repeat_commands();
        *self.is_just_loaded.lock() = false;
        Ok(async move {
            self.presenter.settled().await;
            let stop = turn.stop().clone();
            let report = {
                let services = Arc::clone(&self.services);
                let mut run = std::pin::pin!(turn.run(|it| self.lead.run(prompt, it, services)));
                tokio::select! {
                    report = &mut run => report,
                    () = cancellation.cancelled() => {
                        stop.cancel();
                        run.await
                    }
                }
            };
            self.presenter.settled().await;
            let usage = self.presenter.read(|shown| shown.usage().tokens());
            let reason = stop_reason(report?.outcome).map_err(|it| self.lead.explain(it))?;
            let response = PromptResponse::new(reason).usage(usage);
            // The next turn's updates must not overtake this response.
            Ok(Response::new(response).then(|| drop(turn)))
        })
    }

    /// Stops all work at once. The result ends when that work has.
    pub(super) fn close(self: Arc<Self>) -> impl Future<Output = Result<(), StoreError>> {
        *self.owes_commands.lock() = false;
        let ended = self.tree.close();
        async move {
            let saved = ended.await;
            self.services.mcp.close().await;
            self.lead.close().await;
            self.presenter.cleanup();
            saved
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
