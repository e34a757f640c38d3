//! All that a turn writes to stdout and stderr, in one order.
//!
//! Lasting text scrolls up past a frame that is redrawn at the bottom. A thread
//! does the writing, so that a reader who pauses stops neither the agents nor Ctrl-C.

use std::io::{self, Write};
use std::sync::mpsc;

use tokio::sync::oneshot;

use super::text;

/// A handle to the writing thread.
#[derive(Debug, Clone)]
pub(crate) struct Printer(mpsc::Sender<Order>);

#[derive(Debug)]
enum Order {
    Stdout(String),
    Stderr(String),
    Frame(Vec<String>),
    Ask(String),
    Resume,
    Flush(oneshot::Sender<io::Result<()>>),
}

impl Printer {
    pub(crate) fn start() -> io::Result<Self> {
        let (sender, orders) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut screen = Screen::new(io::stdout(), io::stderr());
            while let Ok(order) = orders.recv() {
                let width = super::size().width;
                screen.obey(order, width);
                orders.try_iter().for_each(|next| screen.obey(next, width));
                screen.draw();
            }
        })?;
        Ok(Self(sender))
    }

    /// Writes whole lines to stdout.
    pub(crate) fn output(&self, lines: String) {
        self.send(Order::Stdout(lines));
    }

    /// Writes a line to stderr.
    pub(crate) fn line(&self, line: &str) {
        self.send(Order::Stderr(format!("{line}\n")));
    }

    /// Replaces the frame, which must fit the terminal.
    pub(crate) fn frame(&self, lines: Vec<String>) {
        self.send(Order::Frame(lines));
    }

    /// Writes a question, and holds back all other text until [`resume`](Self::resume).
    pub(crate) fn ask(&self, question: String) {
        self.send(Order::Ask(question));
    }

    pub(crate) fn resume(&self) {
        self.send(Order::Resume);
    }

    /// Waits until all is written. Fails if stdout did, unless its reader just left.
    pub(crate) async fn flush(&self) -> io::Result<()> {
        let (sender, flushed) = oneshot::channel();
        self.send(Order::Flush(sender));
        flushed.await.map_err(io::Error::other)?
    }

    fn send(&self, order: Order) {
        // If the thread is gone, `flush` says so.
        let _ = self.0.send(order);
    }
}

/// For log lines, each of which arrives in one write.
impl Write for Printer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.line(&text::printable(String::from_utf8_lossy(bytes).trim_end()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Screen<Out, Err> {
    stdout: Out,
    stderr: Err,
    stdout_error: Option<io::Error>,
    frame: Vec<String>,
    /// The width of each line of the frame that is on the terminal now.
    drawn: Vec<usize>,
    /// Goes out with the next write to stderr, so that the frame does not flicker.
    eraser: String,
    /// What waits for the answer to an open question.
    held: Option<Vec<Order>>,
}

impl<Out: Write, Err: Write> Screen<Out, Err> {
    fn new(stdout: Out, stderr: Err) -> Self {
        Self {
            stdout,
            stderr,
            stdout_error: None,
            frame: Vec::new(),
            drawn: Vec::new(),
            eraser: String::new(),
            held: None,
        }
    }

    fn obey(&mut self, order: Order, width: usize) {
        self.erase(width);
        match (order, &mut self.held) {
            (order @ (Order::Stdout(_) | Order::Stderr(_)), Some(held)) => held.push(order),
            (Order::Stdout(text), None) => self.write_stdout(&text),
            (Order::Stderr(text), None) => self.write_stderr(&text),
            (Order::Frame(lines), _) => self.frame = lines,
            (Order::Ask(question), held) => {
                held.get_or_insert_default();
                self.write_stderr(&question);
            }
            (Order::Resume, held) => {
                for order in held.take().unwrap_or_default() {
                    self.obey(order, width);
                }
            }
            (Order::Flush(done), _) => {
                self.write_stderr("");
                let _ = done.send(self.stdout_error.take().map_or(Ok(()), Err));
            }
        }
    }

    fn erase(&mut self, width: usize) {
        // A terminal that was narrowed has wrapped the frame's lines.
        let rows_of = |cells: usize| cells.div_ceil(width.max(1)).max(1);
        let rows: usize = self.drawn.drain(..).map(rows_of).sum();
        if rows > 0 {
            // Clearing the whole screen from its corner would copy it to tmux's history.
            self.eraser = format!("\r\x1b[J{}", "\x1b[A\x1b[K".repeat(rows));
        }
    }

    fn draw(&mut self) {
        let mut text = String::new();
        if self.held.is_none() {
            for line in &self.frame {
                self.drawn.push(console::measure_text_width(line));
                text.extend([line, "\n"]);
            }
        }
        self.write_stderr(&text);
    }

    fn write_stdout(&mut self, text: &str) {
        self.write_stderr("");
        let written = self.stdout.write_all(text.as_bytes());
        if let Err(error) = written.and_then(|()| self.stdout.flush())
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.stdout_error = Some(error);
        }
    }

    fn write_stderr(&mut self, text: &str) {
        let text = std::mem::take(&mut self.eraser) + text;
        // There is nowhere to report that stderr has failed.
        let _ = self.stderr.write_all(text.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stderr_after(orders: impl IntoIterator<Item = (Order, usize)>) -> String {
        let mut screen = Screen::new(io::sink(), Vec::new());
        for (order, width) in orders {
            screen.obey(order, width);
            screen.draw();
        }
        String::from_utf8(screen.stderr)
            .unwrap()
            .replace("\r\x1b[J", "")
            .replace("\x1b[A\x1b[K", "↑")
    }

    #[test]
    fn text_goes_above_the_frame_also_after_a_resize() {
        let written = stderr_after([
            (Order::Frame(vec!["frame".into()]), 80),
            (Order::Stderr("a\n".into()), 80),
            (Order::Frame(Vec::new()), 3),
        ]);
        assert_eq!(written, "frame\n↑a\nframe\n↑↑");
    }

    #[test]
    fn nothing_is_written_over_a_question() {
        let orders = [
            Order::Frame(vec!["old".into()]),
            Order::Ask("ok? ".into()),
            Order::Stderr("later\n".into()),
            Order::Frame(vec!["new".into()]),
            Order::Ask("again? ".into()),
            Order::Resume,
        ];
        let written = stderr_after(orders.map(|order| (order, 80)));
        assert_eq!(written, "old\n↑ok? again? later\nnew\n");
    }
}
