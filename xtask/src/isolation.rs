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
    if env::var_os(INSIDE).is_some() {
        return succeed(Command::new("ip").args(LOOPBACK_UP));
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(NO_NETWORK);
        command
    };
    if let Err(reason) = succeed(unshare().arg("ip").args(LOOPBACK_UP)) {
        eprintln!("warning: going on without a network namespace: {reason:#}");
        return Ok(());
    }
    let mut again = unshare();
    again.arg(env::current_exe()?).args(env::args_os().skip(1));
    replace_this_process(again.env(INSIDE, "1"))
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
