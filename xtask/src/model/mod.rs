//! A model provider on the loopback interface, in the three formats that agents speak.

mod frames;
mod request;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

pub use self::frames::Api;
pub use self::request::{Input, Request, Tool};

const STREAM_HEAD: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n\
    content-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";

/// Serves until the process ends.
#[derive(Debug)]
pub struct Model(SocketAddr);

impl Model {
    /// Listens on a free port. `reply` writes each response's [frames](Api), on a thread of its own.
    pub fn serve(
        reply: impl Fn(&Request, &mut TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let model = Self(listener.local_addr()?);
        let reply = Arc::new(reply);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let reply = Arc::clone(&reply);
                // An I/O error means that the agent hung up, as it does to cancel.
                thread::spawn(move || answer(socket, &*reply).ok());
            }
        });
        Ok(model)
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.0
    }

    /// Its address as a URL, without `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}", self.0)
    }
}

fn answer(
    mut socket: TcpStream,
    reply: &impl Fn(&Request, &mut TcpStream) -> io::Result<()>,
) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let mut reader = BufReader::new(&socket);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| {
        let line = line.to_lowercase();
        line.strip_prefix("content-length:")?.trim().parse().ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;

    let target = head.first().and_then(|line| line.split([' ', '?']).nth(1));
    let api = match target.and_then(|path| path.rsplit('/').next()) {
        Some("completions") => Api::Chat,
        Some("messages") => Api::Anthropic,
        Some("responses") => Api::Responses,
        Some("count_tokens") => return respond(socket, "200 OK", r#"{"input_tokens":100}"#),
        _ => return respond(socket, "404 Not Found", "{}"),
    };
    let body = serde_json::from_slice(&body)?;
    socket.write_all(STREAM_HEAD.as_bytes())?;
    reply(&Request { api, body }, &mut socket)?;
    socket.write_all(b"0\r\n\r\n")
}

fn respond(mut socket: TcpStream, status: &str, json: &str) -> io::Result<()> {
    let length = json.len();
    let response = format!(
        "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json\r\n\
         content-length: {length}\r\n\r\n{json}"
    );
    socket.write_all(response.as_bytes())
}
