//! Carries out the calls that a lead makes to the `pool` MCP server.

use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use tokio::time::Instant;

use crate::agents::Context;
use crate::agents::delegation::{self, CallRow};
use crate::mcp::bridge::Delegator;
use crate::tools::ToolOutput;
use crate::tools::task::DelegationCall;

#[async_trait]
impl Delegator for Context {
    async fn delegate(
        &self,
        tool: &str,
        call: Result<DelegationCall, String>,
        deadline: Instant,
    ) -> ToolOutput {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let id = format!("pool-call-{}", CALLS.fetch_add(1, Ordering::Relaxed)).into();
        let options = delegation::DelegationOptions {
            deadline: Some(deadline),
            ..Default::default()
        };
        let result = async { delegation::call_in_row(&id, call?, options, self).await }.await;
        result.unwrap_or_else(|refusal| {
            // The lead's own row for this call is hidden, so a refusal needs a new row.
            let row = CallRow::open(id, format!("Refused call to {tool}"), self.scope.clone());
            row.close(Some(refusal.clone()));
            ToolOutput::error(refusal)
        })
    }
}
