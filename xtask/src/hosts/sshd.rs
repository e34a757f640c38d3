//! OpenSSH's server, with an account, a home folder and keys of its own.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, thread};

use anyhow::{Context, Result};

use super::{add_program, find_program, output_of};
use crate::scratch::Scratch;

/// Serves one connection on stdin, in namespaces in which `dev` exists and `~/small` holds 256 KB.
/// As any user but root, `sshd` needs no account and no folder of its own.
const SERVE: &str = r#"mount -n --bind "$1/passwd" /etc/passwd
mount -n -t tmpfs -o size=256k tmpfs "$1/home/small"
exec unshare --user --map-user=1000 --map-group=1000 "$0" -i -f "$1/sshd_config" -E "$1/log""#;

/// The `ssh` of a scratch folder knows it as `box`, and as `stranger` without its key.
pub(crate) struct Sshd {
    pub(crate) home: PathBuf,
    traffic: Arc<Traffic>,
}

#[derive(Default)]
struct Traffic {
    clients: Mutex<Vec<TcpStream>>,
    received: AtomicUsize,
}

impl Sshd {
    pub(crate) fn start(scratch: &Scratch) -> Result<Self> {
        let find = |name| find_program(name).context("install openssh-server and openssh-client");
        let (sshd, ssh, folder) = (find("sshd")?, find("ssh")?, scratch.path("sshd"));
        fs::create_dir_all(folder.join("home/small"))?;
        for key in ["server", "client"] {
            let mut keygen = scratch.command("ssh-keygen");
            output_of(
                keygen
                    .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                    .arg(folder.join(key)),
            )?;
        }
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (port, at) = (listener.local_addr()?.port(), folder.display());
        let key = fs::read_to_string(folder.join("server.pub"))?;
        let path = std::env::var("PATH")?;
        for (name, text) in [
            ("passwd", format!("dev:x:1000:1000::{at}/home:/bin/bash\n")),
            (
                "home/.profile",
                format!("echo Welcome\nexport FAR=far PATH='{path}'\n"),
            ),
            ("known_hosts", format!("box {key}")),
            (
                "sshd_config",
                format!(
                    "HostKey {at}/server\nAuthorizedKeysFile {at}/client.pub\n\
                     AuthenticationMethods publickey\nUsePAM no\nStrictModes no\nAcceptEnv *\n"
                ),
            ),
            // The last two settings must be overruled.
            (
                "ssh_config",
                format!(
                    "Host box\nHostKeyAlias box\nHost *\nHostName 127.0.0.1\nPort {port}\nUser dev\n\
                     IdentityFile {at}/client\nIdentitiesOnly yes\nUserKnownHostsFile {at}/known_hosts\n\
                     GlobalKnownHostsFile /dev/null\nSendEnv *KEY*\n\
                     StrictHostKeyChecking no\nRequestTTY force\n"
                ),
            ),
        ] {
            fs::write(folder.join(name), text)?;
        }
        add_program(scratch, "ssh", &ssh, &format!("-F '{at}/ssh_config'"))?;

        let this = Self {
            home: folder.join("home"),
            traffic: Arc::default(),
        };
        let (traffic, log) = (Arc::clone(&this.traffic), folder.join("log"));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut server = Command::new("unshare");
                server.args(["--map-root-user", "--mount", "sh", "-ec", SERVE]);
                server.arg(&sshd).arg(&folder).current_dir("/");
                let traffic = Arc::clone(&traffic);
                thread::spawn(move || traffic.carry(&client, server));
            }
        });
        let tried =
            output_of(
                scratch
                    .command("ssh")
                    .args(["-T", "-oConnectTimeout=10", "box", "true"]),
            );
        tried.with_context(|| fs::read_to_string(log).unwrap_or_default())?;
        this.traffic.clients().clear();
        Ok(this)
    }

    /// How many connections have been made.
    pub(crate) fn connections(&self) -> usize {
        self.traffic.clients().len()
    }

    /// How many bytes the clients have sent.
    pub(crate) fn received(&self) -> usize {
        self.traffic.received.load(Ordering::Relaxed)
    }

    pub(crate) fn drop_connections(&self) {
        (self.traffic.clients().iter()).for_each(|it| drop(it.shutdown(Shutdown::Both)));
    }
}

impl Traffic {
    fn clients(&self) -> std::sync::MutexGuard<'_, Vec<TcpStream>> {
        self.clients.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn carry(&self, mut client: &TcpStream, mut server: Command) -> io::Result<()> {
        client.set_nodelay(true)?;
        self.clients().push(client.try_clone()?);
        let (mut ours, theirs) = UnixStream::pair()?;
        let (input, output) = (OwnedFd::from(theirs.try_clone()?), OwnedFd::from(theirs));
        let mut process = server.stdin(input).stdout(output).spawn()?;
        drop(server);
        let (mut replies, mut back) = (ours.try_clone()?, client.try_clone()?);
        thread::spawn(move || {
            _ = io::copy(&mut replies, &mut back);
            back.shutdown(Shutdown::Both)
        });
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            self.received.fetch_add(length, Ordering::Relaxed);
            _ = ours.write_all(&buffer[..length]);
        }
        _ = ours.shutdown(Shutdown::Both);
        process.wait().map(drop)
    }
}
