//! The folders and the environment that a server runs in.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use xtask::leftovers;
use xtask::scratch::Scratch;

use crate::binary;

/// All that a server finds on its `PATH`. The host's own may hold a real agent, which would
/// join the built-in pool and be started.
const PROGRAMS: &str = "bash bwrap cat cp echo env false git grep head kill ls mkdir mv printf rm script \
    sed seq sh sleep stty tail touch tr true tty wc yes";

/// A new home, data folder and workspace, deleted on drop.
///
/// Servers started from the same `TestDirs` share all three.
#[derive(Debug)]
pub struct TestDirs(Scratch);

impl Default for TestDirs {
    fn default() -> Self {
        let scratch = Scratch::new().expect("a temporary folder");
        let programs = scratch.path("programs");
        fs::create_dir(&programs).expect("the folder is writable");
        let host_path = env::var_os("PATH").unwrap_or_default();
        for name in PROGRAMS.split(' ') {
            let mut places = env::split_paths(&host_path).map(|folder| folder.join(name));
            if let Some(program) = places.find(|path| path.is_absolute() && path.is_file()) {
                symlink(program, programs.join(name)).expect("the folder is writable");
            }
        }
        Self(scratch)
    }
}

impl TestDirs {
    /// The parent of the other folders, and so outside the workspace.
    pub fn root(&self) -> &Path {
        self.0.root()
    }

    /// The folder that sessions open.
    pub fn workspace(&self) -> PathBuf {
        self.0.workspace()
    }

    /// Where servers store sessions.
    pub fn data_dir(&self) -> PathBuf {
        self.0.path("data")
    }

    /// The file that holds the sessions.
    pub fn database(&self) -> PathBuf {
        self.data_dir().join("sessions.db")
    }

    /// The absolute form of a path that starts at the workspace.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.workspace().join(path)
    }

    /// Writes a file and its parent folders. A relative path starts at the workspace.
    pub fn write(&self, path: impl AsRef<Path>, text: &str) -> PathBuf {
        self.0
            .write(self.path(path), text)
            .expect("the folder is writable")
    }

    /// A file's text, if it exists. A relative path starts at the workspace.
    pub fn read(&self, path: impl AsRef<Path>) -> Option<String> {
        fs::read_to_string(self.path(path)).ok()
    }

    /// Runs a shell script in the workspace as the user would, and gives its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.0.sh(script).expect("the script succeeds")
    }

    /// Makes the workspace a repository with one commit of its files.
    pub fn commit_all(&self) {
        self.0.commit_all().expect("git works");
    }

    /// Writes the configuration file where the server looks by default.
    pub fn configure(&self, yaml: &str) -> PathBuf {
        self.write(self.0.path("home/.config/acp-server/agents.yml"), yaml)
    }

    /// The server, with no arguments yet.
    ///
    /// It starts outside the workspace, so that a path resolved against the
    /// wrong folder shows. It inherits no variable, so it holds no real key.
    pub fn command(&self) -> Command {
        self.command_of(binary::path())
    }

    /// The server, whose writes fail once a file has this size, as on a full disk.
    pub fn command_with_file_limit(&self, bytes: u64) -> Command {
        self.command_with_limit(&format!("-f {}", bytes / 512))
    }

    /// The server, after `ulimit` with these arguments.
    pub fn command_with_limit(&self, arguments: &str) -> Command {
        let script = format!(r#"trap '' XFSZ; ulimit {arguments}; exec "$0" "$@""#);
        let mut command = self.command_of(Path::new("/bin/sh"));
        command.args(["-c", &script]).arg(binary::path());
        command
    }

    /// The server, as a user to whom file permissions apply. Under root, that is `nobody`.
    pub fn unprivileged_command(&self) -> Command {
        const NOBODY: u32 = 65534;
        if fs::metadata(self.root()).expect("the folder exists").uid() != 0 {
            return self.command();
        }
        // The build folder may be closed to other users. A copy made by this
        // process could still be open for writing in another test's new child.
        let copy = self.0.path("acp-server");
        if !copy.exists() && fs::hard_link(binary::path(), &copy).is_err() {
            let copied = Command::new("cp").arg(binary::path()).arg(&copy).status();
            assert!(copied.is_ok_and(|status| status.success()));
        }
        fs::set_permissions(self.root(), Permissions::from_mode(0o755))
            .expect("the folder is ours");
        let mut command = self.command_of(&copy);
        command.uid(NOBODY).gid(NOBODY);
        command
    }

    fn command_of(&self, program: &Path) -> Command {
        let mut command = self.0.command(program);
        command.current_dir(self.root()).env_remove("LANG");
        command.env("PATH", self.0.path("programs"));
        command
    }
}

/// Waits until no process is left that runs in the test's folders or has its home folder.
#[track_caller]
pub fn wait_until_none_left(dirs: &TestDirs) {
    let left = leftovers::end(&dirs.0);
    assert!(left.is_empty(), "processes are left: {left:?}");
}
