//! Shortens text, always between characters.

use std::borrow::Cow;

/// The first `max_chars` characters, and an ellipsis if there were more.
pub(crate) fn clip(text: &str, max_chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// Keeps the start and the end of a text that is over `max_bytes`, in `kept_bytes` together.
/// Between them goes the `marker` for the number of bytes left out.
pub(crate) fn cut_middle(
    text: &str,
    max_bytes: usize,
    kept_bytes: usize,
    marker: impl FnOnce(usize) -> String,
) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = kept_bytes.min(max_bytes) / 2;
    let head = text.floor_char_boundary(half);
    let tail = text.ceil_char_boundary(text.len() - half);
    [&text[..head], &marker(tail - head), &text[tail..]]
        .concat()
        .into()
}

/// How many bytes two texts have in common at their start and, after that, at their end.
pub(crate) fn common_ends(a: &str, b: &str) -> (usize, usize) {
    let same = |(a, b): (char, char)| (a == b).then_some(a.len_utf8());
    let start: usize = a.chars().zip(b.chars()).map_while(same).sum();
    let from_end = a[start..].chars().rev().zip(b[start..].chars().rev());
    (start, from_end.map_while(same).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_is_cut_between_characters() {
        let cut = |max_bytes| cut_middle("aébcéd", max_bytes, 4, |bytes| format!("[{bytes}]"));
        assert_eq!([8, 7, 0].map(cut), ["aébcéd", "a[6]d", "[8]"]);
    }
}
