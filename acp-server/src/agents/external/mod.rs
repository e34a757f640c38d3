//! Other programs that speak ACP, as subagents and as the lead.
//!
//! Invariant: a program's output is untrusted input. Whatever it writes, or
//! fails to read, costs bounded memory and can fail only its own work.

mod asking;
mod conversation;

pub(crate) mod lead;

mod subagent;
mod turn;

use std::path::Path;
use std::time::Duration;

use self::conversation::Conversation;

use crate::acp_client::program::Launch;

pub(super) use self::subagent::{Roster, Subagent};
use crate::config::{Config, ExternalAgentConfig};
use crate::workspace::Workspace;

/// Starts an agent in `cwd`, opens a session and ends it all. The error is one line, with the fix.
pub(crate) async fn check(
    name: &str,
    agent: &ExternalAgentConfig,
    config: &Config,
    cwd: &Path,
) -> Result<(), String> {
    let workspace = Workspace::new(cwd.to_owned(), Vec::new()).withholding(config.key_variables());
    let mut launch = Launch::new(name, agent, &workspace, &config.limits, 1);
    launch.patience = Duration::from_secs(30);
    let opened = async { Conversation::new(launch.start(None).await?, &[]).await };
    let result = opened.await.map(drop);
    crate::os::process::teardowns_finished().await;
    result.map_err(|failure| failure.to_string())
}
