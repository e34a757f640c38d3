//! Stands in for `server` in the build for `cargo demo`, which leaves out the MCP library.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::config::{Config, McpServerConfig};
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::workspace::Workspace;

const NO_MCP: &str = "This build has no MCP; install acp-server with `cargo install`.";

pub(super) struct ManagedServer {
    pub(super) config: McpServerConfig,
    pub(super) is_approved: AtomicBool,
}

pub(crate) async fn check(_: &McpServerConfig, _: &Config) -> Result<usize, String> {
    Err(NO_MCP.to_owned())
}

impl ManagedServer {
    pub(super) fn new(config: McpServerConfig, is_approved: bool) -> Arc<Self> {
        Arc::new(Self {
            config,
            is_approved: is_approved.into(),
        })
    }

    pub(super) fn is_running(&self) -> bool {
        false
    }

    pub(super) async fn run(self: Arc<Self>, _: Workspace, _: Duration, _: impl Future) {}

    pub(super) async fn tools(&self) -> Arc<[ToolSpec]> {
        Arc::default()
    }

    pub(super) fn notify(&self, _: &str, _: &str) {}

    pub(super) fn take_notices(&self) -> Vec<String> {
        vec![NO_MCP.to_owned()]
    }

    pub(super) async fn call(&self, _: &str, _: Map<String, Value>) -> ToolOutput {
        ToolOutput::error(NO_MCP)
    }
}
