//! Child processes that get no credentials and do not outlive their owner.

mod own_programs;
mod piped;
mod spec;
#[cfg(unix)]
mod watchdog;

use std::process::{ExitStatus, Stdio};
use std::{env, io};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};

pub(crate) use self::own_programs::{distrust, own_program};
pub(crate) use self::piped::{PipedProcess, ProcessStatus, teardowns_finished};
pub(crate) use self::spec::{CommandSpec, can_run, folder_with};
use super::sandbox::Confinement;

/// A child and the processes it starts. Dropping this kills them all, as does the server's death.
#[derive(Debug)]
pub(crate) struct ProcessGroup {
    child: Box<dyn ChildWrapper>,
    #[cfg(unix)]
    _watchdog: Option<watchdog::Watchdog>,
}

impl ProcessGroup {
    /// Starts `spec` as the leader of a new group, with no terminal to prompt on.
    /// Every command, agent and MCP server that the server runs is started here.
    ///
    /// The server's copies of the three streams are closed on return.
    pub(crate) fn spawn(
        spec: &CommandSpec<'_>,
        [stdin, stdout, stderr]: [Stdio; 3],
        sandbox: Option<Confinement>,
    ) -> io::Result<Self> {
        let prefix = sandbox.as_ref().map_or(&[][..], |it| &it.prefix);
        let mut command = spec.command(prefix, env::vars_os());
        sandbox.into_iter().for_each(|it| it.prepare(&mut command));
        command.stdin(stdin).stdout(stdout).stderr(stderr);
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
            child: command.spawn().map_err(super::open_files::explain)?,
            #[cfg(unix)]
            _watchdog: watchdog.ok(),
        })
    }

    /// Waits for the leader alone. Safe to drop and call again.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Whether any process of the group is left. Always `false` on Windows, which does not tell.
    pub(crate) fn has_processes(&self) -> bool {
        #[cfg(unix)]
        return self
            .child
            .signal(nix::sys::signal::Signal::SIGCONT as i32)
            .is_ok();
        #[cfg(not(unix))]
        false
    }

    /// Sends SIGTERM to the group and waits until it is empty. Does nothing on Windows.
    pub(crate) async fn terminate(&mut self) {
        #[cfg(unix)]
        {
            use nix::sys::signal::Signal::{SIGCONT, SIGTERM};
            let _ = self.child.signal(SIGTERM as i32);
            // A stopped process needs SIGCONT to see SIGTERM. Sending fails once the group is empty.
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
