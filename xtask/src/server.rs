//! Builds the server, so that no command runs a stale one.

use std::env;
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// What cargo sets to describe the crate that it runs. Build scripts watch
/// these variables, so passing them on would rebuild dependencies at every run.
const PER_CRATE_VARIABLES: [&str; 6] = [
    "CARGO_BIN_",
    "CARGO_CRATE_",
    "CARGO_MANIFEST_",
    "CARGO_PKG_",
    "CARGO_PRIMARY_PACKAGE",
    "OUT_DIR",
];

/// The commit that the benchmarks compare with.
pub(crate) const FIRST_RELEASE: &str = "1dcfa25";

/// How to compile the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Profile {
    /// As the tests do, sharing their compiled dependencies.
    Debug,
    /// As `cargo install` does.
    Release,
    /// The same, but not stripped.
    ReleaseWithSymbols,
}

/// The flag with which every command can skip the build.
#[derive(Debug, Default, clap::Args)]
pub struct ServerArgs {
    /// Use this acp-server binary in place of building one
    #[arg(long, value_name = "PATH")]
    server: Option<PathBuf>,
}

impl ServerArgs {
    /// The absolute path of the server that was named, or else of a fresh build.
    pub fn path(&self, profile: Profile) -> Result<PathBuf> {
        let Some(named) = &self.server else {
            return build(profile);
        };
        ensure!(
            named.is_file(),
            "--server {} is not a file; omit the flag to build the server",
            named.display()
        );
        Ok(path::absolute(named)?)
    }
}

/// Builds the server, and gives its absolute path.
pub fn build(profile: Profile) -> Result<PathBuf> {
    build_in(Path::new(env!("CARGO_MANIFEST_DIR")), profile, None)
}

/// Builds [`FIRST_RELEASE`] from git's history, below `target`.
pub(crate) fn build_first_release() -> Result<PathBuf> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
    let folder = top.join("target/first-release");
    let export =
        r#"test -f "$1/Cargo.lock" || { mkdir -p "$1" && git archive "$0" | tar -x -C "$1"; }"#;
    let mut sh = Command::new("sh");
    let status = sh
        .args(["-c", export, FIRST_RELEASE])
        .arg(&folder)
        .current_dir(top)
        .status()?;
    ensure!(
        status.success(),
        "git lacks {FIRST_RELEASE}; fetch the history, or give --first-release"
    );
    build_in(&folder, Profile::Release, Some(&folder.join("target")))
}

fn build_in(folder: &Path, profile: Profile, target: Option<&Path>) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(folder)
        .envs(target.map(|it| ("CARGO_TARGET_DIR", it)));
    cargo.args(["build", "--message-format=json-render-diagnostics"]);
    cargo.args(["--bin", "acp-server"]);
    cargo.args(match profile {
        // These unify features over all members and their dev-dependencies, as
        // `cargo test --workspace` does.
        Profile::Debug => ["--workspace", "--examples"],
        Profile::Release => ["--release", "--package=acp-server"],
        Profile::ReleaseWithSymbols => ["--profile=symbols", "--package=acp-server"],
    });
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if PER_CRATE_VARIABLES.iter().any(|it| text.starts_with(it)) {
            cargo.env_remove(name);
        }
    }

    let output = cargo.stderr(Stdio::inherit()).output();
    let output = output.context("cannot run cargo")?;
    ensure!(output.status.success(), "the server did not build");
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == "acp-server")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .context("cargo reported no executable")
}
