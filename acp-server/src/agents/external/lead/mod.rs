//! An external agent that leads a session, in a process that lives as long as the session.

mod cached_info;
mod controls;
mod delegator;
mod editor_proxy;

mod login;
mod servers;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use acp_schema::{ContentBlock, SessionConfigOptionValue, SessionId};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use parking_lot::Mutex;
use serde_json::json;
use session_manager::{Limits, SessionTree};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::controls::LeadControls;
pub(super) use self::editor_proxy::EditorProxy;
pub(crate) use self::login::{Login, TERMINAL_AUTH};
use super::conversation::{Conversation, ResumePoint};
use super::turn::{self, Role};
use crate::acp_client::error::AgentError;
use crate::acp_client::process::{AgentProcess, LaunchSpec};
use crate::agents::{Agent, Context, Controls, SessionServices};
use crate::config::ExternalAgentConfig;
use crate::editor::RawEditorRpc;
use crate::mcp::bridge::Bridge;

/// What a lead needs from its session.
#[derive(Clone)]
pub(crate) struct LeadDeps {
    pub(crate) tree: SessionTree,
    pub(crate) limits: Limits,
    pub(crate) services: Arc<SessionServices>,
    pub(crate) editor: Arc<dyn RawEditorRpc>,
    /// For the configured lead, which the user may have replaced with another.
    pub(crate) login: Option<Arc<Login>>,
}

pub(crate) struct ExternalLead {
    deps: LeadDeps,
    launch: LaunchSpec,
    controls: watch::Sender<LeadControls>,
    bridge: Option<Bridge>,
    /// Held while the process starts, and for a whole turn.
    state: tokio::sync::Mutex<LeadState>,
    /// The process and its session, for requests that must not wait for a turn's end.
    current: Mutex<Option<(Arc<AgentProcess>, SessionId)>>,
    /// What the user is told at the next turn.
    notices: Mutex<Vec<String>>,
    needs_login: AtomicBool,
    closed: CancellationToken,
}

#[derive(Default)]
struct LeadState {
    open: Option<(Conversation, Arc<EditorProxy>)>,
    /// The stored resume point, as of the open conversation's start or last turn.
    resume_point: Option<ResumePoint>,
}

impl ExternalLead {
    pub(crate) fn new(name: &str, agent: &ExternalAgentConfig, mut deps: LeadDeps) -> Self {
        deps.login.take_if(|login| !login.is_for(name));
        let SessionServices {
            pool, workspace, ..
        } = &*deps.services;
        let mut launch = LaunchSpec::new(name, agent, workspace, &deps.limits, 0);
        editor_proxy::offer(&mut launch.capabilities, deps.editor.capabilities());
        launch.secrets = servers::secrets(deps.services.mcp.of_editor());
        let mut notices = Vec::new();
        let bridge = (deps.limits.max_depth > 0).then(|| Bridge::open(pool.tool_specs(name)));
        let bridge = bridge.transpose().unwrap_or_else(|error| {
            notices.push(format!("`{name}` cannot delegate: {error}"));
            None
        });
        Self {
            deps,
            launch,
            controls: watch::Sender::default(),
            bridge,
            state: tokio::sync::Mutex::default(),
            current: Mutex::default(),
            notices: Mutex::new(notices),
            needs_login: AtomicBool::new(false),
            closed: CancellationToken::new(),
        }
    }

    async fn send_option(&self, id: &str, value: SessionConfigOptionValue) -> Result<(), String> {
        let running = || {
            self.current
                .lock()
                .clone()
                .filter(|(it, _)| !it.peer.is_broken())
        };
        if running().is_none() {
            // If a turn is starting the process, `open` waits for the end of that turn.
            let mut changes = self.controls.subscribe();
            tokio::select! {
                opened = self.open() => opened.map_err(|failure| failure.to_string())?,
                _ = changes.wait_for(|_| running().is_some()) => {}
            }
        }
        let (program, session) = running().ok_or("the lead is not running")?;
        controls::set(&self.controls, &program, &session, id, value).await
    }

