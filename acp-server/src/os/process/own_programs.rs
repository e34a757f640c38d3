//! Finds the programs that the server runs unasked, outside the folders that agents write.

use std::collections::BTreeSet;
use std::env;
use std::path::PathBuf;

use parking_lot::RwLock;

/// Real paths. The process has one `PATH`, so this is for all its sessions.
static WRITTEN_BY_AGENTS: RwLock<BTreeSet<PathBuf>> = RwLock::new(BTreeSet::new());

/// Keeps [`own_program`] out of these folders, such as a workspace with an activated virtual
/// environment. One that holds the home folder has the user's own programs. Blocks on the disk.
pub(crate) fn distrust(folders: impl IntoIterator<Item = PathBuf>) {
    let home = env::home_dir().and_then(|it| it.canonicalize().ok());
    let real = (folders.into_iter()).map(|it| it.canonicalize().unwrap_or(it));
    let real = real.filter(|it| it.parent().is_some());
    let real = real.filter(|it| home.as_ref().is_none_or(|home| !home.starts_with(it)));
    WRITTEN_BY_AGENTS.write().extend(real);
}

/// The first program of this name on `PATH` that no agent can have put there.
pub(crate) fn own_program(name: &str) -> Option<PathBuf> {
    let (path, written) = (env::var_os("PATH")?, WRITTEN_BY_AGENTS.read());
    let name = format!("{name}{}", env::consts::EXE_SUFFIX);
    let programs = super::spec::absolute_folders(&path).map(|it| it.join(&name));
    programs
        .filter(|it| super::spec::can_run(it))
        .find(|program| {
            // A link on the way may lie in such a folder and lead out of it.
            let mut steps = program.ancestors().filter_map(|it| it.canonicalize().ok());
            steps.all(|step| !written.iter().any(|it| step.starts_with(it)))
        })
}
