//! Child processes that get no credentials and do not outlive their owner.

mod piped;
#[cfg(unix)]
mod watchdog;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::{env, io};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::Command;

pub(crate) use self::piped::{PipedProcess, teardowns_finished};

/// Gives `command` the variables of `environment` that neither look like credentials
/// nor are among `key_variables`, and no others. Returns the names it withheld.
pub(crate) fn scrub_environment(
    command: &mut Command,
    environment: impl IntoIterator<Item = (OsString, OsString)>,
    key_variables: &[String],
) -> Vec<OsString> {
    let is_key = |name: &OsStr| {
        key_variables
            .iter()
            .any(|key| name.eq_ignore_ascii_case(key))
    };
    let (withheld, kept): (Vec<_>, Vec<_>) = environment
        .into_iter()
        .partition(|(name, _)| is_credential(name) || is_key(name));
    command.env_clear().envs(kept);
    // Git does not start if this counts `GIT_CONFIG_KEY_<n>` variables that are gone.
    command.env_remove("GIT_CONFIG_COUNT");
    withheld.into_iter().map(|(name, _)| name).collect()
}

fn is_credential(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    ["KEY", "PASSWORD", "SECRET", "TOKEN"]
        .iter()
        .any(|word| name.contains(word))
}

/// A relative or empty entry of `PATH` leads into the workspace, which may be a stranger's.
fn absolute_folders(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    env::split_paths(path).filter(|folder| folder.is_absolute())
}

/// The first of those folders that has `program`.
pub(crate) fn folder_with(program: &str, path: &OsStr) -> Option<PathBuf> {
    absolute_folders(path).find(|folder| folder.join(program).is_file())
}

/// Leaves only those folders in the child's `PATH`, where its own interpreter is looked up too.
fn keep_path_absolute(command: &mut Command) {
    let is_path =
        |name: &OsStr| name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH");
    let given = command.as_std().get_envs().find(|(name, _)| is_path(name));
    let path = given.map_or_else(|| env::var_os("PATH"), |(_, path)| path.map(OsString::from));
    let path = path.unwrap_or_default();
    let folders = absolute_folders(&path);
    let path = env::join_paths(folders).ok().filter(|it| !it.is_empty());
    // An empty `PATH` means the working directory, and so does a missing one to some shells.
    command.env("PATH", path.unwrap_or_else(|| "/usr/bin:/bin".into()));
}

/// A child and the processes it starts. Dropping this kills them all, and so does our death.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    _watchdog: Option<watchdog::Watchdog>,
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new group, with no terminal to prompt on.
    ///
    /// Consuming the command closes our copies of the pipe ends it was given.
    pub(crate) fn spawn(mut command: Command) -> io::Result<Self> {
        keep_path_absolute(&mut command);
        #[cfg(unix)]
        let watchdog = watchdog::Watchdog::watch(&mut command)
            .inspect_err(|error| tracing::warn!("a child could outlive a killed server: {error}"));
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        Ok(Self {
            child: command.spawn()?,
            #[cfg(unix)]
            _watchdog: watchdog.ok(),
        })
    }

    /// Waits for the leader alone. Safe to drop and call again.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Asks every member to end, and waits until none is left. Windows has no way to ask.
    async fn terminate(&mut self) {
        #[cfg(unix)]
        {
            use nix::sys::signal::Signal::{SIGCONT, SIGTERM};
            let _ = self.child.signal(SIGTERM as i32);
            // A stopped member needs this to see the request, and it fails once all are gone.
            while self.child.signal(SIGCONT as i32).is_ok() {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
                let _ = self.child.inner_mut().try_wait();
            }
        }
    }

    fn kill(&mut self) {
        if let Err(error) = self.child.start_kill() {
            tracing::trace!(%error, "no process was left to kill");
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_withheld_in_any_case() {
        let secrets = [
            "OPENAI_API_KEY",
            "db_password",
            "MySecret",
            "TOKENS",
            "LLM_AUTH",
        ];
        let names = secrets.into_iter().chain(["PATH", "GIT_CONFIG_COUNT"]);
        let mut command = Command::new("program");

        let environment = names.map(|name| (name.into(), "1".into()));
        let withheld = scrub_environment(&mut command, environment, &["LLM_AUTH".to_owned()]);

        assert_eq!(withheld, secrets);
        let passed: Vec<_> = command.as_std().get_envs().collect();
        assert_eq!(passed, [(OsStr::new("PATH"), Some(OsStr::new("1")))]);
    }
}
