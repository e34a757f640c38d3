//! Builds the server, so that no test runs a stale one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// What cargo sets to describe the crate under test. Build scripts watch these
/// variables, so passing them on would rebuild dependencies at every run.
const PER_CRATE_VARIABLES: [&str; 6] = [
    "CARGO_BIN_",
    "CARGO_CRATE_",
    "CARGO_MANIFEST_",
    "CARGO_PKG_",
    "CARGO_PRIMARY_PACKAGE",
    "OUT_DIR",
];

/// The path of an up-to-date `acp-server`. The first call builds it.
pub(crate) fn path() -> &'static Path {
    static BUILT: LazyLock<Result<PathBuf, String>> = LazyLock::new(build);
    match &*BUILT {
        Ok(path) => path,
        Err(reason) => panic!("cannot build acp-server: {reason}"),
    }
}

fn build() -> Result<PathBuf, String> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--message-format=json-render-diagnostics"]);
    // `--workspace --examples` makes cargo unify features over all members and
    // their dev-dependencies, as `cargo test --workspace` does. The two then
    // share every compiled dependency.
    cargo.args(["--bin", "acp-server", "--workspace", "--examples"]);
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if PER_CRATE_VARIABLES.iter().any(|it| text.starts_with(it)) {
            cargo.env_remove(name);
        }
    }

    let output = cargo.output().map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == "acp-server")
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .ok_or_else(|| "cargo reported no executable".to_owned())
}
