//! Resolves symbolic links.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many symbolic links as Linux follows in one path.
const MAX_LINKS: usize = 40;

/// Like [`fs::canonicalize`], but the path need not exist. `None` for a loop of links.
pub(crate) fn follow_links(path: &Path) -> Option<PathBuf> {
    fn descend(real: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<()> {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = real.pop(),
                Component::Prefix(_) | Component::RootDir => real.push(component),
                Component::Normal(name) => {
                    real.push(name);
                    if let Ok(destination) = fs::read_link(&real) {
                        *links_left = links_left.checked_sub(1)?;
                        real.pop();
                        descend(real, &destination, links_left)?;
                    }
                }
            }
        }
        Some(())
    }

    let (mut real, mut links_left) = (PathBuf::new(), MAX_LINKS);
    descend(&mut real, path, &mut links_left)?;
    Some(real)
}