    /// The state, with a conversation that can take a prompt.
    async fn ready(&self) -> Result<tokio::sync::MutexGuard<'_, LeadState>, AgentError> {
        let mut state = self.state.lock().await;
        let stored = self
            .deps
            .tree
            .recall::<Option<ResumePoint>>(&self.topic())
            .await;
        let stored = stored
            .map_err(|error| AgentError::new(error.to_string()))?
            .pop()
            .flatten();
        // They differ if another server has run a turn, which this process has not seen.
        let is_current = stored == state.resume_point;
        if let Some((conversation, _)) = &mut state.open
            && conversation.is_ready().await
            && is_current
            && !self.needs_login()
        {
            return Ok(state);
        }
        self.current.lock().take();
        if let Some((conversation, _)) = state.open.take() {
            conversation.program.peer.close();
            conversation.program.peer.exit.clone().await;
        }
        let opened = self.start(stored.as_ref()).await;
        self.note_login(&opened);
        *state = LeadState {
            open: Some(opened?),
            resume_point: stored,
        };
        Ok(state)
    }

    async fn start(
        &self,
        resume_point: Option<&ResumePoint>,
    ) -> Result<(Conversation, Arc<EditorProxy>), AgentError> {
        let (
            LeadDeps {
                tree,
                editor,
                login,
                ..
            },
            controls,
        ) = (&self.deps, &self.controls);
        let before = controls.borrow().clone();
        let proxy = EditorProxy::new(
            Arc::clone(editor),
            ("sessionId", json!(tree.id())),
            controls.clone(),
        );
        let services = proxy
            .services
            .get_or_init(|| Arc::clone(&self.deps.services));
        let program = self.launch.start(Some(proxy.filter())).await?;
        if let Some(login) = login {
            login.cache_info(&program).await;
        }
        let log_in_again = async || match login {
            Some(login) => login.repeat(&program).await,
            None => false,
        };
        // Some agents keep a login only in the process that got it.
        let has_repeated = self.needs_login() && log_in_again().await;
        let mut opened = self.open_conversation(&program, resume_point).await;
        if !has_repeated && opened.as_ref().is_err_and(|it| it.needs_login) && log_in_again().await
        {
            opened = self.open_conversation(&program, resume_point).await;
        }
        let mut conversation = opened?;
        let permissions = Arc::clone(&services.permissions);
        let has_rules = tokio::task::spawn_blocking(move || {
            permissions.load_rules();
            !permissions.file_rules().is_empty()
        });
        super::own_mode::set(&mut conversation, has_rules.await.unwrap_or(true)).await?;
        proxy.set_session(conversation.id.clone(), conversation.opening.take());
        let lost = controls::restore(controls, &before, &program, &conversation.id).await;
        self.notices.lock().extend(lost);
        *self.current.lock() = Some((program, conversation.id.clone()));
        controls.send_modify(|_| ());
        Ok((conversation, proxy))
    }

    async fn open_conversation(
        &self,
        program: &Arc<AgentProcess>,
        resume_point: Option<&ResumePoint>,
    ) -> Result<Conversation, AgentError> {
        let (mut servers, mut notices) =
            servers::for_lead(self.deps.services.mcp.of_editor(), program);
        servers.extend(self.bridge.as_ref().map(Bridge::server));
        let resumed = match resume_point {
            Some(it) => Some(
                Conversation::resume(Arc::clone(program), it, self.deps.tree.id(), &servers).await,
            ),
            None => None,
        };
        let conversation = match resumed {
            Some(Err(failure)) if failure.is_rejection && !failure.needs_login => {
                notices.push(format!(
                    "The lead does not remember the conversation so far. {failure}"
                ));
                Conversation::new(Arc::clone(program), &servers).await
            }
            Some(resumed) => resumed,
            None => Conversation::new(Arc::clone(program), &servers).await,
        }?;
        self.notices.lock().extend(notices);
        Ok(conversation)
    }

    async fn answer(&self, prompt: Vec<ContentBlock>, cx: &Context) -> Result<Outcome, AgentError> {
        let scope = &cx.scope;
        let Some(state) = scope.stop().run_until_cancelled(self.ready()).await else {
            return Ok(Outcome::Cancelled);
        };
        let LeadState {
            open: Some((conversation, proxy)),
            resume_point,
        } = &mut *state?
        else {
            return Ok(Outcome::Cancelled);
        };
        let notices = std::mem::take(&mut *self.notices.lock());
        for notice in notices {
            scope.emit(AgentEvent::Notice(notice)).await;
        }

        let mut keep = |new: Option<ResumePoint>| {
            scope.remember_only(&self.topic(), &new);
            std::mem::replace(resume_point, new)
        };
        let before = keep(Some(conversation.resume_point(scope.id())));
        let _attached = self
            .bridge
            .as_ref()
            .map(|bridge| bridge.attach(Arc::new(cx.clone())));
        let _open = proxy.begin_turn(scope.stop());
        let role = Role::Lead {
            proxy,
            delegates: self.bridge.is_some(),
        };
        let result = turn::run(conversation, prompt, role, cx).await;
        self.note_login(&result);
        // An agent does not store a session whose only prompt it refused.
        keep(if self.needs_login() {
            before
        } else {
            Some(conversation.resume_point(scope.id()))
        });
        result
    }

    fn note_login<T>(&self, result: &Result<T, AgentError>) {
        let needs_login = result.as_ref().is_err_and(|failure| failure.needs_login);
        self.needs_login.store(needs_login, Ordering::Relaxed);
    }

    fn topic(&self) -> String {
        ResumePoint::topic(&self.launch.name)
    }
}

#[async_trait]
impl Agent for ExternalLead {
    async fn open(&self) -> Result<(), AgentError> {
        let opening = async { self.ready().await.map(drop) };
        self.closed
            .run_until_cancelled(opening)
            .await
            .unwrap_or(Ok(()))
    }

    async fn close(&self) {
        self.closed.cancel();
        self.state.lock().await.open = None;
        if let Some((program, _)) = self.current.lock().take() {
            program.peer.close();
        }
    }

    fn controls(&self) -> Controls {
        let controls = self.controls.borrow();
        Controls {
            options: controls.options(),
            commands: controls.commands.clone(),
        }
    }

    fn control_changes(&self) -> BoxStream<'static, ()> {
        let next =
            async |mut changes: watch::Receiver<_>| Some((changes.changed().await.ok()?, changes));
        stream::unfold(self.controls.subscribe(), next).boxed()
    }

    async fn set_option(
        &self,
        id: &str,
        value: SessionConfigOptionValue,
    ) -> Option<Result<(), String>> {
        match LeadControls::is_own_id(id) {
            true => Some(self.send_option(id, value).await),
            false => None,
        }
    }

    fn needs_login(&self) -> bool {
        self.needs_login.load(Ordering::Relaxed)
    }

    fn has_private_history(&self) -> bool {
        true
    }

    async fn prompt(&self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
        let result = self.answer(prompt, cx).await;
        // An editor that runs logins shows a button in place of the error, so the steps go in the text.
        if let Err(failure) = &result
            && failure.needs_login
            && login::editor_runs_logins(&*self.deps.editor)
        {
            cx.scope
                .emit(AgentEvent::Text(format!("\n\n{}", failure.summary)))
                .await;
        }
        result.unwrap_or_else(|failure| Outcome::Failed(failure.to_string()))
    }
}
