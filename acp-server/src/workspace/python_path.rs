//! Finds the folders that a project's editable Python installs import from.

use std::fs;
use std::path::{Path, PathBuf};

/// Those that lie in `project`, by the virtual environments in it and the active one.
/// Blocks on the disk.
pub(super) fn editable_folders(project: &Path, cwd: &Path) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| {
        fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path())
    };
    let own = [cwd, project]
        .into_iter()
        .flat_map(|it| [".venv", "venv"].map(|name| it.join(name)));
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"]
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    let packages = own
        .chain(active)
        .flat_map(|it| entries(it.join("lib")))
        .flat_map(|it| entries(it.join("site-packages")));
    let mut folders = Vec::new();
    for file in packages {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
        if !(is_finder || name.ends_with(".pth")) || !file.is_file() {
            continue;
        }
        let text = fs::read_to_string(&file).unwrap_or_default();
        // A `.pth` file lists folders. Setuptools' finder maps each package to its own, in quotes.
        let mapping = text
            .lines()
            .filter(|it| is_finder && it.starts_with("MAPPING"));
        let mapped = mapping
            .flat_map(|it| it.split('\''))
            .filter_map(|it| Path::new(it).parent());
        let found = text.lines().map(Path::new).chain(mapped);
        folders.extend(
            found
                .filter(|it| it.starts_with(project))
                .map(Path::to_owned),
        );
    }
    folders.sort();
    folders.dedup();
    folders
}
