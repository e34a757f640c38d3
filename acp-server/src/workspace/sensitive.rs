//! The files that hold secrets, and those that make other programs run code.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Editors, other agents and shells run what these name.
const PROTECTED: [&str; 8] = [
    ".git",
    ".claude",
    ".codex",
    ".mcp.json",
    ".zed",
    ".vscode",
    ".idea",
    ".envrc",
];

const TEMPLATE_WORDS: [&str; 6] = [
    "example", "sample", "template", "dist", "defaults", "schema",
];
const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// A certificate may come before the key.
const KEY_SEARCH_BYTES: u64 = 64 * 1024;

/// Whether any part of the path is protected, in any case, as some file systems ignore case.
pub(crate) fn is_protected(path: &Path) -> bool {
    path.iter()
        .any(|part| PROTECTED.iter().any(|it| part.eq_ignore_ascii_case(it)))
}

/// Whether this is an existing `.env` file or private key. It may read the file.
pub(crate) fn is_secret(path: &Path) -> bool {
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_env = name == ".env" || name.starts_with(".env.");
    let by_name = is_env && !name.split('.').any(|it| TEMPLATE_WORDS.contains(&it))
        || SSH_KEYS.iter().any(|it| name.starts_with(it)) && ending.is_empty()
        || matches!(ending, "p12" | "pfx");
    // Most `.pem` files are certificates, which programs need.
    let holds_key = || {
        let mut start = Vec::new();
        let read =
            File::open(path).and_then(|it| it.take(KEY_SEARCH_BYTES).read_to_end(&mut start));
        read.is_ok() && memchr::memmem::find(&start, b"PRIVATE KEY").is_some()
    };
    (by_name || matches!(ending, "pem" | "key")) && path.is_file() && (by_name || holds_key())
}
