//! The system prompt: the agent's own text, the workspace's paths and `AGENTS.md`.

use std::fmt::Write;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use event_converter::AgentEvent;

use crate::agents::Context;
use crate::agents::changes::IN_A_COPY;
use crate::permissions::{Action, Actor, Decision};
use crate::text::encoding::{INVALID_BYTES, decode};

const FILE_NAME: &str = "AGENTS.md";
const MAX_BYTES: u64 = 32 * 1024;

const FOR_A_CHILD: &str = "Another agent gave you this task. It sees only your last message, so put all that it needs there.";

/// Holds nothing that changes by itself, such as the time, so that providers can cache it.
pub(super) async fn system_prompt(own: Option<&str>, cx: &Context) -> String {
    let workspace = &cx.workspace;
    let mut prompt = own.unwrap_or("You are a coding agent.").trim().to_owned();
    if cx.scope.depth() > 0 {
        let _ = write!(prompt, "\n\n{FOR_A_CHILD}");
    }
    let (cwd, os) = (workspace.cwd().display(), std::env::consts::OS);
    let _ = write!(
        prompt,
        "\n\nThe workspace is {cwd}, on {os}. Relative paths start there."
    );
    if cx.copy.is_some() {
        let _ = write!(prompt, " {IN_A_COPY}");
    }
    for folder in workspace.additional() {
        let _ = write!(prompt, "\nIt also includes {}.", folder.display());
    }

    let (workspace, permissions) = (workspace.clone(), Arc::clone(&cx.services.permissions));
    let reading = tokio::task::spawn_blocking(move || {
        if let Ok(mut file) = workspace.resolve(FILE_NAME) {
            permissions.add_hard_links(&mut file, &workspace, &mut None);
            let decision = permissions.decide(Actor::ModelAgent, Action::Read(&file));
            if decision != Decision::Allow && file.in_workspace && file.real.exists() {
                return Err(io::Error::other(
                    "a rule covers it, or it links to a secret",
                ));
            }
        }
        read_instructions(workspace.cwd())
    });
    match reading.await.unwrap_or_else(|error| Err(error.into())) {
        Ok(text) if text.trim().is_empty() => {}
        Ok(text) => {
            let _ = write!(prompt, "\n\nIts {FILE_NAME} says:\n\n{}", text.trim());
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound || cx.scope.depth() > 0 => {}
        Err(error) => {
            let notice = format!("{FILE_NAME} was not read: {error}");
            cx.scope.emit(AgentEvent::Notice(notice)).await;
        }
    }
    prompt
}

fn read_instructions(cwd: &Path) -> io::Result<String> {
    let path = cwd.join(FILE_NAME).canonicalize()?;
    // A cloned repository could link this name to the user's secrets.
    if !path.starts_with(cwd.canonicalize()?) {
        return Err(io::Error::other("it links to a file outside the workspace"));
    }
    if !path.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    let mut file = std::fs::File::open(path)?.take(MAX_BYTES);
    file.read_to_end(&mut bytes)?;
    let (text, has_invalid_bytes) = decode(&bytes);
    let mut text = text.into_owned();
    if file.get_ref().metadata()?.len() > MAX_BYTES {
        let _ = write!(text, "\n\n[Cut here. Read {FILE_NAME} for the rest.]");
    } else if has_invalid_bytes {
        let _ = write!(text, "\n\n[{INVALID_BYTES}]");
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_is_decoded_by_its_byte_order_mark_and_cut_with_a_note() {
        let cut = "x".repeat(32 * 1024) + "\n\n[Cut here. Read AGENTS.md for the rest.]";
        let folder = tempfile::tempdir().unwrap();
        for (content, text) in [
            (&b"\xEF\xBB\xBFhi"[..], "hi"),
            (b"\xFF\xFEh\0i\0", "hi"),
            (
                b"\xE9",
                "\u{fffd}\n\n[Some bytes are not valid text, and show as \u{fffd}.]",
            ),
            (&[b'x'; 40_000], &cut),
        ] {
            std::fs::write(folder.path().join(FILE_NAME), content).unwrap();
            assert_eq!(read_instructions(folder.path()).unwrap(), text);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_out_of_the_workspace_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let secret = tempfile::NamedTempFile::new().unwrap();
        std::os::unix::fs::symlink(secret.path(), folder.path().join(FILE_NAME)).unwrap();
        let error = read_instructions(folder.path()).unwrap_err();
        assert_eq!(
            error.to_string(),
            "it links to a file outside the workspace"
        );
    }
}
