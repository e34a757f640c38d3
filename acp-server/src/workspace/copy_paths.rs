//! Turns the paths of the original files into those of an isolated agent's copy.

use std::path::{Path, PathBuf};

use super::python_path::editable_folders;
use super::{Side, follow_links};

#[derive(Debug)]
pub(super) struct CopyPaths {
    /// The real path of the copy's top folder.
    root: PathBuf,
    /// Each spelling of an original folder, with that folder's place below `root`.
    spellings: Vec<(PathBuf, PathBuf)>,
    /// The real paths of the original files' top folders, and of their working directories.
    originals: Vec<(PathBuf, PathBuf)>,
    /// The user's folders that editable Python installs import from.
    pub(super) editable: Vec<PathBuf>,
}

impl CopyPaths {
    /// `parent` is given if `original` is itself a copy.
    pub(super) fn new(parent: Option<&Self>, cwd: &Path, original: &Path, root: &Path) -> Self {
        let real_cwd = follow_links(cwd).unwrap_or_else(|| cwd.to_owned());
        let below = real_cwd.strip_prefix(original).unwrap_or(Path::new(""));
        let mut spellings = vec![(original.to_owned(), PathBuf::new())];
        // The editor, or the shell that started this process, may name the workspace through a link.
        let typed = std::env::var_os("PWD").map(PathBuf::from);
        let typed =
            typed.filter(|it| it.is_absolute() && follow_links(it).as_ref() == Some(&real_cwd));
        for cwd in typed.as_deref().into_iter().chain([cwd]) {
            spellings.insert(0, (cwd.to_owned(), below.to_owned()));
            let top = (cwd.ancestors()).find(|it| follow_links(it).as_deref() == Some(original));
            spellings.extend(top.map(|top| (top.to_owned(), PathBuf::new())));
        }
        spellings.extend(parent.into_iter().flat_map(|it| it.spellings.clone()));
        let mut originals = parent.map(|it| it.originals.clone()).unwrap_or_default();
        let editable = parent.map_or_else(
            || editable_folders(original, &real_cwd),
            |it| it.editable.clone(),
        );
        originals.push((original.to_owned(), real_cwd));
        Self {
            root: root.to_owned(),
            spellings,
            originals,
            editable,
        }
    }

    pub(super) fn redirect(&self, path: PathBuf) -> PathBuf {
        let redirected = self.spellings.iter().find_map(|(from, to)| {
            let rest = path.strip_prefix(from).ok()?;
            Some(self.root.iter().chain(to).chain(rest).collect())
        });
        redirected.unwrap_or(path)
    }

    pub(super) fn redirect_text(&self, text: &str) -> String {
        let (mut text, home) = (text.to_owned(), std::env::home_dir().unwrap_or_default());
        for (from, _) in &self.spellings {
            let to = self.redirect(from.clone());
            let in_home = from.strip_prefix(&home).ok().filter(|_| home.is_absolute());
            let in_home = in_home.filter(|rest| !rest.as_os_str().is_empty());
            let in_home = in_home
                .into_iter()
                .flat_map(|rest| ["~", "$HOME", "${HOME}"].map(|home| Path::new(home).join(rest)));
            for from in in_home.chain([from.components().collect()]) {
                let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
                text = replace_path(&text, &from, &to);
                // A shell command escapes a space, and a URI encodes it.
                if from.contains(' ') {
                    for space in [r"\ ", "%20"] {
                        let [from, to] = [&from, &to].map(|it| it.replace(' ', space));
                        text = replace_path(&text, &from, &to);
                    }
                }
            }
        }
        text
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// The top folders of the user's files, and of each copy between those and this one.
    pub(super) fn originals(&self) -> impl Iterator<Item = &Path> {
        self.originals.iter().map(|(top, _)| &**top)
    }

    pub(super) fn original_of(&self, real: &Path) -> Option<PathBuf> {
        let mut copies = self.originals().skip(1).chain([self.root()]);
        let rest = copies.find_map(|it| real.strip_prefix(it).ok())?;
        Some(self.originals().next()?.iter().chain(rest).collect())
    }

    pub(super) fn side_of(&self, real: &Path) -> Side {
        match self.originals.iter().any(|(top, _)| real.starts_with(top)) {
            _ if real.starts_with(&self.root) => Side::OwnCopy,
            true => Side::Original,
            false => Side::Shared,
        }
    }

    pub(super) fn is_original_workspace(&self, real: &Path) -> bool {
        self.originals.iter().any(|(_, cwd)| real.starts_with(cwd))
    }
}

/// Whether a path means the same to a shell inside quotes and outside them.
pub(crate) fn needs_no_quotes(path: &str) -> bool {
    path.chars()
        .all(|c| c.is_alphanumeric() || "/._-+@".contains(c))
}

/// Replaces `from` where it is a whole path or the start of one.
fn replace_path(text: &str, from: &str, to: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '+' | '@');
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(from) {
        let end = start + from.len();
        // An option such as `-C/path` may come before a path, and a full stop after it.
        let word = text[..start]
            .rsplit(char::is_whitespace)
            .next()
            .unwrap_or_default();
        let is_option = word.len() == 2 && word.starts_with('-');
        let starts = is_option || !word.ends_with(is_in_name) && !word.ends_with(['~', '}', ')']);
        if starts && !text[end..].trim_start_matches('.').starts_with(is_in_name) {
            result.extend([&text[copied..start], to]);
            copied = end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_replaced() {
        for (text, expected) in [
            ("cd /w/shop && ls /w/shop/src", "cd /copy && ls /copy/src"),
            (
                "See `/w/shop/a.rs` in /w/shop.",
                "See `/copy/a.rs` in /copy.",
            ),
            (
                "file:///w/shop/a make -C/w/shop",
                "file:///copy/a make -C/copy",
            ),
            (
                "/w/shop2 /w/shop.git /w/shop-x",
                "/w/shop2 /w/shop.git /w/shop-x",
            ),
            ("/mnt/w/shop ~/w/shop", "/mnt/w/shop ~/w/shop"),
        ] {
            assert_eq!(replace_path(text, "/w/shop", "/copy"), expected);
        }
    }
}
