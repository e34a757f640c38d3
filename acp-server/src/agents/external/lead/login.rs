//! The ways to log in to the configured lead, which an editor asks for before any session.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use acp_schema::{AuthMethod, AuthMethodAgent, AuthenticateRequest, InitializeResponse, Meta};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::cached_info::CachedLeadInfo;
use super::editor_proxy::{self, EditorProxy};
use crate::acp_client::error::AgentError;
use crate::acp_client::process::{AgentProcess, LaunchSpec};
use crate::config::{Config, ExternalAgentConfig};
use crate::editor::RawEditorRpc;
use crate::workspace::Workspace;

/// An editor waits this long at most for our answer to `initialize`.
const START_TIMEOUT: Duration = Duration::from_secs(10);

/// Zed's key for a login that it runs in a terminal, with any command.
pub(crate) const TERMINAL_AUTH: &str = "terminal-auth";

/// One connection's logins.
pub(crate) struct Login {
    launch: LaunchSpec,
    /// Where the [`CachedLeadInfo`] is kept.
    file: Option<PathBuf>,
    methods: OnceLock<Vec<AuthMethod>>,
    accepted: Mutex<Option<AuthenticateRequest>>,
}

impl Login {
    pub(crate) fn new(
        agent: &ExternalAgentConfig,
        config: &Config,
        database: Option<&Path>,
    ) -> Self {
        // There is no workspace yet, and the server's own folder may be a stranger's repository.
        let home = std::env::home_dir().filter(|home| home.is_absolute() && home.is_dir());
        let workspace = Workspace::new(home.unwrap_or_else(|| "/".into()), Vec::new());
        let workspace = workspace.withholding(config.key_variables());
        let launch = LaunchSpec::new(&config.lead.name, agent, &workspace, &config.limits, 0);
        Self {
            file: database.map(|it| CachedLeadInfo::file(it, &launch)),
            launch,
            methods: OnceLock::new(),
            accepted: Mutex::default(),
        }
    }

    pub(super) fn is_for(&self, agent: &str) -> bool {
        self.launch.name == agent
    }

    pub(crate) fn is_offered(&self) -> bool {
        self.methods.get().is_some_and(|it| !it.is_empty())
    }

    /// Adds the lead's login methods and MCP transports. If it fails to start, the first prompt says why.
    pub(crate) async fn add_to_response(
        &self,
        response: &mut InitializeResponse,
        editor: Arc<dyn RawEditorRpc>,
    ) {
        let runs_terminals = editor_runs_logins(&*editor);
        let Some(lead) = self.lead_info(editor).await else {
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
                    .push(for_editor(method, &self.launch, runs_terminals));
            }
        }
        let ours = &mut response.agent_capabilities.mcp_capabilities;
        ours.http |= lead.mcp.http;
        ours.sse |= lead.mcp.sse;
    }

    /// From the cache, or else from a process that starts only for this.
    async fn lead_info(&self, editor: Arc<dyn RawEditorRpc>) -> Option<CachedLeadInfo> {
        if let Some(file) = &self.file
            && let Some(kept) = CachedLeadInfo::read(file).await
        {
            return Some(kept);
        }
        let started = tokio::time::timeout(START_TIMEOUT, self.start(editor, Value::Null));
        Some(CachedLeadInfo::of(&*started.await.ok()?.ok()?))
    }

    /// Caches what a session's process has answered to `initialize`, for the next connection.
    pub(super) async fn cache_info(&self, program: &AgentProcess) {
        if let Some(file) = &self.file {
            CachedLeadInfo::of(program).write(file).await;
        }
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
            // The editor runs this method itself. The lead's next start shows whether it worked.
            return Some(Ok(()));
        }
        let lead = self.start(editor, request_id).await;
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

    /// Repeats the accepted login in a new process of the lead. Returns whether that worked.
    pub(super) async fn repeat(&self, program: &AgentProcess) -> bool {
        let accepted = self.accepted.lock().clone();
        match accepted {
            Some(request) => program.request("authenticate", request).await.is_ok(),
            None => false,
        }
    }

    async fn start(
        &self,
        editor: Arc<dyn RawEditorRpc>,
        request_id: Value,
    ) -> Result<Arc<AgentProcess>, AgentError> {
        let mut launch = self.launch.clone();
        editor_proxy::offer(&mut launch.capabilities, editor.capabilities());
        let proxy = EditorProxy::new(editor, ("requestId", request_id), watch::Sender::default());
        launch.start(Some(proxy.filter())).await
    }
}

/// Whether the editor runs a login in a terminal of its own, as Zed does.
pub(super) fn editor_runs_logins(editor: &dyn RawEditorRpc) -> bool {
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
