//! The lines that tell of a turn's events, for `run` and `chat`.

use std::time::Duration;

use acp_schema::{StopReason, ToolCallStatus, ToolKind};

use super::tree::{AgentId, Tree, TreeChange};
use super::{draw, plan};
use crate::cli::terminal::paint;
use crate::cli::terminal::text::{self, fit, one_line};

/// Where a tool's title or its reason for failing is cut.
const MAX_DETAIL_WIDTH: usize = 200;

pub(in crate::cli) fn stop_message(lead: &str, reason: StopReason) -> String {
    let fix = match reason {
        StopReason::MaxTokens => "; ask for less, or raise its `max_tokens` in agents.yml",
        StopReason::MaxTurnRequests => {
            "; send `/continue`, or raise `limits.max_steps` or the turn's budget in agents.yml"
        }
        _ => "",
    };
    format!("{lead} {}{fix}", draw::outcome(&Ok(reason)))
}

/// Whether the event stays on screen after the tree is redrawn: plans, changes and errors.
pub(in crate::cli) fn needs_own_line(change: &TreeChange) -> bool {
    match change {
        TreeChange::CallEnded(call) => {
            call.status == ToolCallStatus::Failed
                || !matches!(call.kind, ToolKind::Read | ToolKind::Search)
        }
        TreeChange::Ended(Err(_)) | TreeChange::Notice(_) | TreeChange::Planned { .. } => true,
        _ => false,
    }
}

/// The line that tells of a change, if one does.
pub(in crate::cli) fn line_for(
    tree: &Tree,
    id: AgentId,
    change: &TreeChange,
    now: Duration,
) -> Option<String> {
    let (label, event) = (
        one_line(&tree.agent(id).label),
        describe(tree, id, change, now)?,
    );
    Some(paint(format!("[{label}] {event}")).dim().to_string())
}

fn describe(tree: &Tree, id: AgentId, change: &TreeChange, now: Duration) -> Option<String> {
    let agent = tree.agent(id);
    Some(match change {
        TreeChange::Started => format!("started: {}", one_line(&agent.description)),
        TreeChange::Ended(outcome) => {
            let mut figures = vec![text::duration(agent.elapsed(now))];
            figures.extend(agent.usage.summary().as_deref().map(one_line));
            format!("{} ({})", draw::outcome(outcome), figures.join(", "))
        }
        TreeChange::CallEnded(call) if call.status == ToolCallStatus::Failed => {
            let reason = draw::last_line(call).map_or("no reason was given", cause);
            format!("{} failed: {}", detail(&draw::title(call)), detail(reason))
        }
        TreeChange::CallEnded(call) => detail(&draw::title(call)),
        TreeChange::Notice(notice) => match &notice.description {
            Some(description) => one_line(&format!("{}: {description}", notice.title)),
            None => one_line(&notice.title),
        },
        TreeChange::Planned { before } => plan::change(before, &agent.plan)?,
        TreeChange::Text(_) | TreeChange::CallStarted => return None,
    })
}

fn detail(text: &str) -> String {
    fit(&one_line(text), MAX_DETAIL_WIDTH).into_owned()
}

/// A reason's first sentence. The rest tells the model, not the user, what to do next.
fn cause(reason: &str) -> &str {
    let note = reason.strip_prefix('[').and_then(|s| s.strip_suffix(']'));
    let reason = note.unwrap_or(reason);
    let mut stops = reason.match_indices(". ").map(|(stop, _)| stop + 1);
    let end = stops.find(|&end| {
        let is_quoted = reason[..end].matches('`').count() % 2 == 1;
        !is_quoted && reason[end + 1..].starts_with(char::is_uppercase)
    });
    end.map_or(reason, |end| &reason[..end])
}

#[cfg(test)]
mod tests {
    use acp_schema::ToolCall;

    use super::*;
    use crate::cli::turn::tree::LEAD;
    use crate::cli::turn::tree::tests::busy_tree;

    fn failure(kind: ToolKind, title: &str, text: &str) -> String {
        let call = ToolCall::new("t", title)
            .kind(kind)
            .status(ToolCallStatus::Failed)
            .content(vec![text.into()]);
        let change = TreeChange::CallEnded(Box::new(call));
        describe(&busy_tree(), LEAD, &change, Duration::ZERO).unwrap()
    }

    #[test]
    fn a_failed_command_stands_apart_from_its_reason() {
        let line = failure(ToolKind::Execute, "echo it", "```\nit\n[Exit code 2.]\n```");
        assert_eq!(line, "Run `echo it` failed: Exit code 2.");
    }

    #[test]
    fn advice_for_the_model_is_left_out() {
        let line = failure(ToolKind::Read, "Read", "`1. Intro` is gone. Use glob.");
        assert_eq!(line, "Read failed: `1. Intro` is gone.");
    }

    #[test]
    fn a_limit_names_its_setting() {
        assert!(stop_message("lead", StopReason::MaxTurnRequests).contains("`limits.max_steps`"));
        assert!(stop_message("lead", StopReason::MaxTokens).contains("`max_tokens`"));
        assert_eq!(stop_message("lead", StopReason::Refusal), "lead refused");
    }
}
