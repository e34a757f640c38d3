//! `acp-server sessions list`.

use std::io::Write;
use std::path::Path;

use session_manager::Store;

use super::{lookup, status};
use crate::cli::json;
use crate::cli::output::{Result, Stdout, print_note};
use crate::cli::terminal::table;
use crate::cli::terminal::text::{self, one_line};

const FOLDER_CHARS: usize = 24;

pub(super) async fn list(store: &Store, here: bool, as_json: bool, out: &mut Stdout) -> Result {
    let sessions = match here {
        true => lookup::roots_here(store).await?,
        false => lookup::roots(store, None).await?,
    };

    if as_json {
        let sessions = sessions.iter().map(status::summary).collect();
        return Ok(writeln!(out, "{}", json::text(&sessions))?);
    }
    if sessions.is_empty() {
        print_note(match here {
            true => "No sessions in this folder. Leave out --here to list every folder's.",
            false => "No sessions yet. Start one in your editor, or with `acp-server run`.",
        });
        return Ok(());
    }
    let folder = if here { "" } else { "FOLDER" };
    let mut rows = vec![["ID", "UPDATED", "STATUS", folder, "TITLE"].map(str::to_owned)];
    rows.extend(sessions.iter().map(|session| {
        let folder = (!here).then(|| short_folder(&session.setup.cwd));
        [
            lookup::short(&session.id).to_owned(),
            status::age(session.updated_at),
            status::label(session).to_owned(),
            folder.unwrap_or_default(),
            one_line(status::title(session)),
        ]
    }));
    Ok(table::print(out, &rows)?)
}

/// Keeps the end of the path, which is the most specific part.
fn short_folder(folder: &Path) -> String {
    let folder = text::path(folder);
    match folder.char_indices().nth_back(FOLDER_CHARS - 2) {
        Some((start, _)) if folder.chars().count() > FOLDER_CHARS => {
            format!("…{}", &folder[start..])
        }
        _ => folder,
    }
}
