//! Finds children by their labels, such as `worker#2`, and lists them for an error.

use acp_schema::SessionId;
use event_converter::{Outcome, one_line};
use session_manager::StoredSession;

const MAX_LISTED: usize = 24;

/// Splits `worker#2 some text` after the label. An agent's name may hold spaces.
pub(crate) fn split(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let after_sign = text.find('#')? + 1;
    let rest = text[after_sign..].trim_start_matches(|c: char| c.is_ascii_digit());
    let label = &text[..text.len() - rest.len()];
    let is_gap = |c: char| c.is_whitespace() || matches!(c, ':' | ',');
    let is_whole = label.len() > after_sign && rest.chars().next().is_none_or(is_gap);
    is_whole.then(|| (label, rest.trim_start_matches(is_gap)))
}

/// The child in `family` with this label or id. The error lists the children.
pub(crate) fn find<'a>(
    family: &'a [StoredSession],
    name: &str,
) -> Result<&'a StoredSession, String> {
    let name = name.trim();
    let children = || {
        family
            .iter()
            .filter_map(|it| Some((it, it.label.as_deref()?)))
    };
    let exact = children().find(|(it, label)| *label == name || *it.id.0 == *name);
    let found = exact.or_else(|| children().find(|(_, label)| label.eq_ignore_ascii_case(name)));
    found.map(|(child, _)| child).ok_or_else(|| {
        format!(
            "there is no subagent `{}`. {}",
            one_line(name),
            list(family)
        )
    })
}

/// A sentence with the label and the state of each child: those that run, then the latest.
pub(crate) fn list<'a>(sessions: impl IntoIterator<Item = &'a StoredSession>) -> String {
    let mut children: Vec<_> = sessions
        .into_iter()
        .filter(|it| it.label.is_some())
        .collect();
    if children.is_empty() {
        return "No subagent has been started.".to_owned();
    }
    let more = children.len().saturating_sub(MAX_LISTED);
    if more > 0 {
        children.sort_by_key(|child| child.is_running);
        children.drain(..more);
    }
    let mut entries: Vec<_> = (children.iter())
        .map(|child| {
            let state = child.outcome.as_ref().map_or("running", Outcome::label);
            format!(
                "{} ({state})",
                one_line(child.label.as_deref().unwrap_or_default())
            )
        })
        .collect();
    entries.extend((more > 0).then(|| format!("and {more} more")));
    format!("Subagents: {}.", entries.join(", "))
}

/// The sessions from a child of the root down to `child`.
pub(crate) fn path_to(child: &StoredSession, family: &[StoredSession]) -> Vec<SessionId> {
    let parent = |it: &&StoredSession| {
        family
            .iter()
            .find(|up| Some(&up.id) == it.parent_id.as_ref())
    };
    let upwards = std::iter::successors(Some(child), parent).filter(|it| it.parent_id.is_some());
    let mut path: Vec<_> = upwards.map(|it| it.id.clone()).collect();
    path.reverse();
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_ends_after_its_number() {
        for (text, parts) in [
            (" worker#2  see #3", Some(("worker#2", "see #3"))),
            ("code reviewer#12: stop", Some(("code reviewer#12", "stop"))),
            ("é#1", Some(("é#1", ""))),
            ("worker#2nd try", None),
            ("worker# 2", None),
            ("worker go", None),
        ] {
            assert_eq!(split(text), parts, "{text}");
        }
    }
}
