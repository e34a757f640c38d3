//! Formats text for the terminal, and makes text from models, tools and file names safe.

use std::borrow::Cow;
use std::path::Path;

pub(crate) use event_converter::short_duration as duration;

/// Replaces control characters with visible symbols. Keeps newlines and tabs.
///
/// It works on single characters, so a sequence split between two chunks is harmless too.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| replacement(c).unwrap_or(c)).collect()
}

/// [`printable`] text on one line, with single spaces.
pub(crate) fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Escapes the characters that JSON allows in a string but [`printable`] does not.
pub(crate) fn printable_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match replacement(c) {
            Some(_) => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            None => escaped.push(c),
        }
    }
    escaped
}

/// Cuts a line, which may be coloured, to at most `width` cells.
pub(crate) fn fit(line: &str, width: usize) -> Cow<'_, str> {
    console::truncate_str(line, width, if width == 0 { "" } else { "…" })
}

/// Breaks a line without colours where a terminal of that width would.
pub(crate) fn wrap(line: &str, width: usize) -> Vec<String> {
    let mut rows = Vec::new();
    let (mut row, mut used) = (String::new(), 0);
    for c in line.replace('\t', "    ").chars() {
        let cells = console::measure_text_width(c.encode_utf8(&mut [0; 4]));
        if used + cells > width && !row.is_empty() {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push(c);
        used += cells;
    }
    rows.extend((!row.is_empty()).then_some(row));
    rows
}

/// A path on one line, with `~` for the home folder.
pub(crate) fn path(path: &Path) -> String {
    let home = etcetera::home_dir()
        .ok()
        .filter(|home| home.parent().is_some());
    let short = match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Path::new("~").join(rest).components().collect(),
        None => path.to_owned(),
    };
    printable(&short.to_string_lossy()).replace(['\n', '\t'], " ")
}

/// The nodes of a tree in depth-first order, each with the branch to draw before its row.
pub(crate) fn branches<'a, T>(
    root: &'a T,
    children: &impl Fn(&'a T) -> Vec<&'a T>,
) -> Vec<(String, &'a T)> {
    let (mut rows, nodes) = (vec![(String::new(), root)], children(root));
    for (number, child) in (1..).zip(&nodes) {
        let (mut prefix, indent) = match number == nodes.len() {
            true => ("└─ ", "   "),
            false => ("├─ ", "│  "),
        };
        for (branch, node) in branches(*child, children) {
            rows.push((format!("{prefix}{branch}"), node));
            prefix = indent;
        }
    }
    rows
}

fn replacement(c: char) -> Option<char> {
    const CONTROL_PICTURES: u32 = 0x2400;
    match c {
        '\n' | '\t' => None,
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + u32::from(c)),
        // The last two ranges reorder text, so that a command would not read as it runs.
        '\x7f'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            Some(char::REPLACEMENT_CHARACTER)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const HOSTILE: &str = "a\x1b[2J\r\u{9b}\u{202e}\n\tb";

    #[test]
    fn controls_become_visible() {
        assert_eq!(printable(HOSTILE), "a␛[2J␍��\n\tb");
        assert_eq!(one_line(HOSTILE), "a␛[2J �� b");
    }

    #[test]
    fn json_keeps_its_meaning() {
        let json = printable_json(&serde_json::to_string(HOSTILE).unwrap());
        assert!(json.chars().all(|c| c.is_ascii_graphic()), "{json}");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }

    #[test]
    fn wide_characters_count_twice() {
        assert_eq!(wrap("a日本語", 4), ["a日", "本語"]);
        assert_eq!(fit("a日本語", 4), "a日…");
    }

    #[test]
    fn long_times_stay_short() {
        let times = [59_999, 60_000, 3_599_000, 7_260_000].map(Duration::from_millis);
        assert_eq!(times.map(duration), ["59.9s", "1m00s", "59m59s", "2h01m"]);
    }
}
