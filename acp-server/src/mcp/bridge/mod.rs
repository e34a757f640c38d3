//! The MCP server through which an external lead delegates.
//!
//! The lead starts this same binary as a stdio server. That process only relays
//! bytes to a private socket, so the calls are carried out here.

#[cfg(all(unix, not(demo_build)))]
mod service;
#[cfg_attr(any(not(unix), demo_build), path = "no_socket.rs")]
mod socket;
#[cfg(test)]
mod tests;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::{McpServer, McpServerStdio};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::socket::Socket;
pub(crate) use self::socket::relay;
use crate::models::ToolSpec;
use crate::tools::ToolOutput;
use crate::tools::task::DelegationCall;

/// The server's name, which leads put into the titles of their calls.
pub(crate) const NAME: &str = "pool";

/// The hidden subcommand that runs [`relay`].
pub(crate) const SUBCOMMAND: &str = "mcp-relay";

/// A listening server. Dropping it ends its connections and removes its socket.
pub(crate) struct Bridge {
    service: PoolService,
    socket: Socket,
    program: PathBuf,
}

/// What the connections of one bridge share.
#[derive(Clone)]
#[cfg_attr(not(unix), allow(dead_code, reason = "no socket leads to it"))]
struct PoolService {
    tools: Arc<[ToolSpec]>,
    caller: Arc<Mutex<Option<Caller>>>,
}

#[derive(Clone)]
#[cfg_attr(not(unix), allow(dead_code, reason = "no socket leads to it"))]
struct Caller {
    delegator: Arc<dyn Delegator>,
    detached: CancellationToken,
}

/// While this lives, calls go to one [`Delegator`]. Dropping it abandons the running calls.
#[must_use = "calls are refused once this is dropped"]
pub(crate) struct Attachment {
    service: PoolService,
    detached: CancellationToken,
}

/// Carries out the calls that arrive.
#[async_trait]
pub(crate) trait Delegator: Send + Sync {
    /// Answers a call of `tool` by `deadline`. `call` is an error if its arguments are invalid.
    async fn delegate(
        &self,
        tool: &str,
        call: Result<DelegationCall, String>,
        deadline: Instant,
    ) -> ToolOutput;
}

impl Bridge {
    pub(crate) fn open(specs: Vec<ToolSpec>) -> io::Result<Self> {
        let service = PoolService::new(specs);
        Ok(Self {
            program: this_program()?,
            socket: Socket::listen(service.clone())?,
            service,
        })
    }

    /// The entry for the lead's `session/new`. It needs no environment, since some agents pass none on.
    pub(crate) fn server(&self) -> McpServer {
        let args = [SUBCOMMAND, self.socket.address()].map(str::to_owned);
        McpServer::Stdio(McpServerStdio::new(NAME, &self.program).args(args.into()))
    }

    /// Sends calls to `delegator` until the result is dropped.
    pub(crate) fn attach(&self, delegator: Arc<dyn Delegator>) -> Attachment {
        self.service.attach(delegator)
    }
}

impl PoolService {
    fn new(specs: Vec<ToolSpec>) -> Self {
        Self {
            tools: specs.into(),
            caller: Arc::default(),
        }
    }

    fn attach(&self, delegator: Arc<dyn Delegator>) -> Attachment {
        let detached = CancellationToken::new();
        *self.caller.lock() = Some(Caller {
            delegator,
            detached: detached.clone(),
        });
        Attachment {
            service: self.clone(),
            detached,
        }
    }
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.detached.cancel();
        let mut caller = self.service.caller.lock();
        // A later attachment may have taken this one's place.
        caller.take_if(|caller| caller.detached.is_cancelled());
    }
}

/// A path that starts this program, even after an upgrade has replaced or removed its file.
fn this_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    if cfg!(target_os = "linux") && !path.exists() {
        return Ok(format!("/proc/{}/exe", std::process::id()).into());
    }
    Ok(path)
}
