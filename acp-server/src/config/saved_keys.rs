//! The keys that `--login` saves. Each stands in for a variable that is not set.

use std::collections::BTreeMap;
use std::io::{self};
use std::path::PathBuf;
use std::{env, fs};

use etcetera::BaseStrategy;

pub(crate) fn file() -> io::Result<PathBuf> {
    let folder = etcetera::choose_base_strategy().map(|it| it.config_dir());
    // A relative folder would be looked for in the workspace.
    let folder = folder.ok().filter(|folder| folder.is_absolute());
    let folder = folder.ok_or_else(|| io::Error::other("there is no home folder"))?;
    Ok(folder.join("acp-server").join("keys.json"))
}

fn read() -> io::Result<BTreeMap<String, String>> {
    match fs::read(file()?) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeMap::new()),
        bytes => Ok(serde_json::from_str(
            &crate::text::encoding::decode(&bytes?).0,
        )?),
    }
}

/// The value of the variable `name`, or else the key that is saved under that name.
pub(crate) fn var(name: &str) -> Option<String> {
    let value = env::var_os(name).map(|value| value.to_string_lossy().into_owned());
    (value.filter(|value| !value.trim().is_empty())).or_else(|| read().ok()?.remove(name))
}

/// Saves a key in a file that only this user can read, and returns that file.
pub(crate) fn save(name: &str, key: &str) -> Result<PathBuf, String> {
    let file = file().map_err(|error| format!("the key cannot be saved: {error}"))?;
    let write = || -> io::Result<()> {
        let mut keys = read()?;
        keys.insert(name.to_owned(), key.to_owned());
        let folder = file.parent().ok_or(io::ErrorKind::IsADirectory)?;
        fs::create_dir_all(folder)?;
        let json = serde_json::to_string_pretty(&keys)? + "\n";
        crate::os::files::replace_private(&file, json.as_bytes())
    };
    write().map_err(|error| {
        let file = file.display();
        format!("the key cannot be saved in {file}: {error}; repair or delete that file")
    })?;
    Ok(file)
}
