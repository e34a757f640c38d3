//! `acp-server sessions cancel` and `tell`, which reach whichever process runs a session.

use std::io::Write;

use acp_schema::SessionId;
use session_manager::{RequestError, Store};

use super::{lookup, status};
use crate::agents::labels;
use crate::cli::output::{Result, Stdout};
use crate::cli::terminal::text::one_line;

pub(super) async fn control(
    store: &Store,
    id: &str,
    text: Option<&str>,
    out: &mut Stdout,
) -> Result {
    if text.is_some_and(|text| text.trim().is_empty()) {
        return Err("the message is empty; write what the agent should do"
            .to_owned()
            .into());
    }
    let session = lookup::find_running(store, id).await?;
    let name = one_line(status::name(&session));
    let name = format!("{name} of session {}", lookup::short(&session.root_id));
    match send(store, &session.id, &name, text).await {
        Ok(done) => Ok(writeln!(out, "{done}")?),
        Err((refusal, RequestError::NotRunning | RequestError::Refused(_))) => {
            let family = store.family(&session.id).await?;
            Err(format!("{refusal}. {}", labels::list(&family)).into())
        }
        Err((refusal, _)) => Err(refusal.into()),
    }
}

/// Tells the agent `text`, or else stops it. Either result has a sentence for the user.
pub(in crate::cli) async fn send(
    store: &Store,
    session: &SessionId,
    name: &str,
    text: Option<&str>,
) -> Result<String, (String, RequestError)> {
    let (result, done, verb) = match text {
        Some(text) => (store.tell(session, text).await, "Told", "tell"),
        None => (store.cancel(session).await, "Stopped", "stop"),
    };
    match result {
        Ok(()) => Ok(format!("{done} {name}.")),
        Err(error) => Err((format!("cannot {verb} {name}: {error}"), error)),
    }
}
