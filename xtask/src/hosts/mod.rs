//! Real hosts on loopback, for `interop` and `bench`.

mod cluster;
mod sshd;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub(crate) use self::cluster::{Cluster, IMAGE};
pub(crate) use self::sshd::Sshd;
use crate::scratch::Scratch;

/// Runs a program to its end, and gives its output.
fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed: {}", said.trim());
    Ok(String::from_utf8(output.stdout)?)
}

/// Looks on `PATH`, and where servers lie.
fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
    folders.map(|it| it.join(name)).find(|it| it.is_file())
}

/// Makes `name`, for the programs that run in `scratch`, start `program` with these arguments first.
fn add_program(scratch: &Scratch, name: &str, program: &Path, args: &str) -> Result<()> {
    let script = format!("#!/bin/sh\nexec '{}' {args} \"$@\"\n", program.display());
    let path = scratch.write(Path::new(Scratch::PROGRAMS).join(name), &script)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}
