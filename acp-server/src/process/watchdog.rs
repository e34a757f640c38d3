//! Ends a process group if this server dies without doing so, as it does of SIGKILL.

use std::io;
use std::process::Stdio;

use tokio::process::{Child, Command};

/// Nothing is ever written to its input, so `read` returns when the server is gone.
/// SIGTERM comes first so that an agent can end the commands it runs in other groups.
const SCRIPT: &str = r#"read _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1""#;

/// Dropping this calls the watch off.
#[derive(Debug)]
pub(super) struct Watchdog {
    _shell: Child,
}

impl Watchdog {
    pub(super) fn watch(group: u32) -> io::Result<Self> {
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "acp-server-watchdog", &group.to_string()])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A signal to the server's whole group must not reach it.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        Ok(Self { _shell: shell })
    }
}
