//! Lets models write LF while files keep the line endings they have.

use std::time::{Duration, Instant};

use similar::Algorithm;

/// After this timeout, lines are paired by position, which only affects files with mixed endings.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) fn to_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Whether `text` has both LF and CRLF endings.
pub(crate) fn is_mixed(text: &str) -> bool {
    let crlf = text.matches("\r\n").count();
    crlf != 0 && crlf != text.matches('\n').count()
}

/// The line, counted from 1, that holds the byte at `offset`.
pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&b| b == b'\n').count()
}

/// Gives the lines of `new`, which end in LF, the endings they had in `old`.
///
/// An added line ends like the line before it, or with `fallback` if `old` has no ending.
pub(crate) fn restore(old: &str, new: &str, fallback: &str) -> String {
    let (old_lines, old_endings): (Vec<_>, Vec<_>) = old.split_inclusive('\n').map(split).unzip();
    let mut ending = match old_endings.first() {
        None | Some(&"") => fallback,
        Some(first) => first,
    };
    if !is_mixed(old) {
        return new.replace('\n', ending);
    }

    let new_lines: Vec<_> = new.split('\n').collect();
    let deadline = Some(Instant::now() + DIFF_TIMEOUT);
    let mut restored = String::with_capacity(new.len());
    for op in
        similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline)
    {
        let mut counterparts = old_endings[op.old_range()].iter();
        for index in op.new_range() {
            if let Some(own) = counterparts.next().filter(|own| !own.is_empty()) {
                ending = own;
            }
            restored.push_str(new_lines[index]);
            if index + 1 < new_lines.len() {
                restored.push_str(ending);
            }
        }
    }
    restored
}

/// A line's text and its ending, which is empty on an unfinished last line.
fn split(line: &str) -> (&str, &str) {
    let text = line.strip_suffix("\r\n").or(line.strip_suffix('\n'));
    line.split_at(text.unwrap_or(line).len())
}
