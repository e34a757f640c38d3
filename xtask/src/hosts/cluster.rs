//! A one-node Kubernetes cluster, in namespaces whose root is nobody on this machine.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use super::{add_program, find_program, output_of};
use crate::poll::within;
use crate::scratch::Scratch;

/// It has `sh` in /bin and `git` in /usr/bin.
pub(crate) const IMAGE: &str = "localhost/work:1";

const PACKAGES: [&str; 2] = ["kubernetes=1.34.3", "etcd"];
const PROGRAMS: [&str; 6] = [
    "etcd",
    "kubectl",
    "kubelet",
    "kube-apiserver",
    "kube-scheduler",
    "kube-controller-manager",
];
/// The cluster's root, as this machine sees it.
const ROOT: &str = "3000000";
const START_TIME: Duration = Duration::from_secs(180);

/// The `kubectl` of a scratch folder is the user `dev`, who has no rights yet.
pub(crate) struct Cluster {
    node: Child,
    folder: TempDir,
}

fn prefix() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target/kubernetes")
}

impl Cluster {
    /// What this machine lacks to run one, if anything.
    pub(crate) fn obstacle() -> Option<String> {
        // Mapping more than one id takes that.
        if !fs::metadata("/proc/self").is_ok_and(|it| it.uid() == 0) {
            return Some("it needs root on Linux".to_owned());
        }
        let needed = ["containerd", "ctr", "runc", "busybox", "openssl", "nsenter"];
        if let Some(missing) = needed.iter().find(|it| find_program(it).is_none()) {
            return Some(format!("{missing} is not installed"));
        }
        let mut unshare = Command::new("unshare");
        let allowed =
            output_of(unshare.args(["--net", "unshare", "-rmpf", "--mount-proc", "true"]));
        let mapped = allowed.and_then(|_| UserNamespace::new());
        mapped.err().map(|error| format!("{error:#}"))
    }

    pub(crate) fn install() -> Result<()> {
        if !PROGRAMS
            .iter()
            .all(|it| prefix().join("bin").join(it).exists())
        {
            let mut micromamba = Command::new("micromamba");
            micromamba.args([
                "create",
                "--yes",
                "--override-channels",
                "--channel=conda-forge",
            ]);
            micromamba
                .arg("--root-prefix")
                .arg(prefix().with_file_name("mamba"));
            output_of(micromamba.arg("--prefix").arg(prefix()).args(PACKAGES))?;
        }
        Ok(())
    }

    /// It listens on the usual ports, so this process must have a network of its own.
    pub(crate) fn start(scratch: &Scratch) -> Result<Self> {
        let folder = TempDir::with_prefix("acp-cluster-")?;
        let at = folder.path();
        let shell = |script: &str| {
            output_of(
                Command::new("sh")
                    .args(["-ec", script, "sh", IMAGE])
                    .current_dir(at),
            )
        };
        shell(include_str!("image.sh"))?;
        shell(
            "mkdir bin; printf 'admin,admin,1,system:masters\\ndev,dev,2\\n' >users.csv
            openssl req -x509 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -days 1 \
                -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt",
        )?;
        for user in ["admin", "dev"] {
            let server =
                json!({"server": "https://127.0.0.1:6443", "certificate-authority": "tls.crt"});
            let config = json!({
                "kind": "Config", "apiVersion": "v1", "current-context": "test",
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": user, "user": {"token": user}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            });
            fs::write(at.join(format!("{user}.json")), config.to_string())?;
        }
        shell(&format!("chown -hR {ROOT}:{ROOT} .; chmod 700 ."))?;
        // The checkout may be closed to other users.
        for name in PROGRAMS {
            let (from, to) = (
                prefix().join("bin").join(name).canonicalize()?,
                at.join("bin").join(name),
            );
            fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
        }

        let users = UserNamespace::new()?;
        let mut node = Command::new("nsenter");
        node.args(["--user", "--target", &users.0.id().to_string()]);
        node.args([
            "unshare",
            "--mount",
            "--ipc",
            "--uts",
            "--pid",
            "--fork",
            "--mount-proc",
        ]);
        node.args(["sh", "-c", include_str!("node.sh"), "sh", IMAGE]);
        node.current_dir(at)
            .env_clear()
            .env("PATH", "/usr/bin:/bin");
        node.stdin(Stdio::piped())
            .stderr(File::create(at.join("node.log"))?);
        let node = node.spawn().context("cannot run nsenter")?;
        let this = Self { node, folder };
        let is_ready = || {
            let node = this.admin(
                "get nodes --output=jsonpath={.items[0].metadata.name}{.items[0].spec.taints}",
            );
            node.is_ok_and(|it| it == "127.0.0.1")
                && this.admin("get serviceaccount default").is_ok()
        };
        ensure!(
            within(START_TIME, is_ready),
            "the cluster did not start: {}",
            output_of(
                Command::new("sh")
                    .args(["-c", "tail -n 4 node.log log/*.log"])
                    .current_dir(this.folder.path())
            )?
        );
        let config = format!("--kubeconfig='{}/dev.json'", this.folder.path().display());
        add_program(scratch, "kubectl", &prefix().join("bin/kubectl"), &config)?;
        Ok(this)
    }

    /// Runs `kubectl` with every right. No word of `line` has a space.
    pub(crate) fn admin(&self, line: &str) -> Result<String> {
        let mut kubectl = Command::new(prefix().join("bin/kubectl"));
        kubectl
            .env_clear()
            .env("HOME", self.folder.path().join("admin"));
        kubectl.env("KUBECONFIG", self.folder.path().join("admin.json"));
        output_of(kubectl.args(line.split(' ')))
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // This closes its stdin.
        _ = self.node.wait();
    }
}

/// A process in a new user namespace that has the 65,536 ids which containers use.
struct UserNamespace(Child);

impl UserNamespace {
    fn new() -> Result<Self> {
        let mut unshare = Command::new("unshare");
        unshare.args(["--user", "sh", "-c", "echo; exec cat"]);
        let mut this = Self(
            unshare
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()?,
        );
        let started = this.0.stdout.take().map(|mut it| it.read_exact(&mut [0]));
        started
            .transpose()
            .context("no user namespace can be made")?;
        for map in ["uid_map", "gid_map"] {
            let written = fs::write(
                format!("/proc/{}/{map}", this.0.id()),
                format!("0 {ROOT} 65536"),
            );
            written.context("no range of ids can be mapped")?;
        }
        Ok(this)
    }
}

impl Drop for UserNamespace {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}
