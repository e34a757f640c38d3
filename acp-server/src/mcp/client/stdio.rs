//! A server that is a child process.

use std::io;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::mcp::secrets::Secrets;
use crate::os::process::{PipedProcess, scrub_environment};
use crate::text::lines::{Line, LineReader};
use crate::workspace::Workspace;

pub(super) const FIX: &str =
    "try its command in a terminal, and give it any keys that it needs in its `env`";

const MAX_LINE_BYTES: usize = 16 * 1024 * 1024;
/// More lines than this in one window, other than answers, are a flood.
const MAX_UNASKED_LINES: u32 = 20_000;
const FLOOD_WINDOW: Duration = Duration::from_secs(10);
/// How far apart a program's exit and the end of its output may be.
const EXIT_LAG: Duration = Duration::from_millis(500);

pub(super) struct Program {
    process: PipedProcess,
    faults: Arc<Faults>,
}

/// What was wrong with a program's output.
#[derive(Default)]
struct Faults {
    first_stray_line: OnceLock<String>,
    fatal: OnceLock<&'static str>,
}

/// Unlike rmcp's own transport, this gives up on a flood and keeps what explains a failure.
pub(super) struct Pipes {
    input: Arc<Mutex<Option<ChildStdin>>>,
    messages: BoxStream<'static, ServerJsonRpcMessage>,
}

impl Program {
    pub(super) fn start(
        program: &str,
        args: &[String],
        env: Vec<(String, String)>,
        workspace: &Workspace,
    ) -> Result<(Self, Pipes), String> {
        let mut command = Command::new(program);
        scrub_environment(&mut command, std::env::vars_os(), workspace.key_variables());
        command.args(args).envs(env).current_dir(workspace.cwd());
        let (process, stdin, stdout) = PipedProcess::spawn(command).map_err(|error| {
            format!("`{program}` cannot be started ({error}); install it, or give its full path as `command`")
        })?;
        let faults = Arc::<Faults>::default();
        let pipes = Pipes {
            input: Arc::new(Mutex::new(Some(stdin))),
            messages: messages(stdout, Arc::clone(&faults)),
        };
        Ok((Self { process, faults }, pipes))
    }

    /// Resolves once the program has exited and its last answers have had time to arrive.
    /// Its output may never end, if a descendant holds it open.
    pub(super) async fn exited(&self) {
        self.process.exited().await;
        sleep(EXIT_LAG).await;
    }

    pub(super) async fn why_gone(&self) -> String {
        if let Some(fault) = self.faults.fatal.get() {
            return (*fault).to_owned();
        }
        match timeout(EXIT_LAG, self.process.exited()).await {
            Ok(Some(status)) => format!("it ended ({status})"),
            _ => "it closed its input or output".to_owned(),
        }
    }

    /// What it printed besides messages, as clauses that follow a cause.
    pub(super) fn last_words(&self, secrets: &Secrets) -> String {
        let mut words = String::new();
        if let Some(line) = self.faults.first_stray_line.get() {
            words += &format!("; it printed \"{}\", which is not MCP", secrets.quote(line));
        }
        let stderr = secrets.quote(&self.process.stderr_tail());
        if !stderr.is_empty() {
            words += &format!("; its stderr ends with \"{stderr}\"");
        }
        words
    }
}

/// Skips stray lines, since many servers print a banner or a log among their messages.
fn messages(stdout: ChildStdout, faults: Arc<Faults>) -> BoxStream<'static, ServerJsonRpcMessage> {
    let reader = Reader {
        lines: LineReader::new(stdout, MAX_LINE_BYTES),
        window_start: Instant::now(),
        unasked: 0,
        faults,
    };
    let messages = stream::unfold(reader, async |mut reader| {
        Some((reader.next().await?, reader))
    });
    messages.fuse().boxed()
}

struct Reader {
    lines: LineReader<ChildStdout>,
    window_start: Instant,
    unasked: u32,
    faults: Arc<Faults>,
}

impl Reader {
    async fn next(&mut self) -> Option<ServerJsonRpcMessage> {
        let fault = loop {
            let Line::Whole(line) = self.lines.next().await.ok()?? else {
                break "it wrote a line of more than 16 MiB";
            };
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_start_matches('\u{feff}').trim();
            match serde_json::from_str(line) {
                Ok(answer @ (JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))) => {
                    return Some(answer);
                }
                _ if self.is_flooding() => break "it flooded its output",
                Ok(message) => return Some(message),
                Err(_) if line.is_empty() => {}
                Err(_) => _ = self.faults.first_stray_line.get_or_init(|| line.to_owned()),
            }
        };
        self.faults.fatal.get_or_init(|| fault);
        None
    }

    fn is_flooding(&mut self) -> bool {
        if self.window_start.elapsed() > FLOOD_WINDOW {
            (self.window_start, self.unasked) = (Instant::now(), 0);
        }
        self.unasked += 1;
        self.unasked > MAX_UNASKED_LINES
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let input = Arc::clone(&self.input);
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let mut input = input.lock().await;
            let input = input.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
            input.write_all(&line).await?;
            input.flush().await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.messages.next().await
    }

    async fn close(&mut self) -> io::Result<()> {
        self.input.lock().await.take();
        Ok(())
    }
}
