//! `acp-server sessions list`.

use std::cmp::Reverse;
use std::io::Write;
use std::path::{Path, PathBuf};

use session_manager::Store;

use super::{lookup, status};
use crate::cli::json;
use crate::cli::output::{Result, Stdout, print_note};
use crate::cli::terminal::table;
use crate::cli::terminal::text::{self, one_line};

const FOLDER_CHARS: usize = 24;

pub(super) async fn list(store: &Store, here: bool, as_json: bool, out: &mut Stdout) -> Result {
    let mut sessions = Vec::new();
    if here {
        for folder in names_of_current_folder()? {
            sessions.extend(lookup::roots(store, Some(&folder)).await?);
        }
        sessions.sort_by_key(|session| Reverse(session.updated_at));
    } else {
        sessions = lookup::roots(store, None).await?;
    }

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

/// An editor stores a folder as the user named it, perhaps through a symlink, as the shell does.
fn names_of_current_folder() -> Result<Vec<PathBuf>> {
    let real = crate::cli::current_folder()?;
    let typed = std::env::var_os("PWD").map(PathBuf::from);
    let typed = typed.filter(|pwd| *pwd != real && pwd.canonicalize().is_ok_and(|it| it == real));
    Ok(typed.into_iter().chain([real]).collect())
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
