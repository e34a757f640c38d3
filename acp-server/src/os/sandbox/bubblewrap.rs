//! The sandbox on Linux.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, PipeReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use seccompiler::SeccompCmpArgLen::Dword;
use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCondition, SeccompFilter, SeccompRule};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Access, PathRules, Space};
use crate::os::process::{CommandSpec, PipedProcess, own_program};

const PROGRAM: &str = "bwrap";
const TMP: &str = "/tmp";
/// Bubblewrap takes 9,000 arguments, and each path needs up to five.
const MAX_PATHS: usize = 1500;
const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

/// A network with only a loopback, and the user namespace that owns it. Open files keep them alive.
#[derive(Debug, Clone)]
pub(super) struct Network(Arc<[File; 2]>);

impl Network {
    pub(super) async fn new() -> Result<Self, String> {
        let options = "--unshare-user --unshare-net --die-with-parent --dev-bind / / /bin/sh -c";
        let args = options.split(' ').chain(["echo $$; read line"]);
        let program = program()?;
        let spec = CommandSpec {
            program: &program.to_string_lossy(),
            args: &Vec::from_iter(args.map(str::to_owned)),
            env: Vec::new(),
            cwd: Path::new("/"),
            key_variables: &[],
        };
        let failed = |error: io::Error| format!("bubblewrap cannot be started: {error}");
        let (process, _stdin, stdout) = PipedProcess::spawn(&spec).map_err(failed)?;
        let mut pid = String::new();
        BufReader::new(stdout)
            .read_line(&mut pid)
            .await
            .map_err(failed)?;
        let Ok(pid) = pid.trim().parse::<u32>() else {
            process.status.exited().await;
            return Err(explain(&process.status.stderr_tail()));
        };
        let open = |name| File::open(format!("/proc/{pid}/ns/{name}")).map_err(failed);
        Ok(Self(Arc::new([open("user")?, open("net")?])))
    }
}

fn program() -> Result<PathBuf, &'static str> {
    own_program(PROGRAM).ok_or("bubblewrap is not installed; install the package `bubblewrap`")
}

/// Adds the fix to what bubblewrap said when it could not start.
pub(super) fn explain(said: &str) -> String {
    let fix = match std::fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|it| it.trim() == "1") {
        true => {
            "AppArmor restricts user namespaces here, so give /usr/bin/bwrap a profile that \
            allows `userns`, or set kernel.apparmor_restrict_unprivileged_userns to 0"
        }
        false => "allow unprivileged user namespaces on this machine or in this container",
    };
    format!(
        "bubblewrap is not allowed to work ({}); {fix}",
        said.trim().replace('\n', " ")
    )
}

/// How to start one command.
#[derive(Debug)]
pub(crate) struct Confinement {
    /// The words before the command's own.
    pub(in crate::os) prefix: Vec<OsString>,
    filter: PipeReader,
    /// `None` for the host's network.
    network: Option<Network>,
}

impl Confinement {
    pub(crate) fn new(paths: &PathRules, space: &Space, cwd: &Path) -> Result<Self, String> {
        let filter =
            filter().map_err(|error| format!("no filter for sockets can be made: {error}"))?;
        let mut args: Vec<OsString> = vec![program()?.into()];
        let fixed = "--unshare-user --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent \
            --ro-bind / / --dev /dev --proc /proc --setenv TMPDIR /tmp --seccomp";
        args.extend(fixed.split(' ').map(Into::into));
        args.push(filter.as_raw_fd().to_string().into());
        let mut add = |option: &str, paths: &[&Path]| {
            args.push(option.into());
            args.extend(paths.iter().map(Into::into));
        };
        add("--bind", &[&space.folder.path().join("tmp"), TMP.as_ref()]);

        let paths = with_tops_in_tmp(paths);
        let entries = paths.effective(&[TMP.as_ref()]);
        if entries.len() > MAX_PATHS {
            return Err(format!(
                "over {MAX_PATHS} paths would have to be hidden or protected; let a rule name their folder"
            ));
        }
        let mut hidden_folders = Vec::new();
        for (path, access) in entries {
            match access {
                Access::Read | Access::Protect => add("--ro-bind-try", &[path, path]),
                Access::Write | Access::Pin => add("--bind", &[path, path]),
                Access::Empty | Access::Hide if path.is_dir() => {
                    add("--tmpfs", &[path]);
                    hidden_folders.push(path);
                }
                Access::Empty => add("--ro-bind", &[&space.folder.path().join("empty"), path]),
                // The mount allows no device, so opening this fails.
                Access::Hide => add("--ro-bind", &["/dev/null".as_ref(), path]),
            }
        }
        for (path, stand_in) in &paths.stand_ins {
            add("--ro-bind", &[stand_in, path]);
        }
        hidden_folders
            .iter()
            .for_each(|path| add("--remount-ro", &[path]));
        add("--chdir", &[cwd]);
        add("--", &[]);
        Ok(Self {
            prefix: args,
            filter,
            network: (!paths.has_network).then(|| space.network.clone()),
        })
    }

