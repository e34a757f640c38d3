//! What the result of a sandboxed command says about the sandbox.

use std::sync::Arc;

use crate::permissions::Permissions;
use crate::permissions::sandbox::Protected;
use crate::text::display::name_list;
use crate::workspace::Workspace;

/// What programs say when a write, a read or a socket is refused. In lower case.
const FILE_SIGNS: [&str; 8] = [
    "read-only file system",
    "erofs",
    "permission denied",
    "eacces",
    "operation not permitted",
    "eperm",
    "device or resource busy",
    "unsupported file type",
];
/// A hidden folder looks empty.
const ABSENCE_SIGNS: [&str; 4] = [
    "no such file",
    "cannot find",
    "no module named",
    "not found",
];
const NETWORK_SIGNS: [&str; 12] = [
    "network is unreachable",
    "enetunreach",
    "could not resolve",
    "couldn't resolve",
    "name resolution",
    "eai_again",
    "enotfound",
    "failed to lookup address",
    "connection refused",
    "econnrefused",
    "failed to connect",
    "dial tcp",
];
const LOCAL_URLS: [&str; 4] = ["//localhost:", "//127.0.0.1:", "//0.0.0.0:", "//[::1]:"];

const WAY_OUT: &str = "If that is the cause and the command is needed, run it with \
    `unsandboxed: true`, which asks the user.";

pub(super) fn of_output(output: &str, permissions: &Permissions) -> Vec<String> {
    let (has_network, rules) = (permissions.config.sandbox.network, permissions.file_rules());
    let output = output.to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|it| output.contains(it));
    let of_rules = (!rules.is_empty() && (has(&FILE_SIGNS) || has(&ABSENCE_SIGNS))).then(|| {
        format!(
            "In the sandbox, the user's rules hide or protect files: {}.",
            name_list(&rules)
        )
    });
    let note = if has(&FILE_SIGNS) {
        format!(
            "This ran in a sandbox, which allows no write outside the workspace and /tmp or to \
             `.git`, no read of secrets, and no Unix socket. A program that writes to the home \
             folder may work with HOME=/tmp. {WAY_OUT}"
        )
    } else if !has_network && has(&NETWORK_SIGNS) {
        format!("This ran in a sandbox, which has no network but its own localhost. {WAY_OUT}")
    } else if !has_network && has(&LOCAL_URLS) {
        "This ran in a sandbox, whose localhost the user's browser cannot reach.".to_owned()
    } else {
        return Vec::from_iter(of_rules);
    };
    of_rules.into_iter().chain([note]).collect()
}

/// Also tells the user.
pub(super) async fn of_new_paths(
    before: Protected,
    workspace: &Workspace,
    permissions: &Arc<Permissions>,
) -> Option<String> {
    let names = before.created(workspace, permissions).await;
    names.first()?;
    let warning = format!(
        "A command has created {}, from which other programs may run code. Look before you use \
         git or an editor there.",
        name_list(&names)
    );
    permissions.warn_once(warning.clone());
    Some(warning)
}
