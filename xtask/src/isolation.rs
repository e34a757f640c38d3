//! A network namespace that has only loopback, so that no agent can reach a real service.

use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The flags with which `unshare` makes one, also for a user who is not root.
pub(crate) const NO_NETWORK: [&str; 2] = ["--map-root-user", "--net"];
/// The arguments of `ip`. In a new namespace even loopback is down.
pub(crate) const LOOPBACK_UP: [&str; 4] = ["link", "set", "lo", "up"];

/// Tells this program that it has started again, inside.
const INSIDE: &str = "XTASK_ISOLATED";

/// Starts this program again in a namespace, and returns there.
///
/// So all that came before runs twice, and must need no network the second time.
/// Where the system allows no namespace, it warns and returns at once.
pub fn enter() -> Result<()> {
    if is_inside() {
        return succeed(Command::new("ip").args(LOOPBACK_UP));
    }
    let allowed = |flags: &'static [&str]| {
        succeed(
            Command::new("unshare")
                .args(flags)
                .arg("ip")
                .args(LOOPBACK_UP),
        )
        .map(|()| flags)
    };
    // Root needs no user namespace, and could start no cluster inside one.
    match allowed(&["--net"]).or_else(|_| allowed(&NO_NETWORK)) {
        Ok(flags) => {
            let mut again = Command::new("unshare");
            again
                .args(flags)
                .arg(env::current_exe()?)
                .args(env::args_os().skip(1));
            replace_this_process(again.env(INSIDE, "1"))
        }
        Err(reason) => {
            eprintln!("warning: going on without a network namespace: {reason:#}");
            Ok(())
        }
    }
}

/// Whether [`enter`] has given this process a network of its own.
pub(crate) fn is_inside() -> bool {
    env::var_os(INSIDE).is_some()
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output();
    let output =
        output.with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

#[cfg(unix)]
fn replace_this_process(command: &mut Command) -> Result<()> {
    Err(std::os::unix::process::CommandExt::exec(command)).context("cannot run unshare")
}

#[cfg(not(unix))]
fn replace_this_process(command: &mut Command) -> Result<()> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
