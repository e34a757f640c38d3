//! Finds the files that git runs or takes commands from. It reads git's files, and starts no git.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::links::follow_links;

const MAX_CONFIG_BYTES: u64 = 1024 * 1024;
/// Bounds the `include`s that are followed, which may form a loop.
const MAX_CONFIG_FILES: usize = 16;

/// Whether a component is `.git`, in any case, as some file systems ignore case.
pub(crate) fn passes_git(path: &Path) -> bool {
    path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
}

/// Whether `real` is a hook or part of a repository's own folder, whatever their names.
/// A folder above `root` does not count, since a worktree may lie inside its bare repository.
pub(super) fn is_guarded(real: &Path, root: Option<&Path>) -> bool {
    let is_above_root = |path: &Path| root.is_some_and(|it| it != path && it.starts_with(path));
    let guards = |path: &Path| real.starts_with(path) && !is_above_root(path);
    real.ancestors().any(|folder| {
        let is_repository = folder.join("HEAD").is_file() && folder.join("objects").is_dir();
        let mut paths = guarded_paths(folder).into_iter();
        is_repository && guards(folder)
            || paths.any(|path| follow_links(&path).is_some_and(|path| guards(&path)))
    })
}

/// The repository, configuration files and hooks of the worktree `folder`, if it is one.
pub(crate) fn guarded_paths(folder: &Path) -> Vec<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.symlink_metadata().is_err() {
        return Vec::new();
    }
    let own = match read(&dot_git).strip_prefix("gitdir:") {
        Some(path) => folder.join(path.trim()),
        None => dot_git,
    };
    let common = own.join(read(&own.join("commondir")).trim());

    let home = std::env::home_dir().unwrap_or_default();
    let mut configs = vec![home.join(".gitconfig"), common.join("config")];
    let mut hooks = vec![common.join("hooks")];
    for index in 0..MAX_CONFIG_FILES {
        let Some(config) = configs.get(index).cloned() else {
            break;
        };
        let text = read(&config);
        for (key, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let value = value.split(['#', ';']).next().unwrap_or_default();
            let path = match value.trim().trim_matches('"') {
                "" => continue,
                path if let Some(rest) = path.strip_prefix("~/") => home.join(rest),
                path => path.into(),
            };
            match &*key.rsplit(']').next().unwrap_or(key).trim().to_lowercase() {
                "hookspath" => hooks.push(folder.join(path)),
                "path" => configs.push(config.with_file_name("").join(path)),
                _ => {}
            }
        }
    }
    // A hook is often a link to a script in the worktree.
    let entries = hooks.iter().flat_map(fs::read_dir).flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let links = links.map(|entry| entry.path()).collect();
    [vec![own, common], configs, hooks, links].concat()
}

/// The text of a regular file, or else nothing.
fn read(path: &Path) -> String {
    let mut bytes = Vec::new();
    if let Some(Ok(file)) = path.is_file().then(|| File::open(path)) {
        let _ = file.take(MAX_CONFIG_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
