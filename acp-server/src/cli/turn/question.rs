//! Formats a permission prompt, and parses the reply.

use std::time::Duration;

use acp_schema::{
    ContentBlock, Diff, PermissionOption, PermissionOptionKind, ToolCall, ToolCallContent, ToolKind,
};
use similar::{ChangeTag, TextDiff};

use super::draw;
use super::tree::AgentNode;
use crate::agents::IN_PROJECT;
use crate::cli::terminal::paint;
use crate::cli::terminal::text::{one_line, printable};

/// After this timeout the diff is correct but not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_millis(500);

/// Who asks, and all that would happen. Nothing is cut, since the user approves this text.
pub(in crate::cli) fn details(agent: &AgentNode, call: &ToolCall) -> String {
    let name = paint(one_line(&agent.label)).bold();
    let task = match agent.description.as_str() {
        "" => String::new(),
        description => format!(" ({})", one_line(description)),
    };
    let lines: Vec<String> = call.content.iter().flat_map(content).collect();
    let title = match call.kind {
        ToolKind::Execute if lines == [call.title.as_str()] => "Run this command".to_owned(),
        _ => draw::title(call),
    };
    let sign = paint('?').yellow().bold();
    let mut text = format!("\n{sign} {name}{task} asks: {title}\n");
    // The bar keeps the content from passing for a part of the prompt.
    for line in lines {
        text += &format!("{} {line}\n", paint('│').dim());
    }
    text
}

pub(in crate::cli) fn content(item: &ToolCallContent) -> Vec<String> {
    match item {
        ToolCallContent::Diff(change) => diff(change),
        ToolCallContent::Content(item) if let ContentBlock::Text(content) = &item.content => {
            unfenced(&content.text).lines().map(printable).collect()
        }
        _ => Vec::new(),
    }
}

/// The choices, with the cursor left after them.
pub(in crate::cli) fn choices(options: &[PermissionOption]) -> String {
    let key = |key| paint(key).bold();
    let named = |kind| {
        options
            .iter()
            .filter(move |it| it.kind == kind)
            .map(|it| one_line(&it.name))
    };
    let always = options
        .iter()
        .filter_map(|it| Some((always_key(it, options)?, one_line(&it.name))));
    let always: String = always
        .map(|(letter, name)| format!("  [{}] {name}", key(letter)))
        .collect();
    let allow = named(PermissionOptionKind::AllowOnce).find(|it| it.starts_with("Allow in"));
    let (allow, yes, no) = (allow.unwrap_or("Allow".to_owned()), key('y'), key('n'));
    format!("[{yes}] {allow}{always}  [{no} REASON] Reject and say why  [{no}] Reject > ")
}

/// `p` for the option that saves a rule, and `a` for the first other "always".
pub(super) fn always_key(option: &PermissionOption, options: &[PermissionOption]) -> Option<char> {
    let is_always = |it: &&PermissionOption| it.kind == PermissionOptionKind::AllowAlways;
    let key = |it: &PermissionOption| {
        if it.name.starts_with(IN_PROJECT) {
            'p'
        } else {
            'a'
        }
    };
    let first = options
        .iter()
        .filter(is_always)
        .find(|it| key(it) == key(option))?;
    (first == option).then(|| key(option))
}

/// The user's answer to a question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::cli) struct Choice<'a> {
    pub(super) kind: PermissionOptionKind,
    /// For "always", the key of the option.
    pub(super) key: Option<char>,
    /// What follows a rejection, for the agent.
    pub(super) reason: &'a str,
}

/// What a typed line asks for. A bare Enter is no answer, and neither is a yes with a condition.
pub(super) fn choice(line: &str) -> Option<Choice<'_>> {
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ',' | ':');
    let (word, rest) = line.trim().split_once(is_gap).unwrap_or((line.trim(), ""));
    let reason = rest.trim_start_matches(is_gap);
    let (kind, key) = match (&*word.to_lowercase(), reason) {
        ("y" | "yes", "") => (PermissionOptionKind::AllowOnce, None),
        ("a" | "always", "") => (PermissionOptionKind::AllowAlways, Some('a')),
        ("p" | "project", "") => (PermissionOptionKind::AllowAlways, Some('p')),
        ("n" | "no", _) => (PermissionOptionKind::RejectOnce, None),
        _ => return None,
    };
    // In "no need for that", the first word is part of the reason.
    let is_sentence = line.trim().to_lowercase().starts_with("no ");
    let reason = if is_sentence { line.trim() } else { reason };
    Some(Choice { kind, key, reason })
}

