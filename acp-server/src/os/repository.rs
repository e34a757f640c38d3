//! Finds the top of a git repository, without starting git.

use std::path::Path;

pub(crate) fn is_repository(folder: &Path) -> bool {
    let dot_git = folder.join(".git");
    dot_git.is_file() || dot_git.join("HEAD").exists()
}

/// The top of the repository that has `folder`. Both arguments are real paths.
pub(crate) fn top_of<'a>(folder: &'a Path, home: Option<&Path>) -> Option<&'a Path> {
    // A repository of dotfiles does not make the whole home folder one project.
    let mut above = folder.ancestors().take_while(|it| Some(*it) != home);
    above.find(|folder| is_repository(folder))
}
