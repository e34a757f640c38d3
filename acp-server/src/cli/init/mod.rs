//! `acp-server init`: a first agents.yml, and the settings that start it in an editor.
//!
//! Stdout gets the settings alone. No key's value is written or printed.

mod pool;
mod snippet;

use std::io::{self, Write};
use std::path::Path;

use self::pool::Found;
use self::snippet::Launch;
use super::args::Editor;
use super::data_dir::DataDir;
use super::output::{Output, Result, remark};
use super::terminal::text;
use crate::config::{Config, default_file};

pub(super) fn init(editor: Option<Editor>, data_dir: &DataDir, out: &mut Output) -> Result {
    let file = default_file()?;
    let found = Found::on_this_machine()?;
    let shown = text::path(&file);
    remark(&found.describe());

    // A link that leads nowhere is the user's too.
    if file.symlink_metadata().is_ok() {
        remark(&format!(
            "{shown} exists and was left as it is. For a new one, move it away and run this again."
        ));
    } else {
        write_new(&file, &found.to_yaml())?;
        remark(&format!("Wrote {shown}."));
    }
    let pool = Config::load(Some(&file))
        .inspect_err(|error| remark(&format!("It cannot be used yet: {error}")))
        .ok();
    if let Some(unused) = pool.as_ref().and_then(|pool| found.unused_by(pool)) {
        remark(&unused);
    }

    let launch = Launch::new(&file, data_dir, &found, pool.as_ref())?;
    let chosen = editor.unwrap_or(Editor::Zed);
    remark(&format!("\n{}\n", snippet::place(chosen)));
    writeln!(out, "{}", launch.settings(chosen))?;
    out.flush()?;

    remark("");
    if let Some(advice) = launch.advice(chosen) {
        remark(&advice);
    }
    if editor.is_none() {
        remark("For another editor, run this again with --editor jetbrains or --editor neovim.");
    }
    remark("Next, `acp-server doctor` tries every key and agent.");
    Ok(())
}

fn write_new(file: &Path, yaml: &str) -> Result {
    let lookalike = file.with_extension("yaml");
    if lookalike.exists() {
        let (lookalike, file) = (text::path(&lookalike), text::path(file));
        return Err(
            format!("{lookalike} is not read; rename it to {file}, or move it away").into(),
        );
    }
    let written = write_whole(file, yaml).map_err(|error| {
        format!(
            "cannot write {}: {}; make its folder writable, or set ACP_SERVER_CONFIG to another file",
            text::path(file),
            error.kind(),
        )
    });
    Ok(written?)
}

/// Leaves all of the file or none, and never replaces one that has appeared meanwhile.
fn write_whole(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().ok_or(io::ErrorKind::IsADirectory)?;
    std::fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist_noclobber(file)?;
    Ok(())
}
