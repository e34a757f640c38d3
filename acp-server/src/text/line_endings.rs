//! Lets models write LF while files keep the line endings they have: LF, CRLF or CR.

use std::io::{self, Read};
use std::iter;
use std::time::{Duration, Instant};

use similar::Algorithm;

/// After this timeout, lines are paired by position, which only affects files with mixed endings.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) fn to_lf(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// [`to_lf`] for a stream.
pub(crate) struct LfReader<R> {
    input: R,
    after_cr: bool,
}

impl<R> LfReader<R> {
    pub(crate) fn new(input: R) -> Self {
        let after_cr = false;
        Self { input, after_cr }
    }
}

impl<R: Read> Read for LfReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.input.read(buffer)?;
            if length == 0 || !self.after_cr && !buffer[..length].contains(&b'\r') {
                return Ok(length);
            }
            let mut kept = 0;
            for index in 0..length {
                let byte = buffer[index];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(byte != b'\n' || !self.after_cr);
                self.after_cr = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}

/// Each line's text and its ending. Only the last line, which may be empty, has no ending.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut rest = Some(text);
    iter::from_fn(move || {
        let text = rest.take()?;
        let Some(end) = memchr::memchr2(b'\r', b'\n', text.as_bytes()) else {
            return Some((text, ""));
        };
        let next = end + 1 + usize::from(text[end..].starts_with("\r\n"));
        rest = Some(&text[next..]);
        Some((&text[..end], &text[end..next]))
    })
}

/// The ending that all lines have, which is LF if none has any. `None` if they differ.
pub(crate) fn uniform_ending(text: &str) -> Option<&str> {
    let mut endings = lines(text).map(|line| line.1).filter(|it| !it.is_empty());
    let first = endings.next().unwrap_or("\n");
    endings.all(|ending| ending == first).then_some(first)
}

/// The line, counted from 1, that holds the byte at `offset` of a text with LF endings.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&b| b == b'\n').count()
}

/// Gives the lines of `new` the endings they had in `old`. A lone CR in `new` stays.
///
/// An added line ends like the line before it, or with `fallback` if `old` has no LF or CRLF.
pub(crate) fn restore(old: &str, new: &str, fallback: &str) -> String {
    let (old_lines, old_endings): (Vec<_>, Vec<_>) = lines(old).unzip();
    let (new_lines, new_endings): (Vec<_>, Vec<_>) = lines(new).unzip();
    let mut counterparts = vec![""; new_lines.len()];
    if uniform_ending(old).is_none_or(|ending| ending == "\r" && fallback != ending) {
        let deadline = Some(Instant::now() + DIFF_TIMEOUT);
        let algorithm = Algorithm::Myers;
        for op in similar::capture_diff_slices_deadline(algorithm, &old_lines, &new_lines, deadline)
        {
            for (old_index, new_index) in op.old_range().zip(op.new_range()) {
                counterparts[new_index] = old_endings[old_index];
            }
        }
    }

    // A stray CR must not spread to the lines that are added.
    let spreads = |ending: &str| ending.ends_with('\n');
    let mut ending = (old_endings.iter().copied().find(|it| spreads(it))).unwrap_or(fallback);
    let mut restored = String::with_capacity(new.len());
    for ((line, given), counterpart) in new_lines.into_iter().zip(new_endings).zip(counterparts) {
        if spreads(counterpart) {
            ending = counterpart;
        }
        restored.push_str(line);
        let ending = match (given, counterpart) {
            ("" | "\r", _) => given,
            (_, "\r") => counterpart,
            _ => ending,
        };
        append(&mut restored, ending);
    }
    restored
}

/// Adds `more` to `text`, without joining a CR and an LF into one ending.
pub(crate) fn append(text: &mut String, more: &str) {
    if text.ends_with('\r') && more.starts_with('\n') {
        text.push('\n');
    }
    text.push_str(more);
}
