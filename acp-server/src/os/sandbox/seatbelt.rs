//! The sandbox on macOS. It has never been run; the probe decides whether it is used.

use std::ffi::OsString;
use std::path::Path;

use super::{Access, PathRules, Space};

const PROGRAM: &str = "/usr/bin/sandbox-exec";
/// A later rule overrides an earlier one. No service of the host can be asked to start a program.
const BASE: &str = r#"(version 1) (deny default)
(allow process-exec process-fork sysctl-read file-read* ipc-posix-sem pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-write-data file-ioctl (literal "/dev/null") (subpath "/dev/fd"))
"#;
const NETWORK: &str = r#"(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow system-socket) (allow mach-lookup (global-name "com.apple.trustd.agent"))
"#;

/// macOS has no private loopback, so commands get none.
#[derive(Debug)]
pub(super) struct Network;

impl Network {
    pub(super) async fn new() -> Result<Self, String> {
        match Path::new(PROGRAM).is_file() {
            true => Ok(Self),
            false => Err("this system has no sandbox; use another permission mode".to_owned()),
        }
    }
}

pub(super) fn explain(said: &str) -> String {
    format!(
        "sandbox-exec failed ({}); use another permission mode",
        said.trim()
    )
}

/// How to start one command.
#[derive(Debug)]
pub(crate) struct Confinement {
    /// The words before the command's own.
    pub(in crate::os) prefix: Vec<OsString>,
}

impl Confinement {
    pub(crate) fn new(paths: &PathRules, space: &Space, _cwd: &Path) -> Result<Self, String> {
        let Space {
            folder,
            network: Network,
        } = space;
        let tmp = folder
            .path()
            .join("tmp")
            .canonicalize()
            .map_err(|it| it.to_string())?;
        let mut profile = BASE.to_owned() + if paths.has_network { NETWORK } else { "" };
        let mut prefix = vec![OsString::from(PROGRAM)];
        let entries = paths
            .effective(&[])
            .into_iter()
            .chain([(&*tmp, Access::Write)]);
        for (number, (path, access)) in entries.enumerate() {
            let rule = match access {
                Access::Read => "allow file-read* (subpath",
                Access::Write => "allow file-read* file-write* (subpath",
                Access::Pin => "deny file-write-unlink (literal",
                Access::Protect => "deny file-write* (subpath",
                Access::Empty | Access::Hide => "deny file-read-data file-write* (subpath",
            };
            // A path is a parameter, so that it is never read as a rule.
            profile += &format!("({rule} (param \"P{number}\")))\n");
            let mut parameter = OsString::from(format!("-DP{number}="));
            parameter.push(path);
            prefix.push(parameter);
        }
        let mut variable = OsString::from("TMPDIR=");
        variable.push(&tmp);
        prefix.extend(["-p".into(), profile.into(), "/usr/bin/env".into(), variable]);
        Ok(Self { prefix })
    }

    pub(in crate::os) fn prepare(self, _: &mut tokio::process::Command) {}
}
