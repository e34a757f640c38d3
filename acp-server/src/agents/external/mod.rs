//! Other programs that speak ACP, as subagents and as the lead.

mod call_subject;
mod consent;
mod conversation;
mod nested_agents;
mod own_mode;
mod permission;

pub(crate) mod lead;

mod subagent;
mod turn;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use self::conversation::Conversation;

use crate::acp_client::process::LaunchSpec;

pub(super) use self::subagent::{ExternalSubagent, SubagentRegistry};
use crate::config::{Config, ExternalAgentConfig};
use crate::hosts::Remote;
use crate::workspace::Workspace;

/// Starts an agent in `cwd`, opens a session and stops the agent. The error is one line, with the fix.
pub(crate) async fn check(
    name: &str,
    agent: &ExternalAgentConfig,
    config: &Config,
    (cwd, remote): (&Path, Option<&Arc<Remote>>),
) -> Result<(), String> {
    let workspace = Workspace::new(cwd.to_owned(), Vec::new()).withholding(config.key_variables());
    let mut launch = LaunchSpec::new(name, agent, &workspace, &config.limits, 1);
    (launch.request_timeout, launch.remote) = (Duration::from_secs(30), remote.cloned());
    let opened = async {
        let mut conversation = Conversation::new(launch.start(None).await?, &[]).await?;
        own_mode::set(&mut conversation, false).await
    };
    let result = opened.await;
    crate::os::process::teardowns_finished().await;
    result.map_err(|failure| failure.to_string())
}
