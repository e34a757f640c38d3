//! The ways to log in to the configured lead, which an editor asks for before any session.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use acp_schema::{AuthMethod, AuthMethodAgent, AuthenticateRequest, InitializeResponse, Meta};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::editor_proxy::{self, EditorProxy};
use super::introduction::Introduction;
use crate::acp_client::error::AgentError;
use crate::acp_client::process::{AgentProcess, LaunchSpec};
use crate::config::{AgentKind, Config};
use crate::editor::RawEditorRpc;
use crate::workspace::Workspace;

/// An editor waits this long at most for our answer to `initialize`.
const PATIENCE: Duration = Duration::from_secs(10);

/// Zed's key for a login that it runs in a terminal, with any command.
const TERMINAL_AUTH: &str = "terminal-auth";

/// One connection's logins.
#[derive(Default)]
pub(crate) struct Login {
    /// `None` for a lead that is a model.
    launch: Option<LaunchSpec>,
    /// Where its [`Introduction`] is kept.
    file: Option<PathBuf>,
    methods: OnceLock<Vec<AuthMethod>>,
    accepted: Mutex<Option<AuthenticateRequest>>,
}

impl Login {
    pub(crate) fn new(config: &Config, database: Option<&Path>) -> Self {
        let AgentKind::External(agent) = &config.lead.kind else {
            return Self::default();
        };
        // There is no workspace yet, and the server's own folder may be a stranger's repository.
        let home = std::env::home_dir().filter(|home| home.is_absolute() && home.is_dir());
        let place = Workspace::new(home.unwrap_or_else(|| "/".into()), Vec::new());
        let place = place.withholding(config.key_variables());
        let launch = LaunchSpec::new(&config.lead.name, agent, &place, &config.limits, 0);
        Self {
            file: database.map(|it| Introduction::file(it, &launch)),
            launch: Some(launch),
            ..Self::default()
        }
    }

    pub(crate) fn is_for_a_program(&self) -> bool {
        self.launch.is_some()
    }

    pub(crate) fn is_offered(&self) -> bool {
        self.methods.get().is_some_and(|it| !it.is_empty())
    }

    /// Adds the lead's login methods and MCP transports. If it fails to start, the first prompt says why.
    pub(crate) async fn introduce(
        &self,
        response: &mut InitializeResponse,
        editor: Arc<dyn RawEditorRpc>,
    ) {
        let runs_terminals = runs_logins(&*editor);
        let (Some(launch), Some(lead)) = (&self.launch, self.introduction(editor).await) else {
            return;
        };
        let methods = self.methods.get_or_init(|| lead.methods);
        for method in methods {
            if response
                .auth_methods
                .iter()
                .all(|it| it.id() != method.id())
            {
                response
                    .auth_methods
                    .push(for_editor(method, launch, runs_terminals));
            }
        }
        let ours = &mut response.agent_capabilities.mcp_capabilities;
        ours.http |= lead.mcp.http;
        ours.sse |= lead.mcp.sse;
    }

    /// From the lead's last session, or else from a process that starts only for this.
    async fn introduction(&self, editor: Arc<dyn RawEditorRpc>) -> Option<Introduction> {
        if let Some(file) = &self.file
            && let Some(kept) = Introduction::read(file).await
        {
            return Some(kept);
        }
        let started = tokio::time::timeout(PATIENCE, self.start(editor, Value::Null));
        Some(Introduction::of(&*started.await.ok()??.ok()?))
    }

    /// Keeps what a session's process has said of itself, for the next connection.
    pub(super) async fn remember(&self, program: &AgentProcess) {
        if let Some(file) = self.file.as_ref().filter(|_| self.is_for(program)) {
            Introduction::of(program).write(file).await;
        }
    }

    fn is_for(&self, program: &AgentProcess) -> bool {
        let name = &program.launch.name;
        self.launch.as_ref().is_some_and(|it| it.name == *name)
    }

    /// Passes on the editor's request `request_id`. `None` if no such method was offered.
    pub(crate) async fn authenticate(
        &self,
        request: AuthenticateRequest,
        request_id: Value,
        editor: Arc<dyn RawEditorRpc>,
    ) -> Option<Result<(), AgentError>> {
        let mut methods = self.methods.get()?.iter();
        if let AuthMethod::Terminal(_) = methods.find(|it| *it.id() == request.method_id)? {
            // It has happened in a terminal or not at all, and the next start shows which.
            return Some(Ok(()));
        }
        let lead = self.start(editor, request_id).await?;
        let logged_in = async {
            let lead = lead?;
            // The user may be in a browser, so there is no deadline.
            let answer = lead.peer.request("authenticate", &request).await;
            answer.map_err(|cause| lead.explain("authenticate", &cause))?;
            *self.accepted.lock() = Some(request);
            Ok(())
        };
        Some(logged_in.await)
    }

    /// Sends another process the request that this lead has accepted, and says whether that worked.
    pub(super) async fn repeat(&self, program: &AgentProcess) -> bool {
        let accepted = self
            .accepted
            .lock()
            .clone()
            .filter(|_| self.is_for(program));
        match accepted {
            Some(request) => program.request("authenticate", request).await.is_ok(),
            None => false,
        }
    }

    async fn start(
        &self,
        editor: Arc<dyn RawEditorRpc>,
        request_id: Value,
    ) -> Option<Result<Arc<AgentProcess>, AgentError>> {
        let mut launch = self.launch.clone()?;
        editor_proxy::offer(&mut launch.capabilities, editor.capabilities());
        let proxy = EditorProxy::new(editor, ("requestId", request_id), watch::Sender::default());
        Some(launch.start(Some(proxy.filter())).await)
    }
}

/// Whether the editor runs a login in a terminal of its own, as Zed does.
pub(super) fn runs_logins(editor: &dyn RawEditorRpc) -> bool {
    let meta = editor.capabilities().meta.as_ref();
    meta.is_some_and(|it| it.get(TERMINAL_AUTH) == Some(&true.into()))
}

/// An editor would add a terminal method's arguments to our command, so the whole command is spelled out.
fn for_editor(method: &AuthMethod, lead: &LaunchSpec, runs_terminals: bool) -> AuthMethod {
    let AuthMethod::Terminal(method) = method else {
        return method.clone();
    };
    let steps = format!("Run `{}` in a terminal", lead.command_line(&method.args));
    let args = [&lead.agent.args[..], &method.args].concat();
    let command = json!({
        "label": method.name,
        "command": lead.full_command().as_ref().unwrap_or(&lead.agent.command),
        "args": args,
        "env": method.env,
    });
    let meta = runs_terminals.then(|| Meta::from_iter([(TERMINAL_AUTH.to_owned(), command)]));
    AuthMethod::Agent(
        AuthMethodAgent::new(method.id.clone(), &method.name)
            .description(steps)
            .meta(meta),
    )
}
