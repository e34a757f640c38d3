//! One far `sh` that runs a call of `far.sh`, and what it means when that ends early.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::timeout;

use super::backend::{HostError, Place, Result, in_brackets, said_by};
use super::relay::skip_past;
use super::script::FUNCTIONS;
use crate::os::process::{PipedProcess, ProcessStatus};

/// From the end of a channel's output to its exit.
const EXIT_LAG: Duration = Duration::from_secs(2);
const MAX_FIELD_BYTES: u64 = 1 << 20;

pub(super) const CUT_SHORT: &str = "a transfer was cut short";
pub(super) const TRY_AGAIN: &str = "try again, and check the connection";
const FREE_SPACE: &str = "free some space there, or give the host another `folder`";

/// Words on stderr, with their cause and its fix.
const FAULTS: [(&[&str], &str, &str); 4] = [
    (
        &["git was not found"],
        "it has no git",
        "install git there, or put it in the image",
    ),
    (
        &[
            "No space left",
            "Disk quota exceeded",
            "Out of diskspace",
            "unable to write",
        ],
        "its disk is full",
        FREE_SPACE,
    ),
    (
        &["the folder cannot be made"],
        "the folder for copies cannot be made",
        "give the host a `folder` that can be written",
    ),
    (
        &[
            "early EOF",
            "pack is corrupted",
            "sha1 did not match",
            "inflate",
            "bad pack",
            "pack signature",
        ],
        CUT_SHORT,
        TRY_AGAIN,
    ),
];

pub(super) struct Channel {
    pub(super) process: PipedProcess,
    pub(super) stdin: ChildStdin,
    pub(super) replies: Replies,
}

/// A channel's output.
pub(super) struct Replies {
    pub(super) stdout: BufReader<ChildStdout>,
    /// Starts each reply. It is random, so no other output has it.
    pub(super) mark: String,
    pub(super) link: Link,
}

/// What can tell why a channel has ended.
#[derive(Clone)]
pub(super) struct Link {
    place: Arc<dyn Place>,
    status: Arc<ProcessStatus>,
}

impl Channel {
    pub(super) async fn open(place: &Arc<dyn Place>, call: &[u8]) -> Result<Self> {
        let (process, mut stdin, stdout) = place.shell().await?;
        let mark = format!("{:032x}", fastrand::u128(..));
        // With the braces, `sh` reads all of it before it runs any, and the rest of stdin is ours.
        let start = format!("{{\n{FUNCTIONS}mark={mark}\n");
        // If this fails, no reply comes, and reading says why.
        _ = stdin
            .write_all(&[start.as_bytes(), call, b"\nexit\n}\n"].concat())
            .await;
        let replies = Replies {
            stdout: BufReader::with_capacity(64 * 1024, stdout),
            mark: format!("\x1e{mark}"),
            link: Link {
                place: Arc::clone(place),
                status: Arc::clone(&process.status),
            },
        };
        Ok(Self {
            process,
            stdin,
            replies,
        })
    }

    /// Sends `request`, and gives the reply to it. The far side may fail before it has read all.
    pub(super) async fn ask<const N: usize>(
        &mut self,
        mut request: impl AsyncRead + Unpin,
    ) -> Result<[String; N]> {
        let sending = async {
            _ = tokio::io::copy(&mut request, &mut self.stdin).await;
            std::future::pending().await
        };
        tokio::select! { reply = self.replies.next() => reply, never = sending => never }
    }
}

impl Replies {
    pub(super) async fn next<const N: usize>(&mut self) -> Result<[String; N]> {
        if skip_past(&mut self.stdout, self.mark.as_bytes())
            .await
            .is_some()
            && let Some(fields) = self.fields().await
        {
            return Ok(fields);
        }
        Err(self.link.failure().await)
    }

    /// The fields that follow a mark. `None` if the output ends first.
    pub(super) async fn fields<const N: usize>(&mut self) -> Option<[String; N]> {
        let mut fields = std::array::from_fn(|_| String::new());
        for field in &mut fields {
            let (mut bounded, mut bytes) = ((&mut self.stdout).take(MAX_FIELD_BYTES), Vec::new());
            bounded.read_until(0, &mut bytes).await.ok()?;
            *field = String::from_utf8_lossy(bytes.strip_suffix(b"\0")?).into_owned();
        }
        Some(fields)
    }
}

impl Link {
    /// Call this when the output has ended too early.
    pub(super) async fn failure(&self) -> HostError {
        self.known_failure().await.unwrap_or_else(|| {
            let said = in_brackets(&said_by(&self.status));
            let by_hand = self.place.by_hand();
            format!("the far shell ended early{said}; try again, and check it with `{by_hand}`")
                .into()
        })
    }

    pub(super) async fn known_failure(&self) -> Option<HostError> {
        let exit = timeout(EXIT_LAG, self.status.exited()).await;
        let code = exit.ok().flatten().and_then(|it| it.code());
        let (all, said) = (self.status.stderr_tail(), said_by(&self.status));
        let fault = FAULTS
            .iter()
            .find(|(words, ..)| words.iter().any(|it| all.contains(it)));
        let fault = fault.map(|(_, cause, fix)| format!("{cause} ({said}); {fix}").into());
        self.place.diagnose(code, &said).await.or(fault)
    }
}
