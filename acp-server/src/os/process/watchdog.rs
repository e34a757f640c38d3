//! Ends a process group if this server dies without doing so, as it does of SIGKILL.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use tokio::process::{Child, Command};

/// The group's id is all that is ever written, so the second `read` returns when the server is gone.
/// SIGTERM comes first so that an agent can end the commands it runs in other groups.
const SCRIPT: &str = r#"read group || exit
read _; kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group""#;

/// Dropping this calls the watch off.
#[derive(Debug)]
pub(super) struct Watchdog {
    /// First, so that it is killed before it can see the lifeline close.
    _shell: Child,
    _lifeline: PipeWriter,
}

impl Watchdog {
    /// Watches the group that `command` will lead.
    ///
    /// The child reports itself before its program runs. If the server did
    /// that afterwards, it could be killed in between.
    pub(super) fn watch(command: &mut Command) -> io::Result<Self> {
        let (input, lifeline) = io::pipe()?;
        // With a reader of its own, the child gets no SIGPIPE if the shell has died.
        let (report, reader) = (lifeline.try_clone()?, input.try_clone()?);
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "acp-server-watchdog"])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A signal to the server's whole group must not reach it.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()?;
        // SAFETY: the hook neither allocates nor locks. It calls only getpid and
        // write, which are safe between fork and exec.
        #[expect(unsafe_code)]
        unsafe {
            command.pre_exec(move || {
                let _open = &reader;
                writeln!(&report, "{}", std::process::id())
            });
        }
        Ok(Self {
            _shell: shell,
            _lifeline: lifeline,
        })
    }
}
