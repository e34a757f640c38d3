//! One open root session: its turns, lead, pickers, slash commands and display.

mod command_list;
mod config_source;
mod editor;
mod error;
mod kept_permissions;
pub(crate) mod key_login;
mod lead;
mod lead_choice;
mod pacer;
mod pickers;
mod presenter;
mod registry;
mod replayer;
mod request_order;
mod slash_commands;
mod steering;
mod subagent_picker;
mod typed_prompt;
mod user;

use std::sync::Arc;

use acp_schema::{ContentBlock, McpServer, SessionId, SessionNotification, SessionUpdate};
use event_converter::Outcome;
use parking_lot::Mutex;
use session_manager::{LiveChild, SessionTree, Store, StoreError, Turn};
use tokio_util::task::AbortOnDropHandle;

use self::command_list::CommandListState;
pub(crate) use self::config_source::ConfigSource;
pub(crate) use self::error::RequestError;
use self::lead::Lead;
use self::lead_choice::SessionConfig;
use self::presenter::Presenter;
pub(crate) use self::registry::{Opened, Sessions};
pub(crate) use self::steering::Steered;
use self::user::EditorUser;
use crate::agents::SessionServices;
use crate::agents::budget::Budget;
use crate::agents::changes::ChangeServices;
use crate::agents::external::lead::{LeadDeps, Login};
use crate::agents::factory::Factory;
use crate::agents::pool::Pool;
use crate::editor::RawEditorRpc;
use crate::hosts::Hosts;
use crate::mcp::Servers;
use crate::permissions::{Permissions, ProjectRules};
use crate::tools::SessionCommands;
use crate::workspace::Workspace;

pub(crate) struct Session {
    tree: SessionTree,
    presenter: Arc<Presenter>,
    services: Arc<SessionServices>,
    /// The error is why the configuration is unusable, which each prompt reports.
    lead: Result<Lead, String>,
    editor: Arc<dyn RawEditorRpc>,
    command_list: Mutex<CommandListState>,
    /// Tells the editor when the lead's own pickers or commands change.
    lead_watcher: Mutex<Option<AbortOnDropHandle<()>>>,
    /// The children that the picker `subagents` offers.
    listed_children: Mutex<Vec<LiveChild>>,
    store: Store,
    saver: kept_permissions::Saver,
}

/// What the editor gives whenever it opens a session.
pub(crate) struct OpenParams {
    pub(crate) workspace: Workspace,
    pub(crate) mcp_servers: Vec<McpServer>,
    pub(crate) editor: Arc<dyn RawEditorRpc>,
}

/// How a turn has ended.
pub(crate) struct TurnEnd {
    pub(crate) outcome: Outcome,
    pub(crate) usage: Option<acp_schema::Usage>,
    /// Holds off the next turn, whose updates must not overtake this turn's response.
    pub(crate) turn: Turn,
}

impl Session {
    fn new(
        id: SessionId,
        store: Store,
        setup: Result<SessionConfig, String>,
        params: OpenParams,
        login: Option<Arc<Login>>,
    ) -> Self {
        let OpenParams {
            workspace,
            mcp_servers,
            editor,
        } = params;
        let config = setup.as_ref().ok().map(|setup| &setup.config);
        let mode = config.map(|config| config.display_mode).unwrap_or_default();
        let limits = config.map(|config| config.limits).unwrap_or_default();
        let workspace = workspace.withholding(
            config
                .map(|config| config.key_variables())
                .unwrap_or_default(),
        );

        let presenter = Presenter::start(id.clone(), mode, Arc::clone(&editor));
        let tree = SessionTree::new(store.clone(), id, limits, presenter.clone());
        let settings = config.map(|it| it.permissions.clone()).unwrap_or_default();
        let permissions = Arc::new(Permissions::new(
            settings,
            workspace.cwd(),
            ProjectRules::of(&store),
        ));
        let saver = kept_permissions::Saver::start(&permissions, store.clone(), tree.id().clone());
        let roster = Arc::downgrade(&presenter);
        let list_commands = move |lines| roster.upgrade().map_or((), |it| it.list_commands(lines));
        let services = Arc::new(SessionServices {
            commands: Arc::new(SessionCommands::new(
                Arc::clone(&permissions),
                list_commands,
            )),
            store: store.clone(),
            user_folders: config.map(|it| it.user_folders.clone()).unwrap_or_default(),
            found_skills: tokio::sync::OnceCell::new(),
            pool: config.map(Pool::new).unwrap_or_default(),
            factory: Box::new(Factory::default()),
            mcp: Servers::new(config, mcp_servers, workspace.clone()),
            budget: Budget::new(config.map(|it| it.work_limits).unwrap_or_default()),
            hosts: Hosts::new(&tree.id().0, workspace.key_variables(), limits.tool_timeout),
            changes: ChangeServices::new(&store, config),
            workspace,
            permissions,
            sandbox: Arc::default(),
            user: Arc::new(EditorUser::new(
                Arc::clone(&editor),
                Arc::clone(&presenter),
                config.is_none_or(|it| it.offers_always),
            )),
        });
        let deps = LeadDeps {
            tree: tree.clone(),
            limits,
            services: Arc::clone(&services),
            editor: Arc::clone(&editor),
            login,
        };
        Self {
            tree,
            presenter,
            services,
            lead: setup.map(|setup| Lead::new(setup, deps)),
            editor,
            command_list: Mutex::default(),
            lead_watcher: Mutex::default(),
            listed_children: Mutex::default(),
            store,
            saver,
        }
    }

