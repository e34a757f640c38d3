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
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::mcp::secrets::Secrets;
use crate::mcp::workspace_code::imports_from_working_directory;
use crate::os::process::{CommandSpec, PipedProcess};
use crate::text::lines::{Line, LineReader};
use crate::workspace::Workspace;

pub(super) const FIX: &str =
    "try its command in a terminal, and give it any keys that it needs in its `env`";

const MAX_LINE_BYTES: usize = 16 * 1024 * 1024;
/// More lines than this in one window, other than responses, are a flood.
const MAX_UNSOLICITED_LINES: u32 = 20_000;
const FLOOD_WINDOW: Duration = Duration::from_secs(10);
/// How far apart a program's exit and the end of its output may be.
const EXIT_LAG: Duration = Duration::from_millis(500);

pub(super) struct ServerProcess {
    process: PipedProcess,
    faults: Arc<OutputFaults>,
}

/// What was wrong with a program's output.
#[derive(Default)]
struct OutputFaults {
    first_stray_line: OnceLock<String>,
    fatal: OnceLock<&'static str>,
}

/// Unlike rmcp's own transport, this gives up on a flood and keeps what explains a failure.
pub(super) struct StdioTransport {
    input: Arc<Mutex<Option<ChildStdin>>>,
    messages: BoxStream<'static, ServerJsonRpcMessage>,
}

impl ServerProcess {
    pub(super) fn start(
        program: &str,
        args: &[String],
        env: Vec<(String, String)>,
        workspace: &Workspace,
    ) -> Result<(Self, StdioTransport), String> {
        let safe_path = imports_from_working_directory(program, args)
            .then(|| ("PYTHONSAFEPATH".to_owned(), "1".to_owned()));
        let spec = CommandSpec {
            program,
            args,
            env: (safe_path.into_iter().chain(env))
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            cwd: workspace.cwd(),
            key_variables: workspace.key_variables(),
        };
        let (process, stdin, stdout) = PipedProcess::spawn(&spec).map_err(|error| {
            format!("`{program}` cannot be started ({error}); install it, or give its full path as `command`")
        })?;
        let faults = Arc::<OutputFaults>::default();
        let transport = StdioTransport {
            input: Arc::new(Mutex::new(Some(stdin))),
            messages: messages(stdout, Arc::clone(&faults)),
        };
        Ok((Self { process, faults }, transport))
    }

    /// Resolves once the program has exited and its last responses have had time to arrive.
    /// Its output may never end, if a descendant holds it open.
    pub(super) async fn exited(&self) {
        self.process.status.exited().await;
        sleep(EXIT_LAG).await;
    }

    pub(super) async fn disconnect_cause(&self) -> String {
        if let Some(fault) = self.faults.fatal.get() {
            return (*fault).to_owned();
        }
        match timeout(EXIT_LAG, self.process.status.exited()).await {
            Ok(Some(status)) => format!("it ended ({status})"),
            _ => "it closed its input or output".to_owned(),
        }
    }

    /// What the program printed besides messages, as clauses that follow a cause.
    pub(super) fn other_output(&self, secrets: &Secrets) -> String {
        let mut clauses = String::new();
        if let Some(line) = self.faults.first_stray_line.get() {
            clauses += &format!("; it printed \"{}\", which is not MCP", secrets.quote(line));
        }
        let stderr = secrets.quote(&self.process.status.stderr_tail());
        if !stderr.is_empty() {
            clauses += &format!("; its stderr ends with \"{stderr}\"");
        }
        clauses
    }
}

/// Skips stray lines, since many servers print a banner or a log among their messages.
fn messages(
    stdout: ChildStdout,
    faults: Arc<OutputFaults>,
) -> BoxStream<'static, ServerJsonRpcMessage> {
    let reader = MessageReader {
        lines: LineReader::new(stdout, MAX_LINE_BYTES),
        window_start: Instant::now(),
        unsolicited: 0,
        faults,
    };
    let messages = stream::unfold(reader, async |mut reader| {
        Some((reader.next().await?, reader))
    });
    messages.fuse().boxed()
}

struct MessageReader {
    lines: LineReader<ChildStdout>,
    window_start: Instant,
    unsolicited: u32,
    faults: Arc<OutputFaults>,
}

impl MessageReader {
    async fn next(&mut self) -> Option<ServerJsonRpcMessage> {
        let fault = loop {
            let Line::Whole(line) = self.lines.next().await.ok()?? else {
                break "it wrote a line of more than 16 MiB";
            };
            let line = String::from_utf8_lossy(&line);
            let line = line.trim_start_matches('\u{feff}').trim();
            match serde_json::from_str(line) {
                Ok(response @ (JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_))) => {
                    return Some(response);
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
            (self.window_start, self.unsolicited) = (Instant::now(), 0);
        }
        self.unsolicited += 1;
        self.unsolicited > MAX_UNSOLICITED_LINES
    }
}

impl Transport<RoleClient> for StdioTransport {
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
