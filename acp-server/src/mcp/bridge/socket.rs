//! Both ends of the socket between the relay and the server.

use std::io;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use super::PoolService;

/// Keeps a lack of file descriptors from becoming a busy loop.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// A socket in a folder that only this user can enter.
pub(super) struct Socket {
    address: String,
    _accepting: AbortOnDropHandle<()>,
    _folder: TempDir,
}

impl Socket {
    pub(super) fn listen(service: PoolService) -> io::Result<Self> {
        Self::listen_near(&std::env::temp_dir(), &service)
    }

    /// A socket's path holds only about 100 bytes, which a deep `parent` can exceed.
    pub(super) fn listen_near(parent: &Path, service: &PoolService) -> io::Result<Self> {
        let socket = Self::listen_in(parent, service);
        let socket = socket.or_else(|_| Self::listen_in("/tmp".as_ref(), service));
        socket.map_err(|error| {
            let fix = "set TMPDIR to a writable folder with a short path";
            io::Error::new(
                error.kind(),
                format!("no socket can be made ({error}); {fix}"),
            )
        })
    }

    fn listen_in(parent: &Path, service: &PoolService) -> io::Result<Self> {
        let folder = crate::os::files::private_folder(parent, "acp-server-")?;
        let address = folder.path().join("mcp").into_os_string().into_string();
        let address = address.map_err(|_| io::ErrorKind::InvalidFilename)?;
        let accepting = accept(UnixListener::bind(&address)?, service.clone());
        Ok(Self {
            address,
            _accepting: AbortOnDropHandle::new(tokio::spawn(accepting)),
            _folder: folder,
        })
    }

    pub(super) fn address(&self) -> &str {
        &self.address
    }
}

/// Serves any number of connections: a lead may restart its servers, or start one for each subagent.
async fn accept(listener: UnixListener, service: PoolService) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(service.clone().answer(stream))),
            Err(error) => {
                tracing::debug!(%error, "a connection from the lead was not accepted");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
        while connections.try_join_next().is_some() {}
    }
}

/// Copies stdin to the socket and the socket to stdout, until the server hangs up.
pub(crate) async fn relay(address: &Path) -> io::Result<()> {
    let (mut replies, mut requests) = UnixStream::connect(address).await?.into_split();
    // Dropping `requests` tells the server that the input has ended.
    tokio::spawn(async move { tokio::io::copy(&mut tokio::io::stdin(), &mut requests).await });
    let mut stdout = tokio::io::stdout();
    tokio::io::copy(&mut replies, &mut stdout).await?;
    stdout.flush().await
}
