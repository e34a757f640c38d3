//! Hides the values of a server's variables and headers in its output.

use std::path::Path;

/// Shorter values, such as `true` or `8080`, would be found in any result.
const MIN_BYTES_IN_RESULTS: usize = 6;
const MIN_BYTES_IN_ERRORS: usize = 3;
const MAX_QUOTE_CHARS: usize = 400;

/// The values to hide, longest first, since one value may contain another.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<Secret>);

#[derive(Clone)]
struct Secret {
    name: String,
    text: String,
    hidden_in_results: bool,
}

impl Secrets {
    /// Adds `value` in each form that a server may print it in.
    pub(crate) fn add(&mut self, name: &str, value: &str) {
        let json = serde_json::Value::from(value).to_string();
        let escaped = &json[1..json.len() - 1];
        let encoded: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let token = value
            .split_once(' ')
            .filter(|(scheme, _)| is_scheme(scheme));
        let forms = [value, escaped, &encoded].into_iter().chain(value.lines());
        for text in forms.chain(token.map(|(_, token)| token)).map(str::trim) {
            if text.len() < MIN_BYTES_IN_ERRORS || self.0.iter().any(|it| it.text == text) {
                continue;
            }
            // A model cannot use the paths that a server returns if their folder is hidden.
            let is_folder = Path::new(text).is_absolute() && Path::new(text).is_dir();
            self.0.push(Secret {
                name: name.to_owned(),
                text: text.to_owned(),
                hidden_in_results: text.len() >= MIN_BYTES_IN_RESULTS && !is_folder,
            });
        }
        self.0.sort_by_key(|it| std::cmp::Reverse(it.text.len()));
    }

    /// A tool's result or description, with each value replaced by its `[name]`.
    pub(crate) fn hide(&self, text: &str) -> String {
        replace(text, self.0.iter().filter(|it| it.hidden_in_results))
    }

    /// The end of an error or a log, on one line. `text` may start in the middle of a value.
    pub(super) fn quote(&self, text: &str) -> String {
        let suffixes = self.0.iter().flat_map(|secret| {
            let suffixes = secret
                .text
                .char_indices()
                .map(|(start, _)| &secret.text[start..]);
            suffixes
                .skip(1)
                .filter(|suffix| suffix.len() >= MIN_BYTES_IN_RESULTS)
        });
        let cut = suffixes
            .filter(|suffix| text.starts_with(suffix))
            .map(str::len)
            .max();
        let text = replace(&text[cut.unwrap_or(0)..], self.0.iter());
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let line = words
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        match line.char_indices().nth_back(MAX_QUOTE_CHARS) {
            Some((start, _)) => format!("…{}", &line[start..]),
            None => line,
        }
    }
}

fn is_scheme(word: &str) -> bool {
    ["bearer", "basic", "token"]
        .iter()
        .any(|it| word.eq_ignore_ascii_case(it))
}

fn replace<'a>(text: &str, secrets: impl Iterator<Item = &'a Secret>) -> String {
    secrets.fold(text.to_owned(), |text, secret| {
        text.replace(&secret.text, &format!("[{}]", secret.name))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_hidden_in_each_form_that_servers_print() {
        let folder = std::env::temp_dir().display().to_string() + "/./";
        let mut secrets = Secrets::default();
        secrets.add("AUTH", "Bearer abc\"def/ghi");
        secrets.add("PEM", "first line\nsecond line");
        secrets.add("PIN", "1234");
        secrets.add("ROOT", &folder);

        for (said, shown) in [
            ("bad abc\"def/ghi", "bad [AUTH]"),
            (r#""Bearer abc\"def/ghi""#, "\"[AUTH]\""),
            ("?a=Bearer+abc%22def%2Fghi", "?a=[AUTH]"),
            ("> second line", "> [PEM]"),
            ("1234", "1234"),
            (&folder, &folder),
        ] {
            assert_eq!(secrets.hide(said), shown);
        }
        assert_eq!(
            secrets.quote(&format!("def/ghi\n1234 {folder}")),
            "[PIN] [ROOT]"
        );
    }
}
