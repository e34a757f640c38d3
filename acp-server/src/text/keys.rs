//! Hides API keys in text that goes to a model or to the store.

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::path::Path;

use aho_corasick::AhoCorasick;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Stands for a key.
pub(crate) const HIDDEN: &str = "[hidden key]";
/// A shorter value is a placeholder, such as `ollama`, and hiding it would garble ordinary text.
const MIN_KEY_BYTES: usize = 12;
/// Output is often cut, so any piece of a key that is this long is hidden too.
const PIECE_BYTES: usize = 20;

/// Finds the keys that it was given.
#[derive(Debug, Default)]
pub(crate) struct KeyFilter(Option<AhoCorasick>);

impl KeyFilter {
    pub(crate) fn new(keys: &[String]) -> Self {
        let keys = keys.iter().map(|key| key.trim());
        let pieces: Vec<_> = keys
            .filter(|key| key.len() >= MIN_KEY_BYTES && key.is_ascii())
            .flat_map(|key| key.as_bytes().windows(PIECE_BYTES.min(key.len())))
            .collect();
        let finder = (!pieces.is_empty()).then(|| AhoCorasick::new(pieces));
        Self(finder.and_then(Result::ok))
    }

    pub(crate) fn finds(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|finder| finder.is_match(text))
    }

    /// Whether a file holds a key. One that cannot be read does not. Blocks on the disk.
    pub(crate) fn finds_in_file(&self, path: &Path) -> bool {
        self.0.as_ref().is_some_and(|finder| {
            let first = |file| finder.stream_find_iter(file).next();
            File::open(path).is_ok_and(|file| matches!(first(file), Some(Ok(_))))
        })
    }

    pub(crate) fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let Some(finder) = self.0.as_ref().filter(|_| self.finds(text)) else {
            return text.into();
        };
        let (mut shown, mut copied) = (String::new(), 0);
        for Range { start, end } in finder.find_overlapping_iter(text).map(|it| it.range()) {
            if start >= copied {
                shown.extend([&text[copied..start], HIDDEN]);
            }
            copied = copied.max(end);
        }
        (shown + &text[copied..]).into()
    }

    /// Hides the keys in every string of `value`.
    pub(crate) fn hide_in<T: Serialize + DeserializeOwned>(&self, value: T) -> T {
        let json = self
            .0
            .as_ref()
            .and_then(|_| serde_json::to_string(&value).ok());
        match json.as_deref().map(|json| self.hide(json)) {
            Some(Cow::Owned(json)) => serde_json::from_str(&json).unwrap_or(value),
            _ => value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_and_its_long_pieces_are_hidden_but_no_placeholder() {
        let key = "sk-0123456789abcdefghijklmnopqrstuvwxyz";
        let filter = KeyFilter::new(&[format!("{key}\n"), "ollama".into(), "short-key-123".into()]);
        for (text, shown) in [
            (format!("é{key}é{key}"), "é[hidden key]é[hidden key]"),
            (format!("{}…", &key[..25]), "[hidden key]…"),
            ("ollama short-key-123 sk-".into(), "ollama [hidden key] sk-"),
        ] {
            assert_eq!(filter.hide(&text), shown);
        }
    }
}
