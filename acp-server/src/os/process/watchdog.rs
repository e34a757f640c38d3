//! Ends a process group if the server dies without ending it, for example of SIGKILL.

use std::io::{self, PipeWriter, Write};
use std::process::Stdio;

use tokio::process::{Child, Command};

/// The group's id is all that is ever written, so the second `read` returns when the server is gone.
/// SIGTERM comes first so that an agent can end the commands it runs in other groups.
const SCRIPT: &str = r#"read group || exit
read _; kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group""#;

/// A shell that kills the group when its pipe from the server closes. Dropping this disarms it.
#[derive(Debug)]
pub(super) struct Watchdog {
    /// Declared first, so that it is killed before it can see the pipe close.
    _shell: Child,
    _pipe: PipeWriter,
}

impl Watchdog {
    /// Watches the group that `command` will lead.
    ///
    /// The child writes its own id before its program runs. If the server wrote
    /// the id afterwards, the server could be killed in between.
    pub(super) fn watch(command: &mut Command) -> io::Result<Self> {
        let (input, pipe) = io::pipe()?;
        // With a reader of its own, the child gets no SIGPIPE if the shell has died.
        let (report, reader) = (pipe.try_clone()?, input.try_clone()?);
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "acp-server-watchdog"])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .current_dir("/")
            .stdin(input)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A signal to the server's whole group must not reach the watchdog.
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
            _pipe: pipe,
        })
    }
}
