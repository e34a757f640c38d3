//! An external agent that leads a session, in a process that lives as long as the session.

mod controls;
mod editor_proxy;
mod introduction;
mod login;
mod servers;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use acp_schema::{ContentBlock, SessionConfigOptionValue, SessionId};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};
use parking_lot::Mutex;
use serde_json::json;
use session_manager::{Limits, SessionTree};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::controls::Controls;
pub(super) use self::editor_proxy::EditorProxy;
pub(crate) use self::login::Login;
use super::conversation::{Conversation, ResumePoint};
use super::turn::{self, Role};
use crate::acp_client::error::AgentError;
use crate::acp_client::process::{AgentProcess, LaunchSpec};
use crate::agents::{Agent, Context, SessionServices};
use crate::config::ExternalAgentConfig;
use crate::editor::RawEditorRpc;
use crate::mcp::bridge::{self, Bridge};

/// What a session gives to whichever external agent leads it.
pub(crate) struct Seat {
    pub(crate) tree: SessionTree,
    pub(crate) limits: Limits,
    pub(crate) services: Arc<SessionServices>,
    pub(crate) editor: Arc<dyn RawEditorRpc>,
    pub(crate) login: Arc<Login>,
}

pub(crate) struct ExternalLead {
    seat: Arc<Seat>,
    launch: LaunchSpec,
    controls: watch::Sender<Controls>,
    bridge: Option<Bridge>,
    /// Held while it opens, and for a whole turn.
    state: tokio::sync::Mutex<State>,
    /// The process and its session, for requests that must not wait for a turn's end.
    current: Mutex<Option<(Arc<AgentProcess>, SessionId)>>,
    /// What the user is told at the next turn.
    notices: Mutex<Vec<String>>,
    needs_login: AtomicBool,
    closed: CancellationToken,
}

#[derive(Default)]
struct State {
    open: Option<(Conversation, Arc<EditorProxy>)>,
    /// The stored resume_point, as of the open conversation's start or last turn.
    resume_point: Option<ResumePoint>,
}

impl ExternalLead {
    pub(crate) fn new(name: &str, agent: &ExternalAgentConfig, seat: Arc<Seat>) -> Arc<Self> {
        let SessionServices {
            pool, workspace, ..
        } = &*seat.services;
        let mut launch = LaunchSpec::new(name, agent, workspace, &seat.limits, 0);
        editor_proxy::offer(&mut launch.capabilities, seat.editor.capabilities());
        launch.secrets = servers::secrets(seat.services.mcp.of_editor());
        let mut notices = Vec::new();
        let bridge = (seat.limits.max_depth > 0).then(|| Bridge::open(bridge::specs(pool, name)));
        let bridge = bridge.transpose().unwrap_or_else(|error| {
            notices.push(format!("`{name}` cannot delegate: {error}"));
            None
        });
        Arc::new(Self {
            seat,
            launch,
            controls: watch::Sender::default(),
            bridge,
            state: tokio::sync::Mutex::default(),
            current: Mutex::default(),
            notices: Mutex::new(notices),
            needs_login: AtomicBool::new(false),
            closed: CancellationToken::new(),
        })
    }

    /// Starts the process before the first prompt, so that its options and commands are known.
    pub(crate) async fn open(&self) -> Result<(), AgentError> {
        let opened = self
            .closed
            .run_until_cancelled(async { self.ready().await.map(drop) });
        opened.await.unwrap_or(Ok(()))
    }

    /// Ends the process, once a turn that is under way has ended.
    pub(crate) async fn close(&self) {
        self.closed.cancel();
        self.state.lock().await.open = None;
        if let Some((program, _)) = self.current.lock().take() {
            program.peer.close();
        }
    }

    pub(crate) fn controls(&self) -> watch::Receiver<Controls> {
        self.controls.subscribe()
    }

    /// Whether the last start or prompt failed for want of a login.
    pub(crate) fn needs_login(&self) -> bool {
        self.needs_login.load(Ordering::Relaxed)
    }

