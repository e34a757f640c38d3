//! A scripted MCP server, which runs in the test so that the test can wait on it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use serde_json::{Value, json};
use tempfile::TempDir;
use xtask::monitor::Monitor;

use crate::binary;

const MODERN: &str = "2026-07-28";

/// A server with three tools, listed one a page.
///
/// `reply` returns its arguments as the whole result, `hang` never answers,
/// and `die` hangs up. After a call of `reply` with `"grow": true`, it says that it has a fourth.
#[derive(Debug)]
pub struct MockMcp {
    state: Monitor<State>,
    port: u16,
    folder: TempDir,
}

#[derive(Debug, Default)]
struct State {
    ignored: &'static str,
    /// Whether it speaks only revision 2026-07-28.
    is_modern: bool,
    has_grown: bool,
    received: Vec<Value>,
    http_heads: String,
    hang_ups: usize,
}

enum Answer {
    Result(Value),
    Silence,
    HangUp,
}

impl Default for MockMcp {
    fn default() -> Self {
        Self::ignoring("")
    }
}

impl MockMcp {
    /// A server that never answers `method`.
    pub fn ignoring(method: &'static str) -> Self {
        let folder = TempDir::with_prefix("acp-e2e-").expect("a temporary folder");
        let socket = UnixListener::bind(folder.path().join("mcp")).expect("a socket");
        let tcp = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let port = tcp.local_addr().expect("a bound port").port();
        let state = Monitor::<State>::default();
        state.update(|state| state.ignored = method);
        serve(&state, move || Ok(socket.accept()?.0), serve_lines);
        serve(&state, move || Ok(tcp.accept()?.0), serve_http);
        Self {
            state,
            port,
            folder,
        }
    }

    /// A server that speaks only revision 2026-07-28, which has no `initialize`.
    pub fn modern() -> Self {
        let server = Self::default();
        server.state.update(|state| state.is_modern = true);
        server
    }

    /// The editor's entry for it as a stdio server. A shell runs `script`, in
    /// which `serve` relays the standard streams here until either side hangs up.
    pub fn stdio(&self, name: &str, script: &str) -> Value {
        let socket = self.folder.path().join("mcp");
        let (relay, socket) = (binary::path().display(), socket.display());
        let script = format!("serve() {{ '{relay}' mcp-relay '{socket}'; }}; {script}");
        json!({"name": name, "command": "/bin/sh", "args": ["-c", script], "env": []})
    }

    /// The editor's entry for it as an HTTP server.
    pub fn http(&self, name: &str) -> Value {
        let url = format!("http://127.0.0.1:{}/mcp", self.port);
        json!({"type": "http", "name": name, "url": url, "headers": []})
    }

    /// The messages with this method so far.
    pub fn received(&self, method: &str) -> Vec<Value> {
        self.state
            .read(|state| state.with_method(method).cloned().collect())
    }

    /// The request lines and headers so far.
    pub fn http_heads(&self) -> String {
        self.state.read(|state| state.http_heads.clone())
    }

    /// Waits for the first message with this method.
    #[track_caller]
    pub fn wait_for(&self, method: &str) -> Value {
        self.state
            .wait_for(method, |state| state.with_method(method).next().cloned())
    }

    /// Waits until a stdio connection has ended.
    #[track_caller]
    pub fn wait_until_closed(&self) {
        self.state
            .wait_until("the MCP server's end", |state| state.hang_ups > 0);
    }
}

impl State {
    fn with_method(&self, method: &str) -> impl Iterator<Item = &Value> {
        self.received
            .iter()
            .filter(move |it| it["method"] == method)
    }

    fn answer(&mut self, message: &Value) -> Answer {
        self.received.push(message.clone());
        let params = &message["params"];
        let revision = &params["_meta"]["io.modelcontextprotocol/protocolVersion"];
        if self.is_modern && revision != MODERN && message.get("id").is_some() {
            let data = json!({"supported": [MODERN], "requested": params["protocolVersion"]});
            let error =
                json!({"code": -32022, "message": "Unsupported protocol version", "data": data});
            return Answer::Result(json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
        }
        self.has_grown |= params["arguments"]["grow"] == true;
        let mut result = match (message["method"].as_str(), params["name"].as_str()) {
            (Some(method), _) if method == self.ignored => return Answer::Silence,
            (Some("initialize"), _) => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "mock", "version": "1"},
            }),
            (Some("server/discover"), _) => json!({
                "supportedVersions": [MODERN],
                "capabilities": {"tools": {"listChanged": true}},
            }),
            (Some("tools/list"), _) => {
                let (name, next) = match params["cursor"].as_str() {
                    None => ("reply", Some("hang")),
                    Some("hang") => ("hang", Some("die")),
                    Some("die") if self.has_grown => ("die", Some("extra")),
                    Some(last) => (last, None),
                };
                let schema = json!({"properties": {"grow": {"type": "boolean"}}});
                json!({"tools": [{"name": name, "inputSchema": schema}], "nextCursor": next})
            }
            (Some("tools/call"), Some("reply")) => params["arguments"].clone(),
            (Some("tools/call"), Some("die")) => return Answer::HangUp,
            _ => return Answer::Silence,
        };
        if self.is_modern {
            (result["resultType"], result["ttlMs"]) = ("complete".into(), 0.into());
            result["cacheScope"] = "private".into();
        }
        Answer::Result(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    }
}

fn serve<S: Send + 'static>(
    state: &Monitor<State>,
    accept: impl Fn() -> io::Result<S> + Send + 'static,
    handle: fn(&S, &Monitor<State>) -> io::Result<()>,
) {
    let state = state.clone();
    thread::spawn(move || {
        while let Ok(stream) = accept() {
            let state = state.clone();
            thread::spawn(move || handle(&stream, &state));
        }
    });
}

fn serve_lines(mut stream: &UnixStream, state: &Monitor<State>) -> io::Result<()> {
    for line in BufReader::new(stream).lines().map_while(Result::ok) {
        let message: Value = serde_json::from_str(&line)?;
        if message["params"]["arguments"]["grow"] == true && !state.read(|it| it.is_modern) {
            let changed = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
            stream.write_all(format!("{changed}\n").as_bytes())?;
        }
        match state.update(|state| state.answer(&message)) {
            Answer::Result(response) => stream.write_all(format!("{response}\n").as_bytes())?,
            Answer::Silence => {}
            Answer::HangUp => break,
        }
    }
    state.update(|state| state.hang_ups += 1);
    Ok(())
}

fn serve_http(mut stream: &TcpStream, state: &Monitor<State>) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut head)? > "\r\n".len() {}
    state.update(|state| state.http_heads.push_str(&head));
    let length = head
        .lines()
        .find_map(|it| it.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let message: Value = serde_json::from_slice(&body)?;

    let (status, body) = match state.update(|state| state.answer(&message)) {
        Answer::Result(refusal) if refusal["error"].is_object() => {
            ("400 Bad Request", refusal.to_string())
        }
        Answer::Result(response) => ("200 OK", response.to_string()),
        Answer::Silence if message.get("id").is_none() => ("202 Accepted", String::new()),
        Answer::Silence => return io::copy(&mut reader, &mut io::sink()).map(drop),
        // As a careless gateway would, with the request's headers in the error.
        Answer::HangUp => ("400 Bad Request", head),
    };
    let headers = "connection: close\r\ncontent-type: application/json";
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}
