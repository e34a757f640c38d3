//! A transcript as Markdown. A subagent's work is a quotation under its task.
//!
//! Nothing that an agent or a tool wrote can run on into the next block.

use std::time::Duration;

use acp_schema::{Diff, PlanEntryStatus, ToolCall, ToolCallContent, ToolCallStatus, ToolKind};
use event_converter::Outcome;
use session_manager::StoredSession;
use similar::TextDiff;

use super::status;
use super::transcript::{StoredTurn, TurnEntry, block_text};
use crate::cli::terminal::text::{self, one_line, printable};
use crate::text::display::code_block;

/// After this timeout a diff is correct but not minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn heading(session: &StoredSession) -> String {
    format!(
        "# {}\n\n- Session: {}\n- Folder: {}\n- Started: {}\n",
        inline(status::title(session)),
        session.id,
        inline(&session.setup.cwd.to_string_lossy()),
        humantime::format_rfc3339_seconds(session.created_at),
    )
}

pub(super) fn turn(number: usize, turn: &StoredTurn) -> String {
    let markdown = format!("\n## Turn {number}\n\n{}\n", body(turn));
    printable(&markdown.replace("\r\n", "\n"))
}

fn body(turn: &StoredTurn) -> String {
    let agent = format!("**{}**", inline(turn.name()));
    let mut blocks = vec!["**Prompt**".to_owned(), close_fences(&turn.prompt), agent];
    blocks.extend(turn.entries.iter().map(entry));
    let outcome = turn.outcome.as_ref().unwrap_or(&Outcome::RunningElsewhere);
    let usage = turn.usage.summary().map(|it| format!(", {it}"));
    let figures = text::duration(turn.duration) + &usage.unwrap_or_default();
    blocks.push(format!("*{}*", inline(&format!("{outcome} ({figures})"))));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n")
}

fn entry(entry: &TurnEntry) -> String {
    match entry {
        TurnEntry::Text(text) => close_fences(text),
        TurnEntry::Thought(text) => blockquote(&format!("*Thinking*\n\n{}", text.trim())),
        TurnEntry::Notice(text) => format!("*{}*", inline(text)),
        TurnEntry::Message(message) => {
            let (from, text) = (message.from.name(), close_fences(&message.text()));
            format!("**Message from the {from}**\n\n{}", blockquote(&text))
        }
        TurnEntry::Plan(plan) => {
            let steps = plan.entries.iter().map(|step| {
                let is_done = step.status == PlanEntryStatus::Completed;
                let mark = if is_done { 'x' } else { ' ' };
                format!("\n- [{mark}] {}", inline(&step.content))
            });
            format!("**Plan**\n{}", steps.collect::<String>())
        }
        TurnEntry::Call(call) => tool_call(call),
        TurnEntry::Task(task) => {
            let description = inline(task.description.as_deref().unwrap_or_default());
            let title = format!("### Task for {}: {description}", inline(task.name()));
            format!("{title}\n\n{}", blockquote(&body(task)))
        }
    }
}

fn tool_call(call: &ToolCall) -> String {
    let state = match call.status {
        ToolCallStatus::Completed => "",
        ToolCallStatus::Failed => " (failed)",
        _ => " (running)",
    };
    let mut blocks = match call.kind {
        ToolKind::Execute => {
            // The title may be cut short.
            let whole = (call.raw_input.as_ref()).and_then(|input| input["command"].as_str());
            let command = code_block("sh", whole.unwrap_or(&call.title));
            vec![format!("**Command{state}**"), command]
        }
        _ => vec![format!("**Tool{state}:** {}", inline(&call.title))],
    };
    blocks.extend(call.content.iter().filter_map(|item| match item {
        ToolCallContent::Content(item) => Some(output(&block_text(&item.content))),
        ToolCallContent::Diff(diff) => Some(unified(diff)),
        _ => None,
    }));
    blocks.join("\n\n")
}

fn unified(diff: &Diff) -> String {
    let path = one_line(&diff.path.to_string_lossy());
    let (old_path, old_text) = match &diff.old_text {
        Some(text) => (path.as_str(), text.as_str()),
        None => ("/dev/null", ""),
    };
    let changes =
        (TextDiff::configure().timeout(DIFF_TIMEOUT)).diff_lines(old_text, &diff.new_text);
    let mut hunks = String::new();
    // A diff may be an excerpt of its file, so line numbers are not known.
    for hunk in changes.unified_diff().iter_hunks() {
        hunks += &hunk
            .to_string()
            .replacen(&hunk.header().to_string(), "@@", 1);
    }
    if hunks.is_empty() {
        return format!("*No line of {} changed.*", inline(&path));
    }
    code_block("diff", &format!("--- {old_path}\n+++ {path}\n{hunks}"))
}

