//! Completes slash commands, their arguments and `@paths`, and finds the paths in a prompt.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use acp_schema::{AvailableCommand, ContentBlock, ResourceLink};
use url::Url;

use super::options::{Options, PICKERS};

/// A huge folder must not slow down typing.
const MAX_FOLDER_ENTRIES: usize = 10_000;

const OWN_COMMANDS: [(&str, &str); 2] = [("help", "Show the keys"), ("exit", "Leave the chat")];

/// What can be completed.
#[derive(Default)]
pub(super) struct Vocabulary {
    pub(super) cwd: PathBuf,
    pub(super) commands: Vec<AvailableCommand>,
    pub(super) options: Options,
    /// The description of each child so far, by its label.
    pub(super) labels: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct Completions {
    /// How many characters before the cursor an entry replaces.
    pub(super) typed_chars: usize,
    pub(super) entries: Vec<Entry>,
    /// Whether nothing has to follow an entry.
    pub(super) ends_command: bool,
}

pub(super) struct Entry {
    pub(super) text: String,
    pub(super) about: String,
}

impl Vocabulary {
    /// The completions of a line up to the cursor.
    pub(super) fn complete(&self, typed: &str, is_first_line: bool) -> Completions {
        let command = typed.strip_prefix('/').filter(|_| is_first_line);
        let word = words(typed).last().unwrap_or_default();
        match command.map(|it| it.split_once(' ')) {
            _ if word.starts_with('@') => matching(word, self.paths(&word[1..]), false),
            Some(None) => {
                let own = PICKERS.into_iter().chain(OWN_COMMANDS);
                let all = (self.commands.iter().map(|it| (&*it.name, &*it.description))).chain(own);
                matching(
                    typed,
                    all.map(|(name, about)| (format!("/{name} "), about.to_owned())),
                    false,
                )
            }
            Some(Some((name, rest))) if let Some(picker) = self.options.picker(name) => {
                matching(rest, picker.choices, true)
            }
            Some(Some((name, rest)))
                if let name @ ("tell" | "stop") = name.trim_start_matches("pool:") =>
            {
                let labels = self.labels.iter();
                matching(
                    rest,
                    labels.map(|(it, about)| (format!("{it} "), about.clone())),
                    name == "stop",
                )
            }
            _ => Completions::default(),
        }
    }

    /// Why `/name` is no command, if it looks like one.
    pub(super) fn unknown_command(&self, name: &str) -> Option<String> {
        // The list has not come yet.
        self.commands.first()?;
        let name = name.trim_start_matches("pool:");
        let own = PICKERS.into_iter().chain(OWN_COMMANDS).map(|it| it.0);
        let known = self.commands.iter().map(|it| &*it.name).chain(own);
        let nearest = known.min_by_key(|it| strsim::osa_distance(&it.to_lowercase(), name))?;
        let is_word = name
            .chars()
            .all(|c| c.is_alphanumeric() || "-_".contains(c));
        (is_word && !nearest.eq_ignore_ascii_case(name)).then(|| {
            format!(
                "there is no command /{name}; the nearest is /{nearest}. Up brings your text back"
            )
        })
    }

    /// The text, and a link to each file or folder that it names as `@path`.
    pub(super) fn prompt(&self, text: &str) -> Vec<ContentBlock> {
        let links = words(text).filter_map(|word| {
            let typed = word.strip_prefix('@')?.replace("\\ ", " ");
            let bare = typed.trim_end_matches(['.', ',', ';', ':', '?', '!', ')']);
            let exists = |name: &&str| !name.is_empty() && self.cwd.join(name).exists();
            let name = [&*typed, bare].into_iter().find(exists)?;
            let url = Url::from_file_path(self.cwd.join(name)).ok()?;
            Some(ContentBlock::ResourceLink(ResourceLink::new(name, url)))
        });
        [text.into()].into_iter().chain(links).collect()
    }

    /// The entries of the folder that `typed` is in, as they are written after `@`.
    fn paths(&self, typed: &str) -> Vec<(String, String)> {
        let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |at| at + 1));
        let entries = self
            .cwd
            .join(Path::new(&folder.replace("\\ ", " ")))
            .read_dir();
        let entries = entries
            .into_iter()
            .flatten()
            .flatten()
            .take(MAX_FOLDER_ENTRIES);
        let mut paths: Vec<_> = entries
            .filter_map(|entry| {
                let name = entry.file_name().into_string().ok()?.replace(' ', "\\ ");
                let is_wanted =
                    starts_with(&name, start) && name.starts_with('.') == start.starts_with('.');
                let end = || if entry.path().is_dir() { '/' } else { ' ' };
                is_wanted.then(|| (format!("@{folder}{name}{}", end()), String::new()))
            })
            .collect();
        paths.sort();
        paths
    }
}

impl Completions {
    /// What all entries start with, if that is more than what was typed.
    pub(super) fn common_start(&self) -> Option<&str> {
        let mut common = &*self.entries.first()?.text;
        for entry in &self.entries {
            let same = common
                .chars()
                .zip(entry.text.chars())
                .take_while(|(a, b)| a == b);
            common = &common[..same.map(|(c, _)| c.len_utf8()).sum()];
        }
        (common.chars().count() > self.typed_chars).then_some(common)
    }
}

fn matching(
    typed: &str,
    all: impl IntoIterator<Item = (String, String)>,
    ends_command: bool,
) -> Completions {
    let entries = all
        .into_iter()
        .filter(|(text, _)| starts_with(text, typed) && text != typed);
    Completions {
        typed_chars: typed.chars().count(),
        entries: entries.map(|(text, about)| Entry { text, about }).collect(),
        ends_command,
    }
}

fn starts_with(text: &str, typed: &str) -> bool {
    (text.get(..typed.len())).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}

/// Splits at whitespace that no backslash escapes.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let mut previous = ' ';
    text.split(move |c: char| std::mem::replace(&mut previous, c) != '\\' && c.is_whitespace())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_with_a_space_is_completed_and_linked() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("my docs")).unwrap();
        for file in ["my docs/Read.md", "my docs/.hidden"] {
            std::fs::write(folder.path().join(file), "").unwrap();
        }
        let vocabulary = Vocabulary {
            cwd: folder.path().to_owned(),
            ..Vocabulary::default()
        };
        for (typed, completed) in [
            ("see @m", r"@my\ docs/"),
            (r"see @my\ docs/", r"@my\ docs/Read.md "),
        ] {
            assert_eq!(
                vocabulary.complete(typed, true).common_start(),
                Some(completed)
            );
        }
        let prompt = vocabulary.prompt(r"Fix @my\ docs/Read.md, @missing and a@b");
        assert!(
            matches!(&prompt[1..], [ContentBlock::ResourceLink(it)] if it.name == "my docs/Read.md")
        );
    }
}
