//! `cargo xtask start-order`: writes `acp-server/start.ld`, the list of the code that runs at the start.
//!
//! A list that is out of date costs only memory and time.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::bench::{add_skill, built_in_pool};
use crate::editor::Editor;
use crate::model::{Api, MockModel};
use crate::monitor::Deadline;
use crate::scratch::Scratch;
use crate::server::{Profile, ServerArgs};

/// Runs a first and a later start under valgrind.
pub(crate) fn run(server: &ServerArgs) -> Result<()> {
    let (server, _deadline) = (server.path(Profile::ReleaseWithSymbols)?, Deadline::long());
    let (scratch, model) = (Scratch::new()?, MockModel::start(Api::OpenAiChat));
    add_skill(&scratch)?;
    let mut patterns = BTreeSet::new();
    for flags in [&[][..], &["serve", "--subagent-display-mode", "zed"]] {
        let mut valgrind = built_in_pool(Path::new("valgrind"), &scratch, &model)?;
        valgrind.args([
            "-q",
            "--tool=callgrind",
            "--demangle=no",
            "--compress-strings=no",
        ]);
        valgrind
            .arg("--callgrind-out-file=../calls")
            .arg(&server)
            .args(flags);
        let editor = Editor::start(&mut valgrind, &[]);
        let session = editor.new_session(&scratch.workspace());
        session.wait_until("the commands", |it| {
            !it.updates_of("available_commands_update").is_empty()
        });
        editor.quit();
        let calls = fs::read_to_string(scratch.path("calls"))?;
        let mut is_ours = false;
        for line in calls.lines() {
            if let Some(object) = line.strip_prefix("ob=") {
                // Valgrind knows no object for the code outside `.text`, such as our own section.
                is_ours = object == "???" || Path::new(object) == server.canonicalize()?;
            }
            patterns.extend(
                line.strip_prefix("fn=")
                    .filter(|_| is_ours)
                    .and_then(pattern),
            );
        }
    }
    ensure!(
        patterns.iter().any(|it| it.contains("acp_server")),
        "the server has no symbols"
    );
    let sections = String::from_iter(patterns.iter().map(|it| format!(".text.{it}\n")));
    let script = format!(
        "/* Written by `cargo xtask start-order`. */\n\
         SECTIONS {{ .text.start : {{ *(\n.text.unlikely.*\n{sections}) }} }} INSERT BEFORE .text;\n"
    );
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("acp-server/start.ld");
    Ok(fs::write(file, script)?)
}

/// Matches a function in any build. `None` for an address with no name.
fn pattern(function: &str) -> Option<String> {
    // Valgrind adds the depth of a recursion after a `'`.
    let name = function.split(['\'', '@']).next()?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.');
    if name.starts_with("0x") || !name.chars().all(is_plain) {
        return None;
    }
    // A Rust name ends with a hash that differs from build to build.
    let unhashed = name.rsplit_once("17h").filter(|_| name.starts_with("_ZN"));
    Some(unhashed.map_or(name.to_owned(), |(start, _)| format!("{start}17h*")))
}
