//! Formats untrusted text for a tool call's title, content and result.

use std::path::Path;

use acp_schema::ToolCallContent;

use super::cut::clip;

/// The most text that a tool call returns, not counting notes.
pub(crate) const MAX_OUTPUT_BYTES: usize = 32 * 1024;

const MAX_TITLE_CHARS: usize = 120;

/// A code block whose fence is longer than any run of backticks in `text`.
pub(crate) fn fenced(language: &str, text: &str) -> ToolCallContent {
    code_block(language, text).into()
}

/// [`fenced`], as Markdown.
pub(crate) fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let text = text.strip_suffix('\n').unwrap_or(text);
    format!("{fence}{language}\n{text}\n{fence}")
}

/// A code span, shortened for a title.
pub(crate) fn code_span(text: &str) -> String {
    let text = title(text);
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// A name for a title, which editors read as Markdown: a code span if any of it could be markup.
pub(crate) fn literal(name: &str) -> String {
    // An underscore inside a word is never emphasis.
    let mut words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let has_markup = name.contains(['`', '*', '[', '<', '&', '~', '\\'])
        || name.contains("://")
        || words.any(|word| word.starts_with('_') || word.ends_with('_'));
    if has_markup {
        code_span(name)
    } else {
        title(name)
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as one line that is short enough for a title.
pub(crate) fn title(text: &str) -> String {
    clip(&visible_line(text), MAX_TITLE_CHARS).into_owned()
}

/// [`visible`], with line breaks escaped too. Spaces stay, since a user may approve this text.
pub(crate) fn visible_line(text: &str) -> String {
    visible(text).replace('\n', "\\n")
}

/// [`visible_line`] for a path.
pub(crate) fn visible_path(path: &Path) -> String {
    visible_line(&path.to_string_lossy())
}

/// Escapes the characters that could hide or reorder what the user approves.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) || (c.is_control() && c != '\n' && c != '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Bidirectional controls and zero-width characters.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{ad}'
            | '\u{61c}'
            | '\u{200b}'..='\u{200f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
            | '\u{feff}'
            | '\u{e0000}'..='\u{e007f}'
    )
}

/// `body`, then each note in brackets, after a blank line.
pub(crate) fn with_notes(body: &str, notes: &[String]) -> String {
    let mut text = body.trim_end_matches('\n').to_owned();
    if !text.is_empty() && !notes.is_empty() {
        text.push_str("\n\n");
    }
    let notes: Vec<_> = notes.iter().map(|note| format!("[{note}]")).collect();
    text + &notes.join("\n")
}

/// Such as "1 line" and "2 lines".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}

/// The first few names, as Markdown.
pub(crate) fn name_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MAX_NAMES_SHOWN: usize = 20;
    let mut names = names.into_iter();
    let shown = names.by_ref().take(MAX_NAMES_SHOWN);
    let mut shown: Vec<_> = shown.map(|name| code_span(name.as_ref())).collect();
    shown.extend(
        Some(names.count())
            .filter(|it| *it > 0)
            .map(|it| format!("and {it} more")),
    );
    shown.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(fenced("sh", "a\n"), "```sh\na\n```".into());
        assert_eq!(fenced("", "````\n# b"), "`````\n````\n# b\n`````".into());
        assert_eq!(code_span("`a`\nb"), "`` `a`\\nb ``");
    }

    #[test]
    fn a_name_is_never_markup() {
        assert_eq!(literal("src/my_file.rs"), "src/my_file.rs");
        assert_eq!(literal("a`b"), "`` a`b ``");
        for name in ["a/__init__.py", "[id](x).tsx", "<b>", "*a*", "http://h"] {
            assert_eq!(literal(name), format!("`{name}`"));
        }
    }

    #[test]
    fn hidden_characters_are_escaped() {
        assert_eq!(visible("a\r\x1b\u{202e}\té\n"), "a\\r\\u{1b}\\u{202e}\té\n");
        assert_eq!(visible("\u{61c}\u{e0041}"), "\\u{61c}\\u{e0041}");
    }
}
