//! What each type of host provides.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;

use crate::changes::ChangeError;
use crate::os::process::{CommandSpec, PipedProcess, ProcessStatus, own_program};
use crate::text::cut::cut_middle;
use crate::text::display::visible_line;

const MAX_SAID_BYTES: usize = 400;

pub(super) type Result<T> = std::result::Result<T, HostError>;

/// A clause with the cause and the fix.
pub(crate) type HostError = ChangeError;

/// Why a task waits, or `None` while it does not.
pub(super) type Queue = watch::Sender<Option<String>>;

pub(super) type Piped = (PipedProcess, ChildStdin, ChildStdout);

/// One host of one session.
#[async_trait]
pub(super) trait Backend: Send + Sync {
    /// A place for the copy with this unique name. Dropping it gives it back.
    async fn place(self: Arc<Self>, copy: &str, queue: &Queue) -> Result<Arc<dyn Place>>;

    async fn close(&self) {}
}

/// A file system on which `sh` can be started.
#[async_trait]
pub(super) trait Place: Send + Sync {
    /// Starts `sh` there.
    async fn shell(&self) -> Result<Piped>;

    /// Why a shell has ended early, if the way to it is the cause. `said` is the end of its stderr.
    async fn diagnose(&self, _code: Option<i32>, _said: &str) -> Option<HostError> {
        None
    }

    /// The command with which the user can try it.
    fn by_hand(&self) -> String;

    /// The folder for copies, where the host names none.
    fn default_folder(&self) -> &'static str {
        ".cache/acp-server"
    }

    /// Whether it holds one copy at a time. Each then finds the builds of the one before.
    fn is_for_one_copy(&self) -> bool {
        false
    }

    /// Whether [`Self::diagnose`] has found that it no longer exists.
    fn is_gone(&self) -> bool {
        false
    }
}

/// Starts the programs that reach a host.
#[derive(Clone, Default)]
pub(super) struct Programs {
    key_variables: Arc<[String]>,
}

impl Programs {
    pub(super) fn withholding(key_variables: &[String]) -> Self {
        Self {
            key_variables: key_variables.into(),
        }
    }

    /// The server's variables that look like credentials, but for the keys of models.
    pub(super) fn other_credentials(&self) -> Vec<(OsString, OsString)> {
        let is_key = |name: &str| {
            self.key_variables
                .iter()
                .any(|it| it.eq_ignore_ascii_case(name))
        };
        let names = self.spec("", &[], Vec::new()).withheld_variables();
        let others = names.into_iter().filter(|name| !is_key(name));
        others
            .filter_map(|name| Some((name.clone().into(), std::env::var_os(name)?)))
            .collect()
    }

    /// `program` is an absolute path, or a name on `PATH`.
    pub(super) fn spawn(
        &self,
        program: &str,
        args: &[String],
        env: Vec<(OsString, OsString)>,
    ) -> Result<Piped> {
        let path = match Path::new(program).is_absolute() {
            true => Some(program.into()),
            false => own_program(program),
        };
        let missing = || format!("`{program}` is not on this machine's PATH; install it");
        let path = path.ok_or_else(missing)?;
        PipedProcess::spawn(&self.spec(&path.to_string_lossy(), args, env)).map_err(|error| {
            format!("`{program}` cannot be run on this machine: {error}; check the host's settings")
                .into()
        })
    }

    fn spec<'a>(
        &'a self,
        program: &'a str,
        args: &'a [String],
        env: Vec<(OsString, OsString)>,
    ) -> CommandSpec<'a> {
        CommandSpec {
            program,
            args,
            env,
            cwd: Path::new("/"),
            key_variables: &self.key_variables,
        }
    }
}

/// A program's stderr, as one short line.
pub(super) fn said_by(process: &ProcessStatus) -> String {
    let tail = process.stderr_tail();
    let lines = Vec::from_iter(tail.lines().map(str::trim).filter(|it| !it.is_empty()));
    let line = visible_line(&lines.join(" "));
    cut_middle(&line, MAX_SAID_BYTES, MAX_SAID_BYTES, |_| " … ".to_owned()).into()
}

/// What a program has said, to follow a cause: in brackets, or nothing.
pub(super) fn in_brackets(said: &str) -> String {
    match said {
        "" => String::new(),
        _ => format!(" ({said})"),
    }
}

/// Shows a reason in a [`Queue`] until it is dropped.
pub(super) struct Waiting<'a>(pub(super) &'a Queue);

impl Waiting<'_> {
    pub(super) fn because(&self, reason: Option<String>) {
        self.0
            .send_if_modified(|shown| std::mem::replace(shown, reason) != *shown);
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.because(None);
    }
}
