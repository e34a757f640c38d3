//! `acp-server init`: a first agents.yml, and the settings that start it in an editor.
//!
//! Stdout gets the settings alone. No key's value is written or printed.

mod detected;
mod snippet;

use std::io::{self, Write};
use std::path::Path;

use self::detected::Detected;
use self::snippet::EditorEntry;
use super::args::EditorName;
use super::data_dir::DataDir;
use super::output::{Result, Stdout, print_note};
use super::terminal::text;
use crate::config::{Config, default_file};
use crate::os::sandbox::probe;

pub(super) async fn init(
    editor: Option<EditorName>,
    data_dir: &DataDir,
    out: &mut Stdout,
) -> Result {
    let file = default_file()?;
    let found = Detected::on_this_machine()?;
    let shown = text::path(&file);
    print_note(&found.describe());

    // A broken symlink is kept too.
    if file.symlink_metadata().is_ok() {
        print_note(&format!(
            "{shown} exists and was left as it is. For a new one, move it away and run this again."
        ));
    } else {
        write_new(&file, &(found.to_yaml() + &safeguards().await))?;
        print_note(&format!("Wrote {shown}."));
    }
    let pool = Config::load(Some(&file))
        .inspect_err(|error| print_note(&format!("It cannot be used yet: {error}")))
        .ok();
    if let Some(unused) = pool.as_ref().and_then(|pool| found.unused_by(pool)) {
        print_note(&unused);
    }

    let entry = EditorEntry::new(&file, data_dir, &found, pool.as_ref())?;
    let chosen = editor.unwrap_or(EditorName::Zed);
    print_note(&format!("\n{}\n", snippet::instructions(chosen)));
    writeln!(out, "{}", entry.settings(chosen))?;
    out.flush()?;

    print_note("");
    if let Some(advice) = entry.advice(chosen) {
        print_note(&advice);
    }
    if editor.is_none() {
        print_note(
            "For another editor, run this again with --editor jetbrains, neovim (for avante) or codecompanion.",
        );
    }
    print_note("Next, `acp-server doctor` tries every key and agent.");
    Ok(())
}

/// The settings that let a team run with nobody watching.
async fn safeguards() -> String {
    let (comment, mode) = match probe::check().await {
        Ok(()) => ("Commands run without asking, in a sandbox.", "sandboxed"),
        Err(why) => {
            print_note(&format!(
                "Commands will ask, because there is no sandbox: {why}."
            ));
            (
                "With `sandboxed`, commands run without asking; `acp-server doctor` says what it needs.",
                "ask",
            )
        }
    };
    format!(
        "\npermissions:\n  # {comment}\n  mode: {mode}\n\n\
         limits:\n  # A turn that has cost this many dollars asks before it goes on.\n  max_turn_cost: 10\n"
    )
}

fn write_new(file: &Path, yaml: &str) -> Result {
    let lookalike = file.with_extension("yaml");
    if lookalike.exists() {
        let (lookalike, file) = (text::path(&lookalike), text::path(file));
        return Err(
            format!("{lookalike} is not read; rename it to {file}, or move it away").into(),
        );
    }
    let written = write_atomically(file, yaml).map_err(|error| {
        format!(
            "cannot write {}: {}; make its folder writable, or set ACP_SERVER_CONFIG to another file",
            text::path(file),
            error.kind(),
        )
    });
    Ok(written?)
}

/// Never replaces a file, even one created in the meantime.
fn write_atomically(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::IsADirectory)?;
    std::fs::create_dir_all(folder)?;
    let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
    temporary.write_all(text.as_bytes())?;
    temporary.persist_noclobber(file)?;
    Ok(())
}
