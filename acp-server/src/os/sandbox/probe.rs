//! Shows that the sandbox holds, on files and sockets of our own, before any command relies on it.

use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs};

use tokio::sync::OnceCell;

use super::{Access, Confinement, PathRules, Space, platform};
use crate::os::process::{CommandSpec, ProcessGroup};

/// The hidden command of this program that [`attempt`] implements.
pub(crate) const SUBCOMMAND: &str = "sandbox-probe";
const HELD: &str = "held";
const TIMEOUT: Duration = Duration::from_secs(20);

/// The error has the cause and the fix. After a failure, the next call tries again.
pub(crate) async fn check() -> Result<(), String> {
    static HOLDS: OnceCell<()> = OnceCell::const_new();
    let probe = async || match tokio::time::timeout(TIMEOUT, run()).await {
        Ok(result) => result,
        Err(_) => Err(platform::explain("it gave no answer")),
    };
    HOLDS.get_or_try_init(probe).await.copied()
}

async fn run() -> Result<(), String> {
    let space = Space::new().await?;
    let failed = |error: io::Error| format!("the sandbox cannot be tried: {error}");
    let scratch = tempfile::tempdir().map_err(failed)?;
    let folder = scratch.path().canonicalize().map_err(failed)?;
    let program = env::current_exe()
        .and_then(fs::canonicalize)
        .map_err(failed)?;
    fs::create_dir(folder.join("inside")).map_err(failed)?;
    fs::write(folder.join("hidden"), "secret").map_err(failed)?;
    let tcp = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).map_err(failed)?;
    #[cfg(unix)]
    let _unix = std::os::unix::net::UnixListener::bind(folder.join("socket")).map_err(failed)?;

    let mut paths = PathRules::default();
    paths.add(Access::Read, [folder.clone(), program.clone()]);
    paths.add(Access::Write, [folder.join("inside")]);
    paths.add(Access::Hide, [folder.join("hidden")]);
    let port = tcp.local_addr().map_err(failed)?.port();
    let spec = CommandSpec {
        program: &program.to_string_lossy(),
        args: &[SUBCOMMAND.to_owned(), port.to_string()],
        env: Vec::new(),
        cwd: &folder,
        key_variables: &[],
    };
    let (mut reader, writer) = io::pipe().map_err(failed)?;
    let streams = [
        Stdio::null(),
        writer.try_clone().map_err(failed)?.into(),
        writer.into(),
    ];
    let confinement = Confinement::new(&paths, &space, &folder)?;
    let started = ProcessGroup::spawn(&spec, streams, Some(confinement));
    let mut process = started.map_err(|error| platform::explain(&error.to_string()))?;
    let status = process.wait().await.map_err(failed)?;
    drop(process);
    let mut said = String::new();
    reader.read_to_string(&mut said).map_err(failed)?;
    match said.trim() {
        HELD => Ok(()),
        said if status.success() => Err(format!(
            "the sandbox does not hold here: {said}; use another permission mode"
        )),
        said => Err(platform::explain(said)),
    }
}

/// Inside the sandbox: tries each way out, and says what should not have worked.
pub(crate) fn attempt(port: u16) -> String {
    #[cfg(unix)]
    let reaches_socket = std::os::unix::net::UnixStream::connect("socket").is_ok();
    #[cfg(not(unix))]
    let reaches_socket = false;
    let faults = [
        (
            fs::write(Path::new("inside").join("file"), "").is_err(),
            "a write inside failed",
        ),
        (fs::write("outside", "").is_ok(), "a write outside worked"),
        (
            fs::read("hidden").is_ok_and(|it| !it.is_empty()),
            "a hidden file was read",
        ),
        (
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok(),
            "a TCP port outside was reached",
        ),
        (reaches_socket, "a Unix socket outside was reached"),
    ];
    let faults: Vec<_> = faults.iter().filter(|it| it.0).map(|it| it.1).collect();
    if faults.is_empty() {
        HELD.to_owned()
    } else {
        faults.join(", ")
    }
}
