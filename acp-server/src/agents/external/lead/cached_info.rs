//! The lead's login methods and MCP transports, cached from its last start for the reply to `initialize`.
//!
//! Starting an agent takes seconds, and the process could not serve a session
//! afterwards, since the session's folder is not yet known.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use acp_schema::{AuthMethod, McpCapabilities};
use serde::{Deserialize, Serialize};

use crate::acp_client::process::{AgentProcess, LaunchSpec};

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct CachedLeadInfo {
    pub(super) methods: Vec<AuthMethod>,
    pub(super) mcp: McpCapabilities,
}

impl CachedLeadInfo {
    pub(super) fn of(lead: &AgentProcess) -> Self {
        Self {
            methods: lead.info.auth_methods.clone(),
            mcp: lead.info.agent_capabilities.mcp_capabilities.clone(),
        }
    }

    /// The cache file, beside the database. Each command line has its own.
    pub(super) fn file(database: &Path, lead: &LaunchSpec) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (&lead.name, lead.command_line(&[])).hash(&mut hasher);
        database.with_file_name(format!("lead-{:016x}.json", hasher.finish()))
    }

    /// A missing or damaged file costs only a start of the lead.
    pub(super) async fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&tokio::fs::read(file).await.ok()?).ok()
    }

    pub(super) async fn write(&self, file: &Path) {
        let may_be_secret = |it: &_| matches!(it, AuthMethod::Terminal(it) if !it.env.is_empty());
        let result = if self.methods.iter().any(may_be_secret) {
            tokio::fs::remove_file(file).await
        } else if Self::read(file).await.as_ref() == Some(self) {
            Ok(())
        } else {
            tokio::fs::write(file, serde_json::json!(self).to_string()).await
        };
        if let Err(error) = result {
            tracing::debug!(%error, "the lead's login methods are not kept");
        }
    }
}
