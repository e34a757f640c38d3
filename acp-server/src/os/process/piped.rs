//! A child process that is spoken to over stdin and stdout, such as an agent or an MCP server.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{SetOnce, oneshot};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::{CommandSpec, ProcessGroup};

/// How long a program gets to exit by itself once its stdin is closed.
const EOF_GRACE: Duration = Duration::from_secs(1);
/// How long its group gets between SIGTERM and SIGKILL.
const TERM_GRACE: Duration = Duration::from_secs(2);
/// How long to wait for the end of stderr, which a descendant may keep open, or for a kill.
const EXIT_GRACE: Duration = Duration::from_millis(100);
const TAIL_BYTES: usize = 4096;

static TEARDOWNS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// Waits until every [`PipedProcess`] that has been dropped is gone, which takes three seconds at most.
pub(crate) async fn teardowns_finished() {
    TEARDOWNS.close();
    TEARDOWNS.wait().await;
}

/// A running program. To end it, drop this and its stdin: in the background,
/// its group then gets a moment to exit, then SIGTERM, then SIGKILL.
#[derive(Debug)]
pub(crate) struct PipedProcess {
    pub(crate) status: Arc<ProcessStatus>,
    release: Option<oneshot::Sender<TaskTrackerToken>>,
}

/// What is known of a [`PipedProcess`], also after that is dropped.
#[derive(Debug, Default)]
pub(crate) struct ProcessStatus {
    exit: SetOnce<Option<ExitStatus>>,
    stderr: Mutex<VecDeque<u8>>,
}

impl PipedProcess {
    /// Starts `spec` in its own process group, with pipes for all three streams.
    pub(crate) fn spawn(spec: &CommandSpec<'_>) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut group = ProcessGroup::spawn(spec, std::array::from_fn(|_| Stdio::piped()), None)?;
        let child = &mut group.child;
        let pipes = (child.stdin().take()).zip(child.stdout().take());
        let ((stdin, stdout), stderr) =
            (pipes.zip(child.stderr().take())).ok_or(io::ErrorKind::BrokenPipe)?;

        let status = Arc::<ProcessStatus>::default();
        let (release, released) = oneshot::channel();
        tokio::spawn(supervise(group, stderr, Arc::clone(&status), released));
        let release = Some(release);
        Ok((Self { status, release }, stdin, stdout))
    }
}

impl ProcessStatus {
    /// Resolves when the program has exited and its stderr has been read.
    /// `None` if the system does not tell the status.
    pub(crate) fn exited(
        self: &Arc<Self>,
    ) -> impl Future<Output = Option<ExitStatus>> + Send + use<> {
        let state = Arc::clone(self);
        async move { *state.exit.wait().await }
    }

    /// The last 4 KiB of its stderr so far, without colours or other control codes.
    pub(crate) fn stderr_tail(&self) -> String {
        let mut tail = self.stderr.lock();
        let text = String::from_utf8_lossy(tail.make_contiguous());
        let is_hidden = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
        console::strip_ansi_codes(text.trim()).replace(is_hidden, "")
    }
}

impl Drop for PipedProcess {
    fn drop(&mut self) {
        if let Some(release) = self.release.take() {
            // This fails only if the group is gone already.
            let _ = release.send(TEARDOWNS.token());
        }
    }
}

async fn supervise(
    mut group: ProcessGroup,
    stderr: ChildStderr,
    state: Arc<ProcessStatus>,
    mut released: oneshot::Receiver<TaskTrackerToken>,
) {
    let mut reading = tokio::spawn(keep_tail(stderr, Arc::clone(&state)));
    let _teardown = tokio::select! {
        _ = group.wait() => None,
        token = &mut released => token.ok(),
    };
    let status = timeout(EOF_GRACE, group.wait()).await;
    if let Ok(status) = &status {
        let _ = timeout(EXIT_GRACE, &mut reading).await;
        let _ = state.exit.set(status.as_ref().ok().copied());
    }
    let _ = timeout(TERM_GRACE, group.terminate()).await;
    group.kill();
    let status = timeout(EXIT_GRACE, group.wait()).await;
    let _ = state.exit.set(status.ok().and_then(Result::ok));
    reading.abort();
}

/// Keeps the end of stderr. Nothing is logged: only the owner knows which secrets the program was given.
async fn keep_tail(mut stderr: ChildStderr, state: Arc<ProcessStatus>) {
    let mut buffer = vec![0; 4 * TAIL_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        let mut tail = state.stderr.lock();
        tail.extend(&buffer[..length]);
        if let Some(excess @ 1..) = tail.len().checked_sub(TAIL_BYTES) {
            // Half of a secret would not be recognised, so the cut is between words.
            let word = tail.range(excess..).position(u8::is_ascii_whitespace);
            tail.drain(..excess + word.unwrap_or(0));
        }
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    const DEADLINE: Duration = Duration::from_secs(20);

    fn shell(script: &str) -> (PipedProcess, ChildStdin, ChildStdout) {
        let spec = CommandSpec {
            program: "sh",
            args: &["-c".to_owned(), script.to_owned()],
            env: Vec::new(),
            cwd: ".".as_ref(),
            key_variables: &[],
        };
        PipedProcess::spawn(&spec).unwrap()
    }

    #[tokio::test]
    async fn an_exit_comes_with_the_end_of_stderr() {
        let (process, ..) = shell(r"seq 9000 >&2; printf '\033[31mlast\033[0m\n' >&2; exit 3");

        let status = timeout(DEADLINE, process.status.exited()).await.unwrap();

        assert_eq!(status.unwrap().code(), Some(3));
        let tail = process.status.stderr_tail();
        assert!(tail.ends_with("9000\nlast") && tail.len() <= TAIL_BYTES);
    }

    #[tokio::test]
    async fn teardown_goes_as_far_as_it_must() {
        let cases = [
            ("echo; cat", None),
            ("echo; exec sleep 60", Some(15)),
            ("trap '' TERM; sleep 60 & echo; wait", Some(9)),
        ];
        for (script, signal) in cases {
            let (process, stdin, mut stdout) = shell(script);
            stdout.read_u8().await.unwrap();
            let exited = process.status.exited();

            drop((process, stdin));

            let status = timeout(DEADLINE, exited).await.unwrap();
            assert_eq!(status.unwrap().signal(), signal, "{script}");
            // The pipe ends only when no descendant holds it.
            let end = timeout(DEADLINE, stdout.read_u8()).await.unwrap();
            assert!(end.is_err());
        }
    }
}
