//! `watch` without a terminal: a line for each change of state.

use std::collections::HashMap;
use std::io::Write;

use event_converter::{AgentEvent, Outcome};
use session_manager::Store;

use super::running::Running;
use crate::cli::output::{Result, Stdout};
use crate::cli::sessions::lookup;
use crate::cli::sessions::transcript::block_text;
use crate::cli::terminal::text::one_line;

/// Runs until a signal ends the process, or the output is closed.
pub(super) async fn print_changes(store: Store, out: &mut Stdout) -> Result {
    let (mut running, mut labels) = (Running::new(store), HashMap::new());
    loop {
        let mut lines = String::new();
        let update = running.update(|root, stored| {
            let (mut child, event) = stored.event.clone().into_parts();
            let change = match &event {
                AgentEvent::Prompt(prompt) => {
                    let text = prompt.iter().map(block_text).collect::<Vec<_>>().join(" ");
                    format!("started: {}", event_converter::one_line(&text))
                }
                AgentEvent::SpawnSessionStart(spawn) => {
                    labels.insert(spawn.child_session_id.clone(), spawn.label.clone());
                    child = Some(spawn.child_session_id.clone());
                    format!("started: {}", spawn.description)
                }
                AgentEvent::PermissionAsked(_) => "waiting for permission".to_owned(),
                AgentEvent::PermissionAnswered(_) => "running".to_owned(),
                AgentEvent::Message(message) => {
                    format!("told: {}", event_converter::one_line(&message.text()))
                }
                AgentEvent::StreamComplete(Outcome::Failed(reason)) => format!("failed: {reason}"),
                AgentEvent::StreamComplete(outcome) => outcome.label().to_owned(),
                _ => return,
            };
            let label = child.as_ref().and_then(|child| match event {
                AgentEvent::StreamComplete(_) => labels.remove(child)?,
                _ => labels.get(child)?.clone(),
            });
            let label = label.map(|label| format!("/{label}")).unwrap_or_default();
            let (time, id) = (
                humantime::format_rfc3339_seconds(stored.at),
                lookup::short(&root.id),
            );
            lines += &(one_line(&format!("{time} {id}{label} {change}")) + "\n");
        });
        update.await?;
        out.write_all(lines.as_bytes())?;
        out.flush()?;
        tokio::time::sleep(running.interval()).await;
    }
}