    /// Sets one of the options of [`Controls::options`].
    pub(crate) async fn set_option(
        &self,
        id: &str,
        value: SessionConfigOptionValue,
    ) -> Result<(), String> {
        let running = || {
            self.current
                .lock()
                .clone()
                .filter(|(it, _)| !it.peer.is_broken())
        };
        if running().is_none() {
            // A turn that is starting the process keeps the lock until it ends.
            let mut changes = self.controls();
            tokio::select! {
                opened = self.open() => opened.map_err(|failure| failure.to_string())?,
                _ = changes.wait_for(|_| running().is_some()) => {}
            }
        }
        let (program, session) = running().ok_or("the lead is not running")?;
        controls::set(&self.controls, &program, &session, id, value).await
    }

    /// The state, with a conversation that can take a prompt.
    async fn ready(&self) -> Result<tokio::sync::MutexGuard<'_, State>, AgentError> {
        let mut state = self.state.lock().await;
        let stored = self
            .seat
            .tree
            .recall::<Option<ResumePoint>>(&self.topic())
            .await;
        let stored = stored
            .map_err(|error| AgentError::new(error.to_string()))?
            .pop()
            .flatten();
        // Otherwise another server has had a turn, which this process knows nothing of.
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
        *state = State {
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
            Seat {
                tree,
                editor,
                login,
                ..
            },
            controls,
        ) = (&*self.seat, &self.controls);
        let before = controls.borrow().clone();
        let proxy = EditorProxy::new(
            Arc::clone(editor),
            ("sessionId", json!(tree.id())),
            controls.clone(),
        );
        let program = self.launch.start(Some(proxy.filter())).await?;
        login.remember(&program).await;
        // Some agents keep a login only in the process that got it.
        let has_repeated = self.needs_login() && login.repeat(&program).await;
        let mut opened = self.converse(&program, resume_point).await;
        if !has_repeated
            && opened.as_ref().is_err_and(|it| it.needs_login)
            && login.repeat(&program).await
        {
            opened = self.converse(&program, resume_point).await;
        }
        let mut conversation = opened?;
        proxy.serve(conversation.id.clone(), conversation.opening.take());
        let lost = controls::restore(controls, &before, &program, &conversation.id).await;
        self.notices.lock().extend(lost);
        *self.current.lock() = Some((program, conversation.id.clone()));
        controls.send_modify(|_| ());
        Ok((conversation, proxy))
    }

    async fn converse(
        &self,
        program: &Arc<AgentProcess>,
        resume_point: Option<&ResumePoint>,
    ) -> Result<Conversation, AgentError> {
        let (mut servers, mut notices) =
            servers::for_lead(self.seat.services.mcp.of_editor(), program);
        servers.extend(self.bridge.as_ref().map(Bridge::server));
        let resumed = match resume_point {
            Some(it) => Some(
                Conversation::resume(Arc::clone(program), it, self.seat.tree.id(), &servers).await,
            ),
            None => None,
        };
        let conversation = match resumed {
            Some(Err(failure)) if failure.is_refusal && !failure.needs_login => {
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
        let State {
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
        let _attached = self.bridge.as_ref().map(|bridge| bridge.attach(cx));
        let _open = proxy.open_for(scope.stop());
        let role = Role::Lead {
            proxy,
            delegates: self.bridge.is_some(),
        };
        let result = turn::run(conversation, prompt, role, cx).await;
        self.note_login(&result);
        // An agent stores no session whose only prompt it refused.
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
impl Agent for Arc<ExternalLead> {
    async fn prompt(&mut self, prompt: Vec<ContentBlock>, cx: &Context) -> Outcome {
        let result = self.answer(prompt, cx).await;
        // Such an editor shows a button in place of this error's message. Others would show both.
        if let Err(failure) = &result
            && failure.needs_login
            && login::runs_logins(&*self.seat.editor)
        {
            cx.scope
                .emit(AgentEvent::Text(format!("\n\n{}", failure.summary)))
                .await;
        }
        result.unwrap_or_else(|failure| Outcome::Failed(failure.to_string()))
    }
}
