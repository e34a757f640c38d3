//! Explains an `old_text` that is not in the file, by the lines that come nearest to it.

use std::fmt::Write;

use crate::text::cut::{clip, common_ends};
use crate::text::line_endings::line_at;

const MAX_LINES: usize = 20;
const MAX_LINE_CHARS: usize = 300;
/// How much of the start or the end of `old_text` is looked for.
const MAX_ANCHOR_BYTES: usize = 4096;
/// A shorter match says nothing, unless it is all of `old_text`.
const MIN_ANCHOR_BYTES: usize = 6;
const DIFFERENCE_CHARS: usize = 30;

/// The rest of a sentence that starts with the file's name. Both texts have LF endings.
pub(super) fn explain(text: &str, old: &str) -> String {
    let Some(first) = locate(text, old) else {
        return "does not contain old_text, or anything like it. Read the file and copy the text \
                exactly, without line numbers."
            .to_owned();
    };
    let mut message = "does not contain old_text. The nearest lines are:\n".to_owned();
    let nearest = text.lines().zip(1..).skip(first);
    for (line, number) in nearest.clone().take(old.lines().count().min(MAX_LINES)) {
        let _ = writeln!(message, "{number}\t{}", clip(line, MAX_LINE_CHARS));
    }
    let last = old.split('\n').count() - 1;
    let mut pairs = nearest.zip(old.split('\n').enumerate());
    // The first and the last line of `old_text` may be parts of lines.
    let different = pairs.find(
        |&((line, _), (index, wanted))| match (index == 0, index == last) {
            (true, true) => !line.contains(wanted),
            (true, false) => !line.ends_with(wanted),
            (false, true) => !line.starts_with(wanted),
            (false, false) => line != wanted,
        },
    );
    if let Some(((line, number), (_, wanted))) = different {
        let (line, wanted) = from_difference(line, wanted);
        let _ = writeln!(
            message,
            "Line {number} has \"{line}\" where old_text has \"{wanted}\"."
        );
    }
    message + "Copy the text exactly, with its indentation and without line numbers."
}

/// The index of the line of `text` at which `old` most likely starts.
fn locate(text: &str, old: &str) -> Option<usize> {
    let (folded, wanted) = (fold(text), fold(old));
    let (haystack, needle) = (folded.replace('\n', ""), wanted.replace('\n', ""));
    let lengths: Vec<_> = (1..=needle.len().min(MAX_ANCHOR_BYTES)).collect();
    // The longest start or end of `needle` that occurs: its length, and its offset in each text.
    let longest = |offset_of: &dyn Fn(usize) -> usize| {
        let find = |length| {
            let piece = &needle.as_bytes()[offset_of(length)..][..length];
            memchr::memmem::find(haystack.as_bytes(), piece)
        };
        let length = lengths.partition_point(|&length| find(length).is_some());
        (length, find(length).unwrap_or(0), offset_of(length))
    };
    let (start, end) = (longest(&|_| 0), longest(&|length| needle.len() - length));
    let (length, in_text, in_old) = if end.0 > start.0 { end } else { start };
    let line_of = |folded: &str, offset| {
        let mut kept = folded.bytes().enumerate().filter(|&(_, b)| b != b'\n');
        line_at(folded, kept.nth(offset).map_or(0, |(at, _)| at))
    };
    (length >= MIN_ANCHOR_BYTES.min(needle.len()).max(1))
        .then(|| line_of(&folded, in_text).saturating_sub(line_of(&wanted, in_old)))
}

/// Drops spaces and invisible marks, and makes quotes and dashes alike. Line breaks stay.
fn fold(text: &str) -> String {
    let plain = text.chars().filter_map(|c| match c {
        '\n' => Some(c),
        '"' | '\u{2018}'..='\u{201f}' => Some('\''),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{200b}'..='\u{200f}' | '\u{feff}' => None,
        _ => (!c.is_whitespace()).then_some(c),
    });
    plain.collect()
}

/// Both lines from just before their first difference, with all but plain ASCII escaped.
fn from_difference(line: &str, wanted: &str) -> (String, String) {
    // `wanted` may start in the middle of the line.
    let opening = &wanted[..wanted.floor_char_boundary(MIN_ANCHOR_BYTES)];
    let line = &line[line.find(opening).unwrap_or(0)..];
    let start = line.floor_char_boundary(common_ends(line, wanted).0.saturating_sub(10));
    let show = |text: &str| {
        let text = text[start..].chars().take(DIFFERENCE_CHARS);
        text.flat_map(char::escape_default).collect()
    };
    (show(line), show(wanted))
}