/// A tool's output as one code block. Most tools have fenced their output already.
fn output(text: &str) -> String {
    let text = text.trim_end();
    // The first line after which no fence is open must be the last line, and not also the first.
    let closing = open_fences(text).position(|fence| fence.is_none());
    match closing {
        Some(line @ 1..) if text.starts_with("```") && line + 1 == text.lines().count() => {
            text.to_owned()
        }
        _ => code_block("", text),
    }
}

/// Closes a code fence that the text leaves open, as after a cancel.
fn close_fences(text: &str) -> String {
    let text = text.trim_start_matches(['\r', '\n']).trim_end();
    match open_fences(text).last().flatten() {
        Some(fence) => format!("{text}\n{fence}"),
        None => text.to_owned(),
    }
}

/// For each line, the fence that is open after it, with its indentation.
fn open_fences(text: &str) -> impl Iterator<Item = Option<&str>> {
    text.lines().scan(None::<&str>, |open, line| {
        let start = line.trim_start_matches(' ');
        let rest = start.trim_start_matches(if start.starts_with('~') { '~' } else { '`' });
        let (indent, marker) = (line.len() - start.len(), &start[..start.len() - rest.len()]);
        match *open {
            _ if indent > 3 => {}
            Some(fence) if rest.trim().is_empty() && marker.starts_with(fence.trim_start()) => {
                *open = None;
            }
            None if marker.len() >= 3 && !(marker.starts_with('`') && rest.contains('`')) => {
                *open = Some(&line[..indent + marker.len()]);
            }
            _ => {}
        }
        Some(*open)
    })
}

fn blockquote(text: &str) -> String {
    let quoted = |line: &str| format!(">{}{line}", if line.is_empty() { "" } else { " " });
    text.lines().map(quoted).collect::<Vec<_>>().join("\n")
}

/// One line in which only code spans are markup, since titles are written with them.
fn inline(text: &str) -> String {
    let chars: Vec<_> = one_line(text).chars().collect();
    // Each piece is a run of backticks, or one other character.
    let pieces: Vec<_> = chars.chunk_by(|a, b| (*a, *b) == ('`', '`')).collect();
    let (mut escaped, mut rest) = (String::new(), &pieces[..]);
    while let [piece, after @ ..] = rest {
        // Only a run of the same length ends a span.
        let end = (piece[0] == '`').then(|| after.iter().position(|it| it == piece));
        if let Some(end) = end.flatten() {
            escaped.extend(rest[..end + 2].concat());
            rest = &after[end + 1..];
            continue;
        }
        for &c in *piece {
            escaped.extend(r"\`*<[".contains(c).then_some('\\'));
            escaped.push(c);
        }
        rest = after;
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_always_one_code_block() {
        for (text, expected) in [
            ("# plain", "```\n# plain\n```"),
            ("```sh\nls\n```\n", "```sh\nls\n```"),
            ("```\ncut short", "````\n```\ncut short\n````"),
            (
                "```\n```\n# out\n```\n```",
                "````\n```\n```\n# out\n```\n```\n````",
            ),
        ] {
            assert_eq!(output(text), expected);
        }
    }

    #[test]
    fn a_fence_that_a_model_left_open_is_closed() {
        for (text, closing) in [
            ("a\n````rust\n```\nb", "\n````"),
            ("- a\n  ~~~\n  b", "\n  ~~~"),
            ("```\n    ```", "\n```"),
            ("```inline``` code", ""),
            ("```\nb\n```", ""),
        ] {
            assert_eq!(close_fences(text), format!("{text}{closing}"));
        }
    }

    #[test]
    fn a_title_keeps_its_code_spans_and_nothing_else() {
        for (text, expected) in [
            ("Find `*.rs`\n<!-- *", r"Find `*.rs` \<!-- \*"),
            ("`<img src=x>```", r"\`\<img src=x>\`\`\`"),
            ("`` a`<b> `` <b>", r"`` a`<b> `` \<b>"),
            ("``é `<b>` <b>", r"\`\`é `<b>` \<b>"),
            (r"\`<b>\` <b>", r"\\`<b>\` \<b>"),
        ] {
            assert_eq!(inline(text), expected);
        }
    }
}
