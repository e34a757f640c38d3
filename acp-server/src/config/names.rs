//! Matching names as people type them, and saying what they may have meant.

/// Whether two names differ only in letter case and how their words are joined.
pub(super) fn same(a: &str, b: &str) -> bool {
    letters(a) == letters(b)
}

fn letters(name: &str) -> String {
    name.replace(['_', '-', ' '], "").to_lowercase()
}

pub(super) fn find_agent<'a, T>(
    written: &str,
    agents: &'a [T],
    name: impl Fn(&'a T) -> &'a str,
) -> Result<&'a T, String> {
    find(written, "an agent of this pool", agents, name)
}

/// The one called `written`: exactly, or else in another letter case if just one is.
pub(super) fn find<'a, T>(
    written: &str,
    what: &str,
    all: &'a [T],
    name: impl Fn(&'a T) -> &'a str,
) -> Result<&'a T, String> {
    let alike: Vec<_> = all.iter().filter(|one| same(name(one), written)).collect();
    match alike[..] {
        [only] => Ok(only),
        _ => (alike.into_iter().find(|one| name(one) == written))
            .ok_or_else(|| unknown(written, what, all.iter().map(name))),
    }
}

/// The known name that `written` is most likely a slip for.
pub(super) fn nearest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let written = letters(written);
    let near = known.into_iter().filter_map(|name| {
        let wanted = letters(name);
        let slips_allowed = (wanted.len() / 3).clamp(1, 4);
        let slips = strsim::osa_distance(&written, &wanted);
        (slips <= slips_allowed).then_some((slips, name))
    });
    near.min_by_key(|(slips, _)| *slips).map(|(_, name)| name)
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
    match text.char_indices().nth(64) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
