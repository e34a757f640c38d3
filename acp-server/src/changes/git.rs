//! Runs git's plumbing. The repository is always named, and never found by discovery.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::thread;

use bstr::{ByteSlice, ByteVec};

use super::error::{ChangeError, Result};
use crate::os::process::{CommandSpec, own_program};
use crate::text::cut::clip;
use crate::text::display::visible_line;

/// The first version with `merge-tree --write-tree`.
const MIN_VERSION: (u32, u32) = (2, 38);
const MAX_ERROR_CHARS: usize = 400;

/// All that git inherits. The last three say where the user's own configuration is.
const INHERITED: [&str; 6] = [
    "PATH",
    "SYSTEMROOT",
    "HOME",
    "USERPROFILE",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
];
const VARIABLES: [(&str, &str); 9] = [
    ("LC_ALL", "C"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    // A partial clone would fetch what it lacks, with whatever program its remote names.
    ("GIT_ALLOW_PROTOCOL", ""),
    ("GIT_NO_LAZY_FETCH", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    ("GIT_AUTHOR_NAME", "acp-server"),
    ("GIT_AUTHOR_EMAIL", "acp-server@localhost"),
    ("GIT_COMMITTER_NAME", "acp-server"),
    ("GIT_COMMITTER_EMAIL", "acp-server@localhost"),
];
/// Without the user's configuration, no filter, driver or hook is defined.
const NO_CONFIG: [(&str, &str); 3] = [
    ("GIT_CONFIG_GLOBAL", "/dev/null"),
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
];

/// A git folder, with the files and the index that commands work on.
#[derive(Debug, Clone)]
pub(super) struct Git {
    pub(super) dir: PathBuf,
    work_tree: Option<PathBuf>,
    index: Option<PathBuf>,
    is_ours: bool,
}

impl Git {
    /// A git folder that only this program writes.
    pub(super) fn ours(dir: PathBuf) -> Self {
        Self {
            dir,
            work_tree: None,
            index: None,
            is_ours: true,
        }
    }

    /// The user's repository at `root`. Only for commands that write nothing and read no content.
    pub(super) fn users(root: &Path) -> Self {
        Self {
            is_ours: false,
            work_tree: Some(root.to_owned()),
            ..Self::ours(root.join(".git"))
        }
    }

    pub(super) fn on(&self, work_tree: &Path, index: &Path) -> Self {
        Self {
            work_tree: Some(work_tree.to_owned()),
            index: Some(index.to_owned()),
            ..self.clone()
        }
    }

    pub(super) fn command(&self, args: &[&str]) -> Command {
        let mut command = program(self.work_tree.as_deref().unwrap_or(&self.dir));
        command.env("GIT_DIR", &self.dir);
        command.envs(self.work_tree.iter().map(|it| ("GIT_WORK_TREE", it)));
        command.envs(self.index.iter().map(|it| ("GIT_INDEX_FILE", it)));
        command.envs(NO_CONFIG.into_iter().filter(|_| self.is_ours));
        command.args(["-c", "core.fsmonitor=false"]).args(args);
        command
    }

    pub(super) fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        self.feed(args, b"")
    }

    pub(super) fn feed(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        Ok(finish(&mut self.command(args), input, &[0])?.stdout)
    }

    /// For a command whose exit code 1 means "no" or "none".
    pub(super) fn query(&self, args: &[&str], input: &[u8]) -> Result<Output> {
        finish(&mut self.command(args), input, &[0, 1])
    }

    /// For a command that prints one line, such as an object's name.
    pub(super) fn line(&self, args: &[&str]) -> Result<String> {
        Ok(self.run(args)?.trim_end().to_str_lossy().into_owned())
    }
}

fn program(cwd: &Path) -> Command {
    // No file has the empty name, so starting it fails as a missing git does.
    let git = own_program("git").unwrap_or_default();
    let spec = CommandSpec {
        program: &git.to_string_lossy(),
        args: &[],
        env: (VARIABLES.map(|(name, value)| (name.into(), value.into()))).into(),
        cwd,
        key_variables: &[],
    };
    let mut command = spec.blocking_command(&INHERITED);
    command.stdout(Stdio::piped());
    command
}

/// Runs `command` to its end. Any exit code but those in `codes` is an error.
pub(super) fn finish(command: &mut Command, input: &[u8], codes: &[i32]) -> Result<Output> {
    finish_with(command.stdin(Stdio::piped()), input, codes)
}

/// As [`finish`], for a command whose stdin is set.
pub(super) fn finish_with(command: &mut Command, input: &[u8], codes: &[i32]) -> Result<Output> {
    let spawned = command.stderr(Stdio::piped()).spawn();
    let output = spawned.and_then(|mut child| {
        let stdin = child.stdin.take().filter(|_| !input.is_empty());
        thread::scope(|scope| {
            // If git stops reading, its exit code says why.
            stdin.map(|mut stdin| scope.spawn(move || stdin.write_all(input)));
            child.wait_with_output()
        })
    });
    let has_folder = command.get_current_dir().is_some_and(Path::is_dir);
    let output = output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if has_folder => needs_git("is not on PATH"),
        _ => ChangeError(format!("git could not be run: {error}")),
    })?;
    if output.status.code().is_some_and(|it| codes.contains(&it)) {
        return Ok(output);
    }
    let mut words = command.get_args().map(OsStr::to_string_lossy);
    let name = words.find(|it| !it.starts_with('-') && !it.contains('='));
    let said = match output.stderr.trim() {
        [] => output.status.to_string(),
        said => visible_line(&said.to_str_lossy().replace('\n', "; ")),
    };
    let (name, said) = (name.unwrap_or_default(), clip(&said, MAX_ERROR_CHARS));
    Err(format!("`git {name}` failed ({said})").into())
}

/// The installed version. The error says what to install.
pub(crate) fn version() -> Result<&'static str> {
    static USABLE: OnceLock<String> = OnceLock::new();
    if let Some(version) = USABLE.get() {
        return Ok(version);
    }
    let output = finish(program(Path::new("/")).arg("version"), b"", &[0])?;
    let text = output.stdout.to_str_lossy();
    let version = text.split_whitespace().nth(2).unwrap_or_default();
    let mut numbers = version.split('.').map(|it| it.parse().unwrap_or(0));
    if numbers.next().zip(numbers.next()) < Some(MIN_VERSION) {
        return Err(needs_git(&format!("is version {}", visible_line(version))));
    }
    Ok(USABLE.get_or_init(|| version.to_owned()))
}

fn needs_git(problem: &str) -> ChangeError {
    let (major, minor) = MIN_VERSION;
    format!("git {problem}; install git {major}.{minor} or newer").into()
}

/// The items of a list that git has printed with `-z`.
pub(super) fn items(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|item| !item.is_empty())
}

/// A list for git to read with `-z`.
pub(super) fn list(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut list = Vec::new();
    for item in items {
        list.push_str(item);
        list.push(0);
    }
    list
}

/// Does two jobs at the same time.
pub(super) fn both<A, B: Send>(
    first: impl FnOnce() -> Result<A>,
    second: impl FnOnce() -> Result<B> + Send,
) -> Result<(A, B)> {
    thread::scope(|scope| {
        let second = scope.spawn(second);
        let (first, second) = (first(), second.join());
        let second = second.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok((first?, second?))
    })
}
