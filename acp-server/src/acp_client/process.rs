//! Starts an agent's process, sends `initialize`, and explains the agent's failures.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, io, iter};

use acp_schema::{
    AuthMethod, ClientCapabilities, Implementation, InitializeRequest, InitializeResponse,
    NoticeCapabilities, ProtocolVersion, SubagentCapabilities,
};
use event_converter::one_line;
use serde::Serialize;
use serde_json::Value;
use session_manager::{Countdown, Limits};

use super::error::{AgentError, RequestFailure};
use super::peer::{CallFilter, Peer};
use super::wire;
use crate::config::{ExternalAgentConfig, MAX_DEPTH_VARIABLE};
use crate::hosts::{FarEnd, Remote, Work};
use crate::mcp::Secrets;
use crate::os::process::{CommandSpec, PipedProcess, folder_with};
use crate::workspace::Workspace;

/// For each step of the start-up. The first may include a download by `npx`.
const REQUEST_TIMEOUT: Duration = Duration::from_mins(2);

/// Counts the servers above a process. `max_depth` cannot stop a server that is its own lead.
pub(crate) const NESTING_VARIABLE: &str = "ACP_SERVER_NESTING";
const MAX_NESTING: u32 = 8;

/// How to start one agent in one workspace.
#[derive(Clone)]
pub(crate) struct LaunchSpec {
    pub(crate) name: String,
    pub(crate) agent: ExternalAgentConfig,
    pub(crate) workspace: Workspace,
    pub(crate) capabilities: ClientCapabilities,
    pub(crate) request_timeout: Duration,
    /// Values besides those of `env` that are never shown or stored.
    pub(crate) secrets: Secrets,
    /// The host on which it runs, in the folder of the workspace's copy.
    pub(crate) remote: Option<Arc<Remote>>,
    depth_left: u32,
}

/// A process that has answered `initialize`.
pub(crate) struct AgentProcess {
    pub(crate) peer: Peer,
    pub(crate) info: InitializeResponse,
    /// Whether it takes a message during a turn, by `_session/steering`.
    pub(crate) can_steer: bool,
    /// Whether such a message moves its running tool calls to the background, as in Claude Code.
    pub(crate) steering_detaches_calls: bool,
    pub(crate) launch: LaunchSpec,
    withheld: Vec<String>,
    /// For a program on a host.
    far_end: Option<FarEnd>,
    /// The variable under its `env` that seems to hold a key.
    key_variable: Option<String>,
}

impl LaunchSpec {
    /// For an agent at `depth` in the tree, with no `fs` or `terminal`.
    pub(crate) fn new(
        name: &str,
        agent: &ExternalAgentConfig,
        workspace: &Workspace,
        limits: &Limits,
        depth: u32,
    ) -> Self {
        let mut capabilities = ClientCapabilities::new().subagents(SubagentCapabilities::new());
        capabilities.session.get_or_insert_default().notices = Some(NoticeCapabilities::new());
        // Only then does an agent say which command logs in.
        capabilities.auth.terminal = true;
        Self {
            name: name.to_owned(),
            agent: agent.clone(),
            workspace: workspace.clone(),
            capabilities,
            request_timeout: REQUEST_TIMEOUT.min(limits.idle_timeout),
            secrets: Secrets::default(),
            remote: None,
            depth_left: limits.max_depth.saturating_sub(depth),
        }
    }

    /// For the process and for its session.
    pub(crate) fn cwd(&self) -> &Path {
        self.agent.cwd.as_deref().unwrap_or(self.workspace.cwd())
    }

    /// The command with `more` arguments, as a user would type it.
    pub(crate) fn command_line(&self, more: &[String]) -> String {
        let words = iter::once(&self.agent.command)
            .chain(&self.agent.args)
            .chain(more);
        let quoter = shlex::Quoter::new().allow_nul(true);
        quoter.join(words.map(String::as_str)).unwrap_or_default()
    }

    /// Where its `PATH` has the command, for a terminal whose `PATH` may differ.
    pub(crate) fn full_command(&self) -> Option<String> {
        let own = self.agent.env.expand().unwrap_or_default();
        let path = match own.into_iter().find(|(name, _)| name == "PATH") {
            Some((_, path)) => path.into(),
            None => env::var_os("PATH")?,
        };
        let found = folder_with(&self.agent.command, &path)?.join(&self.agent.command);
        found.into_os_string().into_string().ok()
    }