    /// Has the new process join the agent's network, and keep the filter open for bubblewrap.
    pub(in crate::os) fn prepare(self, command: &mut tokio::process::Command) {
        let hook = move || {
            if let Some([user, net]) = self.network.as_ref().map(|it| &*it.0) {
                move_into_link_name_space(user.as_fd(), Some(LinkNameSpaceType::User))?;
                move_into_link_name_space(net.as_fd(), Some(LinkNameSpaceType::Network))?;
            }
            Ok(fcntl_setfd(&self.filter, FdFlags::empty())?)
        };
        // SAFETY: the hook neither allocates nor locks. It makes only the system calls setns and
        // fcntl, which are safe between fork and exec.
        #[expect(unsafe_code)]
        unsafe {
            command.pre_exec(hook);
        }
    }
}

/// For a path to be shown inside the private `/tmp`, shows all of its folder at the top of `/tmp`.
/// A command could replace a folder on the way with a link, which bubblewrap would then follow.
fn with_tops_in_tmp(paths: &PathRules) -> PathRules {
    let shown = paths
        .paths
        .iter()
        .filter(|(_, access)| *access <= Access::Write);
    let tops = shown.filter_map(|(path, _)| path.strip_prefix(TMP).ok()?.iter().next());
    let mut paths = paths.clone();
    paths.add(Access::Read, tops.map(|top| Path::new(TMP).join(top)));
    paths
}

/// A pipe that holds a seccomp filter. A read-only mount does not stop `connect` to a Unix socket
/// on it, so no socket can be made that could name one.
fn filter() -> Result<PipeReader, Box<dyn std::error::Error>> {
    const TYPE_MASK: u64 = 0xf;
    /// The x32 interface has the same calls under numbers with this bit.
    const X32: i64 = 0x4000_0000;
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let other_family = families.map(|it| SeccompCondition::new(0, Dword, Ne, it as u64));
    let other_family = SeccompRule::new(other_family.into_iter().collect::<Result<_, _>>()?)?;
    // One end of a pair of datagram sockets can still send to any path.
    let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| {
        SeccompRule::new(vec![SeccompCondition::new(
            1,
            Dword,
            MaskedEq(TYPE_MASK),
            kind as u64,
        )?])
    });
    let mut calls = BTreeMap::from([
        (libc::SYS_socket, vec![other_family]),
        (
            libc::SYS_socketpair,
            datagrams.into_iter().collect::<Result<_, _>>()?,
        ),
        // Its requests pass no filter.
        (libc::SYS_io_uring_setup, Vec::new()),
        // The kernel's keyrings hold credentials.
        (libc::SYS_keyctl, Vec::new()),
    ]);
    calls.extend(
        calls
            .clone()
            .into_iter()
            .map(|(call, rules)| (call | X32, rules)),
    );
    let (refusal, arch) = (
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    );
    let program: BpfProgram =
        SeccompFilter::new(calls, SeccompAction::Allow, refusal, arch)?.try_into()?;
    let instructions = program.iter().map(|it| {
        [
            &it.code.to_ne_bytes()[..],
            &[it.jt, it.jf],
            &it.k.to_ne_bytes(),
        ]
        .concat()
    });
    let (reader, mut writer) = io::pipe()?;
    writer.write_all(&Vec::from_iter(instructions.flatten()))?;
    Ok(reader)
}
