//! Writes a turn's output to stdout and stderr, in order.
//!
//! Permanent text scrolls up past a frame that is redrawn at the bottom. A thread
//! does the writing, so that a reader who pauses stops neither the agents nor Ctrl-C.

use std::io::{self, Write};
use std::sync::mpsc;

use tokio::sync::oneshot;

use super::text;

/// A handle to the writing thread.
#[derive(Debug, Clone)]
pub(crate) struct Printer(mpsc::Sender<PrintOp>);

/// A place in the frame, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Cursor {
    pub(crate) row: usize,
    pub(crate) column: usize,
}

#[derive(Debug)]
enum PrintOp {
    Stdout(String),
    Stderr(String),
    Frame(Vec<String>, Option<Cursor>),
    Ask(String),
    Resume,
    Flush(oneshot::Sender<io::Result<()>>),
}

impl Printer {
    pub(crate) fn start() -> io::Result<Self> {
        let (sender, ops) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut screen = Screen::new(io::stdout(), io::stderr());
            while let Ok(op) = ops.recv() {
                let width = super::size().width;
                screen.apply(op, width);
                ops.try_iter().for_each(|next| screen.apply(next, width));
                screen.draw();
            }
        })?;
        Ok(Self(sender))
    }

    /// Writes whole lines to stdout.
    pub(crate) fn output(&self, lines: String) {
        self.send(PrintOp::Stdout(lines));
    }

    /// Writes a line to stderr.
    pub(crate) fn line(&self, line: &str) {
        self.send(PrintOp::Stderr(format!("{line}\n")));
    }

    /// Replaces the frame, which must fit the terminal.
    pub(crate) fn frame(&self, lines: Vec<String>) {
        self.send(PrintOp::Frame(lines, None));
    }

    /// As [`frame`](Self::frame), and leaves the cursor inside the frame.
    pub(crate) fn frame_with_cursor(&self, lines: Vec<String>, cursor: Cursor) {
        self.send(PrintOp::Frame(lines, Some(cursor)));
    }

    /// Writes a question, and holds back all other text until [`resume`](Self::resume).
    pub(crate) fn ask(&self, question: String) {
        self.send(PrintOp::Ask(question));
    }

    pub(crate) fn resume(&self) {
        self.send(PrintOp::Resume);
    }

    /// Waits until all is written. Fails if stdout did, other than by a closed pipe.
    pub(crate) async fn flush(&self) -> io::Result<()> {
        let (sender, flushed) = oneshot::channel();
        self.send(PrintOp::Flush(sender));
        flushed.await.map_err(io::Error::other)?
    }

    fn send(&self, op: PrintOp) {
        // If the thread is gone, `flush` says so.
        let _ = self.0.send(op);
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
    cursor: Option<Cursor>,
    /// The width of each line of the frame that is on the terminal now, up to the cursor.
    drawn: Vec<usize>,
    /// Escape codes sent with the next write to stderr, so that the frame does not flicker.
    pending_erase: String,
    /// Output held back while a question is open.
    held: Option<Vec<PrintOp>>,
}

impl<Out: Write, Err: Write> Screen<Out, Err> {
    fn new(stdout: Out, stderr: Err) -> Self {
        Self {
            stdout,
            stderr,
            stdout_error: None,
            frame: Vec::new(),
            cursor: None,
            drawn: Vec::new(),
            pending_erase: String::new(),
            held: None,
        }
    }

    fn apply(&mut self, op: PrintOp, width: usize) {
        self.erase(width);
        match (op, &mut self.held) {
            (op @ (PrintOp::Stdout(_) | PrintOp::Stderr(_)), Some(held)) => held.push(op),
            (PrintOp::Stdout(text), None) => self.write_stdout(&text),
            (PrintOp::Stderr(text), None) => self.write_stderr(&text),
            (PrintOp::Frame(lines, cursor), _) => (self.frame, self.cursor) = (lines, cursor),
            (PrintOp::Ask(question), held) => {
                held.get_or_insert_default();
                self.write_stderr(&question);
            }
            (PrintOp::Resume, held) => {
                for op in held.take().unwrap_or_default() {
                    self.apply(op, width);
                }
            }
            (PrintOp::Flush(done), _) => {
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
            self.pending_erase = format!("\r\x1b[J{}", "\x1b[A\x1b[K".repeat(rows - 1));
        }
    }

    fn draw(&mut self) {
        let mut text = String::new();
        if self.held.is_none() && !self.frame.is_empty() {
            let rows = self.frame.len();
            let Cursor { row, column } = self.cursor.unwrap_or(Cursor {
                row: rows,
                column: 0,
            });
            let above = self.frame.iter().take(row);
            self.drawn
                .extend(above.map(|line| console::measure_text_width(line)));
            self.drawn.push(column + 1);
            text = self.frame.join("\n");
            text += &match (rows - 1).checked_sub(row) {
                Some(up) => format!("{}\x1b[{}G", "\x1b[A".repeat(up), column + 1),
                None => "\n".to_owned(),
            };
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
        let text = std::mem::take(&mut self.pending_erase) + text;
        // There is nowhere to report that stderr has failed.
        let _ = self.stderr.write_all(text.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stderr_after(ops: impl IntoIterator<Item = (PrintOp, usize)>) -> String {
        let mut screen = Screen::new(io::sink(), Vec::new());
        for (op, width) in ops {
            screen.apply(op, width);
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
            (PrintOp::Frame(vec!["frame".into()], None), 80),
            (PrintOp::Stderr("a\n".into()), 80),
            (PrintOp::Frame(Vec::new(), None), 3),
        ]);
        assert_eq!(written, "frame\n↑a\nframe\n↑↑");
    }

    #[test]
    fn nothing_is_written_over_a_question() {
        let ops = [
            PrintOp::Frame(vec!["old".into()], None),
            PrintOp::Ask("ok? ".into()),
            PrintOp::Stderr("later\n".into()),
            PrintOp::Frame(vec!["new".into()], None),
            PrintOp::Ask("again? ".into()),
            PrintOp::Resume,
        ];
        let written = stderr_after(ops.map(|op| (op, 80)));
        assert_eq!(written, "old\n↑ok? again? later\nnew\n");
    }
}