/// Editors get a command as a Markdown code block; a terminal needs only what is inside.
fn unfenced(text: &str) -> &str {
    let inside = || {
        let (opening, rest) = text.trim_end().split_once('\n')?;
        let (inside, closing) = rest.rsplit_once('\n')?;
        let language = opening.strip_prefix(closing)?;
        let is_fence = closing.len() >= 3 && closing.chars().all(|c| c == '`');
        (is_fence && language.chars().all(char::is_alphanumeric)).then_some(inside)
    };
    inside().unwrap_or(text)
}

fn diff(change: &Diff) -> Vec<String> {
    let path = one_line(&change.path.to_string_lossy());
    let mut lines = vec![match change.old_text {
        Some(_) => path,
        None => format!("{path} (new file)"),
    }];
    let old = change.old_text.as_deref().unwrap_or_default();
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, change.new_text.as_str());
    // A diff may be an excerpt of its file, so line numbers are not known.
    for hunk in diff.unified_diff().iter_hunks() {
        lines.push(paint("@@").cyan().to_string());
        for change in hunk.iter_changes() {
            let text = printable(change.value().trim_end_matches(['\r', '\n']));
            let line = paint(format!("{}{text}", change.tag()));
            lines.push(match change.tag() {
                ChangeTag::Delete => line.red().to_string(),
                ChangeTag::Insert => line.green().to_string(),
                ChangeTag::Equal => line.to_string(),
            });
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cli::turn::tree::tests::busy_tree;

    fn shown(content: impl Into<ToolCallContent>) -> String {
        let tree = busy_tree();
        let worker = tree.agent(tree.find(&"B".into()).unwrap());
        let call = ToolCall::new("t", "Do it").content(vec![content.into()]);
        let text = console::strip_ansi_codes(&details(worker, &call)).into_owned();
        let heading = "\n? worker#1 (Fix the parser) asks: Do it\n";
        text.strip_prefix(heading).unwrap().to_owned()
    }

    #[test]
    fn an_edit_is_shown_as_a_diff() {
        let edit = Diff::new("/w/a.txt", "one\n2\n").old_text("one\ntwo\n");
        let expected = "│ /w/a.txt\n│ @@\n│  one\n│ -two\n│ +2\n";
        assert_eq!(shown(edit), expected);
    }

    #[test]
    fn a_command_is_shown_whole_and_hides_nothing() {
        let command = "````sh\necho one\rtwo\x1b[8m\n```\nls\n````";
        assert_eq!(shown(command), "│ echo one␍two␛[8m\n│ ```\n│ ls\n");
    }

    #[test]
    fn a_command_is_shown_once() {
        let asked = |content: Vec<ToolCallContent>| {
            let call = ToolCall::new("t", "ls").kind(ToolKind::Execute);
            let text = details(&AgentNode::default(), &call.content(content));
            console::strip_ansi_codes(&text).into_owned()
        };
        assert!(asked(vec!["```sh\nls\n```".into()]).ends_with("asks: Run this command\n│ ls\n"));
        assert!(asked(Vec::new()).ends_with("asks: Run `ls`\n"));
    }

    #[test]
    fn only_a_clear_answer_counts() {
        assert_eq!(
            choice(" Y\n").unwrap().kind,
            PermissionOptionKind::AllowOnce
        );
        assert_eq!(choice("No, use tabs\n").unwrap().reason, "use tabs");
        assert_eq!(choice("no need").unwrap().reason, "no need");
        for line in [
            "",
            "\n",
            "yy\n",
            "and then\n",
            "yes but not that\n",
            "note\n",
        ] {
            assert_eq!(choice(line), None, "{line:?}");
        }
    }
}
