//! A throwaway home, so that no command touches the user's keys or sessions.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::model::MockModel;

/// A folder that holds `home`, `data` and `workspace`, deleted on drop.
#[derive(Debug)]
pub struct Scratch {
    /// With symlinks resolved, as the server reports paths.
    root: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    /// A folder that comes first on the `PATH` of each command.
    pub(crate) const PROGRAMS: &str = "first-on-path";

    /// Makes the folder.
    pub fn new() -> Result<Self> {
        let folder = TempDir::with_prefix("acp-test-").context("cannot make a temporary folder")?;
        let root = folder.path().canonicalize()?;
        for name in ["home", "workspace"] {
            fs::create_dir(root.join(name))?;
        }
        Ok(Self {
            root,
            _folder: folder,
        })
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The absolute form of a path that starts at the folder.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.join(path)
    }

    /// The folder that sessions open.
    pub fn workspace(&self) -> PathBuf {
        self.path("workspace")
    }

    /// Writes a file and its parent folders, and gives its absolute path.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> Result<PathBuf> {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    /// Runs a shell script in the workspace, and gives its output.
    pub fn sh(&self, script: &str) -> Result<String> {
        let mut command = self.command("sh");
        command
            .args(["-ec", script])
            .env("GIT_CONFIG_NOSYSTEM", "1");
        let output = command.output().context("cannot run sh")?;
        ensure!(output.status.success(), "`{script}` failed: {output:?}");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Makes the workspace a repository with one commit of its files.
    pub fn commit_all(&self) -> Result<()> {
        let author = "git config user.name Test; git config user.email test@example.com";
        self.sh(&format!(
            "git init -q; {author}; git add -A; git -c gc.auto=0 commit -qm first"
        ))
        .map(drop)
    }

    /// A program that lives here. It inherits only `PATH`, so it holds no real key.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let (mut command, mut path) = (
            Command::new(program),
            self.path(Self::PROGRAMS).into_os_string(),
        );
        path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
        command
            .current_dir(self.workspace())
            .env_clear()
            .env("PATH", path)
            .env("LANG", "C.UTF-8")
            .env(MockModel::KEY_VARIABLE, MockModel::KEY)
            .env("HOME", self.path("home"))
            .env("ACP_SERVER_DATA_DIR", self.path("data"));
        command
    }
}