    pub(crate) async fn start(
        &self,
        filter: Option<CallFilter>,
    ) -> Result<Arc<AgentProcess>, AgentError> {
        let spawned = self.clone().spawn(filter).await;
        let mut program = spawned
            .map_err(|why| AgentError::new(format!("`{}` could not start: {why}.", self.name)))?;
        let us = Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"));
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(self.capabilities.clone())
            .client_info(us);
        let response = program.request("initialize", request).await?;
        program.can_steer = response["_meta"]["steering"]["supported"] == true;
        program.steering_detaches_calls =
            response["agentCapabilities"]["_meta"]["claudeCode"].is_object();
        let info = wire::read::<InitializeResponse>(response);
        let other_version = RequestFailure::Misbehaved("does not speak version 1 of ACP");
        program.info = info
            .filter(|info| info.protocol_version == ProtocolVersion::V1)
            .ok_or_else(|| program.explain("initialize", &other_version))?;
        Ok(Arc::new(program))
    }

    /// A phrase with a space before it, or nothing for this machine.
    pub(crate) fn where_it_runs(&self) -> String {
        let host = self.remote.as_ref().map(|it| &it.host().name);
        host.map_or_else(String::new, |it| format!(" on the host `{it}`"))
    }

    async fn spawn(mut self, filter: Option<CallFilter>) -> Result<AgentProcess, String> {
        let cwd: PathBuf = self.cwd().into();
        // Looking up `.` inside it takes the same right as entering it.
        if !cwd.join(".").is_dir() {
            return Err(format!(
                "{} is not a folder that can be entered",
                cwd.display()
            ));
        }
        let nesting = env::var(NESTING_VARIABLE)
            .ok()
            .and_then(|it| it.parse().ok());
        let nesting: u32 = nesting.unwrap_or(0);
        if nesting >= MAX_NESTING {
            return Err(format!(
                "acp-server has started itself {MAX_NESTING} times over; give the inner one another configuration or `--agent`"
            ));
        }
        let own = self.agent.env.expand()?;

        let mut env = own.clone();
        env.push((MAX_DEPTH_VARIABLE.into(), self.depth_left.to_string()));
        env.push((NESTING_VARIABLE.into(), (nesting + 1).to_string()));
        let (peer, withheld, far_end) = match &self.remote {
            Some(remote) => {
                let words = iter::once(&self.agent.command).chain(&self.agent.args);
                let work = Work::Agent(words.map(String::as_str).collect());
                let far = remote.start(work, &cwd, &env).await.map_err(|it| it.0)?;
                (
                    Peer::new(far.carrier, far.input, far.output, filter),
                    Vec::new(),
                    Some(far.end),
                )
            }
            None => {
                let env = env
                    .into_iter()
                    .map(|(name, value)| (name.into(), value.into()));
                let spec = CommandSpec {
                    program: &self.agent.command,
                    args: &self.agent.args,
                    env: iter::once(("PWD".into(), cwd.clone().into()))
                        .chain(env)
                        .collect(),
                    cwd: &cwd,
                    key_variables: self.workspace.key_variables(),
                };
                let spawned = PipedProcess::spawn(&spec);
                let (process, stdin, stdout) =
                    spawned.map_err(|error| self.why_not_spawned(&error))?;
                (
                    Peer::new(process, stdin, stdout, filter),
                    spec.withheld_variables(),
                    None,
                )
            }
        };
        for (name, value) in &own {
            self.secrets.add(name, value);
        }
        let key_variable = own.into_iter().find_map(|(name, value)| {
            let is_key = name.ends_with("KEY") || name.ends_with("TOKEN");
            (is_key && !value.is_empty()).then_some(name)
        });
        Ok(AgentProcess {
            peer,
            key_variable,
            info: InitializeResponse::new(ProtocolVersion::V1),
            can_steer: false,
            steering_detaches_calls: false,
            launch: self,
            withheld,
            far_end,
        })
    }

