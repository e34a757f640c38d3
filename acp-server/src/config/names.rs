//! Loose matching of names, and suggestions for a misspelt name.

use crate::text::cut::clip;

const MAX_NAME_CHARS: usize = 64;

/// Whether two names differ only in letter case and how their words are joined.
pub(super) fn same(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// Whether `known` has a name that is the [`same`] as `name`.
pub(super) fn contains(known: &[&str], name: &str) -> bool {
    known.iter().any(|known| same(known, name))
}

/// Equal for names that are the [`same`].
pub(super) fn normalise(name: &str) -> String {
    letters(name).collect()
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    let kept = name.chars().filter(|c| !matches!(c, '_' | '-' | ' '));
    kept.flat_map(char::to_lowercase)
}

pub(super) fn find_agent<'a, T>(
    written: &str,
    agents: &'a [T],
    name: impl Fn(&'a T) -> &'a str,
) -> Result<&'a T, String> {
    find(written, "an agent of this pool", agents, name)
}

/// The item called `written`. Among several loose matches, only an exact match counts.
pub(super) fn find<'a, T>(
    written: &str,
    what: &str,
    all: &'a [T],
    name: impl Fn(&'a T) -> &'a str,
) -> Result<&'a T, String> {
    let alike: Vec<_> = all
        .iter()
        .filter(|item| same(name(item), written))
        .collect();
    match alike[..] {
        [only] => Ok(only),
        _ => (alike.into_iter().find(|item| name(item) == written))
            .ok_or_else(|| unknown(written, what, all.iter().map(name))),
    }
}

/// The known name that `written` is most likely a typo of.
pub(super) fn nearest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written = normalise(written);
    let near = known.into_iter().filter_map(|name| {
        let wanted = normalise(name);
        let max_typos = (wanted.len() / 3).clamp(1, 4);
        let typos = strsim::osa_distance(&written, &wanted);
        (typos <= max_typos).then_some((typos, name))
    });
    near.min_by_key(|(typos, _)| *typos).map(|(_, name)| name)
}

/// Says that `written` is not `what`, and offers the nearest name or else all of them.
pub(super) fn unknown<'a>(
    written: &str,
    what: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let fix = match nearest(written, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("use {}", either(&known)),
    };
    format!("{} is not {what}; {fix}", quoted(written))
}

/// Joins names as in "a, b or c".
pub(super) fn either(names: &[&str]) -> String {
    match names {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        _ => names.concat(),
    }
}

/// The user's text in backticks, cut to a length that suits a message.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", clip(text, 64))
}

/// The error for an invalid name. Names appear in Markdown, titles and tool calls.
pub(super) fn why_not_a_name(name: &str, what: &str) -> Option<String> {
    let is_allowed = |c: char| !c.is_control() && c != '`';
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    (!fits || name != name.trim() || !name.chars().all(is_allowed)).then(|| {
        format!(
            "{} cannot name {what}; use 1 to {MAX_NAME_CHARS} characters on one line, \
             with no backtick and no space at either end",
            quoted(name)
        )
    })
}
