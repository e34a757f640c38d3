//! The YAML between the `---` lines at the top of a Markdown file.
//!
//! Claude Code writes a description without quotes, whatever it holds, so what
//! it writes is often not YAML. Such a value is quoted here before parsing.

use crate::config::error::{Diagnostic, Result};
use crate::config::names;
use crate::config::yaml::{self, Content, Node};

const AGENT_KEYS: &[&str] = &[
    "allowed-tools",
    "background",
    "color",
    "description",
    "disallowedTools",
    "effort",
    "hooks",
    "isolation",
    "maxTurns",
    "mcpServers",
    "memory",
    "model",
    "name",
    "permissionMode",
    "skills",
    "tools",
];

const SKILL_KEYS: &[&str] = &[
    "agent",
    "allowed-tools",
    "argument-hint",
    "arguments",
    "compatibility",
    "context",
    "description",
    "disable-model-invocation",
    "disallowed-tools",
    "effort",
    "globs",
    "hooks",
    "license",
    "metadata",
    "model",
    "name",
    "paths",
    "shell",
    "user-invocable",
    "version",
    "when_to_use",
];

/// Whose front matter it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::config) enum FileKind {
    Agent,
    /// A skill, a command or a rule. These need no front matter, and it limits no tool.
    Other,
}

/// The keys that take tools away from an agent.
const LIMIT_KEYS: &[&str] = &["tools", "allowedTools", "disallowedTools", "permissionMode"];

/// Gives the front matter, with the file's line numbers, and the text after it.
pub(in crate::config) fn parse(
    text: &str,
    kind: FileKind,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(Node, String)> {
    let mut lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().collect();
    let is_delimiter = |line: &str| line.trim_end() == "---";
    let start = (lines.iter().position(|line| !line.trim().is_empty()))
        .filter(|&start| is_delimiter(lines[start]));
    let Some(start) = start else {
        let message = "there is no front matter; start with `name:` and `description:` between \
            two `---` lines";
        let empty = Node {
            typed: None,
            key: String::new(),
            line: 1,
            content: Content::Null,
        };
        return match kind {
            FileKind::Agent => Err(Diagnostic::at(1, message)),
            FileKind::Other => Ok((empty, lines.join("\n").trim().to_owned())),
        };
    };
    lines[..=start].fill("");
    let end = (lines.iter().position(|line| is_delimiter(line))).ok_or_else(|| {
        Diagnostic::at(
            start as u64 + 1,
            "the front matter does not end; put a `---` line after it",
        )
    })?;

    let (mut front, mut number, mut indented) = (String::new(), 0, Vec::new());
    for block in lines[..end].chunk_by(|_, next| !starts_key(next, kind)) {
        // Outside a description, any word before a colon is a key.
        let is_description = block[0].starts_with("description");
        let is_next = |line: &str| line.split_once(':').is_some_and(|it| is_key(it.0));
        for entry in block.chunk_by(|_, next| is_description || !is_next(next)) {
            let repaired = repair(entry, kind);
            let is_yaml = repaired == entry.join("\n");
            for line in entry {
                number += 1;
                indented.extend(indented_limit(line).map(|key| (number, key, is_yaml)));
            }
            front += &(repaired + "\n");
        }
    }
    let front = yaml::parse(&front)?;
    let keys = front.entries().unwrap_or_default();
    indented.retain(|_| kind == FileKind::Agent);
    let is_set = |key| keys.iter().any(|entry| names::same(&entry.key, key));
    let unset: Vec<_> = LIMIT_KEYS.iter().filter(|key| !is_set(key)).collect();
    for (number, key, is_yaml) in indented.into_iter().filter(|it| unset.contains(&&it.1)) {
        let message = format!(
            "`{key}` is indented, so it is part of the key above and limits no tool; \
             remove the indentation"
        );
        match is_yaml {
            true => warnings.push(Diagnostic::at(number, message)),
            false => return Err(Diagnostic::at(number, message)),
        }
    }
    let body = lines[end + 1..].join("\n");
    Ok((front, body.trim().to_owned()))
}

/// Which of [`LIMIT_KEYS`] the line would set without its indentation.
fn indented_limit(line: &str) -> Option<&'static str> {
    let (key, _) = line.strip_prefix(char::is_whitespace)?.split_once(':')?;
    let mut limits = LIMIT_KEYS.iter().copied();
    limits.find(|limit| !key.contains("- ") && names::same(limit, key.trim()))
}

/// Only a known key ends a description of several lines; the `user:` of an example is part of it.
/// A typo counts, so that a misspelt `tools` is reported and not swallowed.
fn starts_key(line: &str, kind: FileKind) -> bool {
    let known = match kind {
        FileKind::Agent => AGENT_KEYS,
        FileKind::Other => SKILL_KEYS,
    };
    line.split_once(':').is_some_and(|(key, _)| {
        key.starts_with(char::is_alphabetic)
            && key.len() < 32
            && (known.contains(&key) || names::nearest(key, known.iter().copied()).is_some())
    })
}

fn is_key(word: &str) -> bool {
    !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// One key and the lines after it, as valid YAML with the same number of lines.
fn repair(lines: &[&str], kind: FileKind) -> String {
    let block = lines.join("\n");
    let Some((key, value)) = block.split_once(':') else {
        return block;
    };
    let (key, value) = (key.trim_end(), value.trim());
    let is_limit = key.to_lowercase().contains("tools") || key == "permissionMode";
    let needs_quotes = match key {
        "description" => !is_plain_yaml(&block, value),
        "tools" => value == "*",
        // Quotes could turn a limit on the tools into something that is not one.
        _ if is_limit && kind == FileKind::Agent => false,
        // YAML would read the usual `[file] [line]` as a list.
        "argument-hint" if value.starts_with('[') => true,
        _ => is_key(key) && yaml::parse(&block).is_err(),
    };
    if !needs_quotes {
        return block;
    }
    let quoted = serde_json::Value::from(value);
    format!("{key}: {quoted}{}", "\n".repeat(lines.len() - 1))
}

/// Whether YAML reads the block as text, with nothing lost.
fn is_plain_yaml(block: &str, value: &str) -> bool {
    let Ok(node) = yaml::parse(block) else {
        return false;
    };
    let Ok([first, ..]) = node.entries() else {
        return false;
    };
    // YAML would take the end of `Fixes bug #12` for a comment.
    let is_bare = !value.starts_with(['"', '\'', '|', '>']);
    let own_lines = block.lines().enumerate();
    let mut own_lines = own_lines.take_while(|(index, line)| *index == 0 || line.starts_with(' '));
    let loses_words =
        is_bare && own_lines.any(|(_, line)| line.contains(" #") || line.contains("\t#"));
    first.text().is_ok() && !loses_words
}

/// The error for front matter that is a list or plain text.
pub(super) fn not_keys(front: &Node) -> Diagnostic {
    front.diagnostic("the front matter must be `key: value` lines, such as `name: reviewer`")
}