    fn why_not_spawned(&self, error: &io::Error) -> String {
        let command = &self.agent.command;
        match error.kind() {
            io::ErrorKind::NotFound => format!(
                "`{command}`, or the interpreter on its first line, was not found; install it, or give its full path as `command`"
            ),
            io::ErrorKind::QuotaExceeded => error.to_string(),
            _ => format!("`{command}` cannot be run: {error}; check its `command`"),
        }
    }
}

impl AgentProcess {
    /// A request that should be answered soon.
    pub(crate) async fn request(
        &self,
        method: &str,
        params: impl Serialize,
    ) -> Result<Value, AgentError> {
        let limit = self.launch.request_timeout;
        let answer = Countdown::new(limit)
            .run(self.peer.request(method, params))
            .await;
        let answer = answer.unwrap_or(Err(RequestFailure::Silent(limit)));
        self.blame_host(answer.map_err(|cause| self.explain(method, &cause)))
            .await
    }

    /// Gives the cause of a failure, if that is a lost connection to the agent's host.
    pub(crate) async fn blame_host<T>(
        &self,
        result: Result<T, AgentError>,
    ) -> Result<T, AgentError> {
        let Err(mut failure) = result else {
            return result;
        };
        if let Some(end) = self.far_end.clone().filter(|_| failure.has_exited)
            && let Err(error) = end.await
        {
            failure.summary = format!("`{}` was cut off: {error}.", self.launch.name);
        }
        Err(failure)
    }

    pub(crate) fn explain(&self, stage: &str, cause: &RequestFailure) -> AgentError {
        let LaunchSpec {
            name,
            agent,
            secrets,
            ..
        } = &self.launch;
        let command = &agent.command;
        let host = self.launch.where_it_runs();
        let mut summary = format!("`{name}` ({command}){host} failed at {stage}: {cause}.");
        match cause {
            _ if cause.needs_login() => {
                summary = format!("`{name}` needs a login{host}. {}", self.login_steps())
            }
            RequestFailure::Exited(Some(status)) if status.code() == Some(127) => {
                summary.push_str(match self.far_end {
                    Some(_) => " It or a program that it needs is missing; install it there, or give its full path.",
                    None => " A program that it needs is missing; set `PATH` under its `env`.",
                });
            }
            _ if stage == "initialize" => {
                summary.push_str(" Check that its `command` and `args` start an ACP agent.")
            }
            _ => {}
        }
        let said = cause.message();
        let stderr =
            Some(self.peer.stderr_tail()).filter(|tail| !tail.is_empty() && !cause.needs_login());
        let stderr = stderr.map(|tail| format!("The end of its stderr:\n{tail}"));
        let details: Vec<_> = said.into_iter().chain(stderr).collect();
        AgentError {
            summary,
            details: secrets.hide(&details.join("\n")),
            needs_login: cause.needs_login(),
            has_exited: matches!(cause, RequestFailure::Exited(_)),
            is_rejection: matches!(cause, RequestFailure::Refused(_)),
        }
    }

    fn login_steps(&self) -> String {
        let ways = self
            .info
            .auth_methods
            .iter()
            .take(4)
            .map(|method| match method {
                AuthMethod::Terminal(terminal) => {
                    let args: Vec<_> = terminal
                        .args
                        .iter()
                        .take(8)
                        .map(|it| one_line(it))
                        .collect();
                    format!("run `{}` in a terminal", self.launch.command_line(&args))
                }
                other => match other.description() {
                    Some(description) => {
                        format!("{} ({})", one_line(other.name()), one_line(description))
                    }
                    None => one_line(other.name()),
                },
            });
        let ways = ways.collect::<Vec<_>>().join("; or ");
        let mut steps = String::from("Log in with its own program, or ");
        steps += &match &self.key_variable {
            Some(name) => format!(
                "check `{name}` under its `env`; some agents must also be told to use a key."
            ),
            None => "give it a key under its `env`.".to_owned(),
        };
        if !ways.is_empty() {
            steps += &format!(" It offers: {ways}.");
        }
        if !self.withheld.is_empty() {
            let names = self.withheld.join(", ");
            steps += &format!(" These variables were withheld from it: {names}.");
        }
        steps
    }
}
