//! Just enough HTTP/1.1 to stream one response, with control over every byte.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

/// How often a blocked write reports that it is blocked.
const WRITE_TIMEOUT: Duration = Duration::from_millis(100);

/// A request as it arrived.
#[derive(Debug, Default)]
pub(super) struct HttpRequest {
    pub(super) path: String,
    /// With names in lower case.
    pub(super) headers: HashMap<String, String>,
    pub(super) body: Vec<u8>,
}

pub(super) fn http_chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}

/// One request and its response.
#[derive(Debug)]
pub(super) struct Connection {
    socket: TcpStream,
    streaming: bool,
}

impl Connection {
    pub(super) fn new(socket: TcpStream) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(WRITE_TIMEOUT))?;
        Ok(Self {
            socket,
            streaming: false,
        })
    }

    pub(super) fn read_request(&mut self) -> io::Result<HttpRequest> {
        let mut reader = BufReader::new(&self.socket);
        let mut request = HttpRequest::default();
        let mut lines = reader.by_ref().lines();
        let first = lines.next().ok_or(ErrorKind::UnexpectedEof)??;
        request.path = first.split(' ').nth(1).unwrap_or_default().to_owned();
        while let Some((name, value)) = lines
            .next()
            .ok_or(ErrorKind::UnexpectedEof)??
            .split_once(':')
        {
            request
                .headers
                .insert(name.to_lowercase(), value.trim().to_owned());
        }
        let length = request.headers.get("content-length");
        request.body = vec![0; length.and_then(|it| it.parse().ok()).unwrap_or(0)];
        reader.read_exact(&mut request.body)?;
        Ok(request)
    }

    /// Sends a whole response that is not a stream.
    pub(super) fn respond(&mut self, status: u16, headers: &str, json: &str) -> io::Result<()> {
        let length = json.len();
        let response = format!(
            "HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-type: application/json\r\n\
             content-length: {length}\r\n{headers}\r\n{json}"
        );
        self.write(&response, |_| {})
    }

    /// Sends a piece of the event stream.
    pub(super) fn send(&mut self, frames: &str) -> io::Result<()> {
        self.send_watched(frames, |_| {})
    }

    /// Like `send`, and tells `blocked` for how long the peer has taken nothing.
    pub(super) fn send_watched(
        &mut self,
        frames: &str,
        blocked: impl Fn(Duration),
    ) -> io::Result<()> {
        if frames.is_empty() {
            return Ok(());
        }
        self.send_chunks(&http_chunk(frames), blocked)
    }

    /// Ends the stream as HTTP requires. Dropping the connection instead breaks it.
    pub(super) fn end(&mut self) -> io::Result<()> {
        self.send_chunks(&http_chunk(""), |_| {})
    }

    /// Calls `notify` from another thread once either side has closed the connection.
    pub(super) fn on_close(&self, notify: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut socket = self.socket.try_clone()?;
        thread::spawn(move || {
            // The end of the stream and a reset mean the same here.
            io::copy(&mut socket, &mut io::sink()).ok();
            notify();
        });
        Ok(())
    }

    /// Sends text that is already in HTTP chunks.
    pub(super) fn send_chunks(
        &mut self,
        chunks: &str,
        blocked: impl Fn(Duration),
    ) -> io::Result<()> {
        if !self.streaming {
            self.streaming = true;
            let head = "HTTP/1.1 200 OK\r\nconnection: close\r\n\
                        content-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n";
            self.write(head, |_| {})?;
        }
        self.write(chunks, blocked)
    }

    fn write(&mut self, text: &str, blocked: impl Fn(Duration)) -> io::Result<()> {
        let mut rest = text.as_bytes();
        let mut last_progress = Instant::now();
        while !rest.is_empty() {
            match self.socket.write(rest) {
                Ok(count) => (rest, last_progress) = (&rest[count..], Instant::now()),
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock => blocked(last_progress.elapsed()),
                    ErrorKind::Interrupted => {}
                    _ => return Err(error),
                },
            }
        }
        Ok(())
    }
}

impl Drop for Connection {
    /// Closing is not enough, since `on_close` may hold a copy of the socket.
    fn drop(&mut self) {
        self.socket.shutdown(Shutdown::Both).ok();
    }
}