    pub(crate) fn id(&self) -> &SessionId {
        self.tree.id()
    }

    /// Begins a turn at once, so that a cancel right behind the prompt finds it.
    /// The turn is also cancelled when `withdrawn` resolves.
    pub(crate) fn prompt(
        self: Arc<Self>,
        prompt: Vec<ContentBlock>,
        withdrawn: impl Future<Output = ()>,
    ) -> Result<impl Future<Output = Result<TurnEnd, RequestError>>, RequestError> {
        let prompt = typed_prompt::unwrap(prompt);
        check_prompt(&prompt)?;
        let mut turn = self.tree.begin_turn(prompt.clone())?;
        self.send_commands_at_prompt();
        Ok(async move {
            self.presenter.wait_for_load().await;
            let stop = turn.stop().clone();
            let report = {
                let mut run = std::pin::pin!(turn.run(async |scope| match &self.lead {
                    Ok(lead) => lead.run(prompt, scope).await,
                    Err(reason) => Outcome::Failed(reason.clone()),
                }));
                tokio::select! {
                    report = &mut run => report,
                    never = self.follow_children() => match never {},
                    () = withdrawn => {
                        stop.cancel();
                        run.await
                    }
                }
            };
            self.presenter.wait_for_load().await;
            self.update_subagent_picker();
            let usage = self.presenter.read(|shown| shown.usage().tokens());
            match report?.outcome {
                Outcome::Failed(steps) if self.needs_login() => {
                    Err(RequestError::LoginNeeded(steps))
                }
                outcome => Ok(TurnEnd {
                    outcome,
                    usage,
                    turn,
                }),
            }
        })
    }

    /// Whether the editor should offer its ways to log in, now that a turn has failed.
    fn needs_login(&self) -> bool {
        self.lead.as_ref().is_ok_and(|lead| {
            let is_configured_lead = lead.choice().agent.name == lead.config.lead.name;
            let runs_logins = key_login::is_supported(self.editor.capabilities());
            lead.agent().needs_login()
                || runs_logins && is_configured_lead && lead.config.lacks_key()
        })
    }

    /// Stops all work at once. The future ends when that work has ended.
    fn close(self: Arc<Self>) -> impl Future<Output = Result<(), StoreError>> {
        *self.command_list.lock() = CommandListState::default();
        let ended = self.tree.close();
        async move {
            let saved = ended.await;
            self.services.commands.close().await;
            self.services.hosts.close().await;
            self.saver.finish().await;
            self.services.mcp.close().await;
            self.lead_watcher.lock().take();
            if let Ok(lead) = &self.lead {
                lead.agent().close().await;
            }
            self.presenter.cleanup();
            saved
        }
    }

    fn send(&self, update: SessionUpdate) {
        self.editor
            .send_update(&SessionNotification::new(self.id().clone(), update));
    }
}

fn check_prompt(prompt: &[ContentBlock]) -> Result<(), RequestError> {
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
    Err(RequestError::InvalidParams(problem.to_owned()))
}
