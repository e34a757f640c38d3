//! A host that is reached through the user's `ssh`, over one shared connection.

use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;
use futures::FutureExt;
use tempfile::TempDir;
use tokio::io::BufReader;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;

use super::backend::{
    Backend, HostError, Piped, Place, Programs, Queue, Result, in_brackets, said_by,
};
use super::relay::skip_past;
use crate::os::process::PipedProcess;

/// These come before the user's configuration, and so overrule it.
const OPTIONS: [&str; 12] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "ControlPersist=no",
    "ConnectTimeout=20",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
];
/// The account's profile sets the `PATH` that has its compilers.
const SHELL: &str = r#"exec "$SHELL" -lc "exec sh""#;
/// What `ssh` exits with after an error of its own.
const FAILED: i32 = 255;

pub(super) struct Ssh {
    destination: String,
    programs: Programs,
    /// When it ended, and how.
    last_try: Mutex<Option<(Instant, Result<SharedConnection>)>>,
}

/// Lasts until it is dropped, or the connection is lost.
struct SharedConnection {
    process: PipedProcess,
    _streams: (ChildStdin, BufReader<ChildStdout>),
    /// Holds the socket, for this user alone.
    folder: TempDir,
}

impl Ssh {
    pub(super) fn new(destination: &str, programs: Programs) -> Self {
        Self {
            destination: destination.to_owned(),
            programs,
            last_try: Mutex::default(),
        }
    }

    fn spawn(&self, folder: &TempDir, is_master: bool, command: &str) -> Result<Piped> {
        let socket = folder.path().join("s").to_string_lossy().replace('%', "%%");
        let role = if is_master {
            "-oControlMaster=yes"
        } else {
            "-oControlMaster=no"
        };
        // OpenSSH for Windows cannot share a connection.
        let sharing = [role, "-S", &socket].into_iter().filter(|_| cfg!(unix));
        let rest = sharing
            .chain(["--", &self.destination, command])
            .map(str::to_owned);
        let args = OPTIONS.iter().map(|it| format!("-o{it}")).chain(rest);
        self.programs
            .spawn("ssh", &Vec::from_iter(args), Vec::new())
    }

    async fn connect(&self) -> Result<SharedConnection> {
        let folder = crate::os::files::private_folder(&std::env::temp_dir(), "acp-ssh");
        let folder = folder
            .map_err(|error| format!("ssh has no folder for its socket: {error}; check TMPDIR"))?;
        let (process, stdin, stdout) = self.spawn(&folder, true, "echo acp-server; exec cat")?;
        let mut stdout = BufReader::new(stdout);
        if skip_past(&mut stdout, b"acp-server\n").await.is_none() {
            process.status.exited().await;
            return Err(self.explain(&said_by(&process.status)));
        }
        Ok(SharedConnection {
            process,
            _streams: (stdin, stdout),
            folder,
        })
    }

    fn explain(&self, said: &str) -> HostError {
        let ssh = self.by_hand();
        let fix = if said.contains("has changed") {
            format!("if the machine was reinstalled, remove its old key as `{ssh}` tells you")
        } else if said.contains("Host key verification failed") {
            format!("run `{ssh}` once in a terminal, and accept the key if it is the machine's")
        } else if said.contains("Permission denied") {
            "no password can be asked for, so use `ssh-copy-id`, and `ssh-add` for a key with a passphrase".to_owned()
        } else {
            format!("check the network and `destination`, with `{ssh}`")
        };
        format!("ssh could not connect ({said}); {fix}").into()
    }
}

#[async_trait]
impl Backend for Ssh {
    async fn place(self: Arc<Self>, _: &str, _: &Queue) -> Result<Arc<dyn Place>> {
        Ok(self)
    }

    async fn close(&self) {
        self.last_try.lock().await.take();
    }
}

#[async_trait]
impl Place for Ssh {
    async fn shell(&self) -> Result<Piped> {
        let began = Instant::now();
        let mut last = self.last_try.lock().await;
        // Those who have waited for a try that failed do not each make another.
        last.take_if(|(ended, result)| match result {
            Ok(shared) => shared.process.status.exited().now_or_never().is_some(),
            Err(_) => *ended < began,
        });
        let (_, result) = match &mut *last {
            Some(last) => last,
            none => {
                let result = self.connect().await;
                none.insert((Instant::now(), result))
            }
        };
        self.spawn(&result.as_ref().map_err(Clone::clone)?.folder, false, SHELL)
    }

    async fn diagnose(&self, code: Option<i32>, said: &str) -> Option<HostError> {
        let (said, ssh) = (in_brackets(said), self.by_hand());
        let lost =
            format!("the connection was lost{said}; try again, and check the network with `{ssh}`");
        code.is_none_or(|it| it == FAILED).then(|| lost.into())
    }

    fn by_hand(&self) -> String {
        format!("ssh {}", self.destination)
    }
}
