//! Child processes that get no credentials and do not outlive their owner.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::process::Command;

/// Gives `command` the variables of `environment` that do not look like
/// credentials, and no others. Returns the names it withheld.
pub(crate) fn scrub_environment(
    command: &mut Command,
    environment: impl IntoIterator<Item = (OsString, OsString)>,
) -> Vec<OsString> {
    let (withheld, kept): (Vec<_>, Vec<_>) = environment
        .into_iter()
        .partition(|(name, _)| is_credential(name));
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

/// A child and the processes it starts. Dropping this kills them all.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    child: Box<dyn ChildWrapper>,
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new group, with no terminal to prompt on.
    ///
    /// Consuming the command closes our copies of the pipe ends it was given.
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        command.spawn().map(|child| Self { child })
    }

    /// Waits for the leader alone. Safe to drop and call again.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Err(error) = self.child.start_kill() {
            tracing::trace!(%error, "no process was left to kill");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_withheld_in_any_case() {
        let secrets = ["OPENAI_API_KEY", "db_password", "MySecret", "TOKENS"];
        let names = secrets.into_iter().chain(["PATH", "GIT_CONFIG_COUNT"]);
        let mut command = Command::new("program");

        let withheld = scrub_environment(&mut command, names.map(|name| (name.into(), "1".into())));

        assert_eq!(withheld, secrets);
        let passed: Vec<_> = command.as_std().get_envs().collect();
        assert_eq!(passed, [(OsStr::new("PATH"), Some(OsStr::new("1")))]);
    }
}
