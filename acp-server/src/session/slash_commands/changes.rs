//! `/changes`, `/diff LABEL`, `/apply LABEL` and `/undo [LABEL]`.

use acp_schema::{AvailableCommand, ContentBlock};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome};

use super::{Next, SlashCommand};
use crate::agents::changes::{self, MAX_SHOWN_BYTES};
use crate::agents::{Context, SessionServices, labels, slash_command};
use crate::changes::{Direction, Result, SessionChanges, State, blocking};
use crate::text::display::code_span;
use crate::text::display::name_list;

const LABEL: &str = "its label, such as worker#2";

pub(super) struct ChangeCommands;

#[async_trait]
impl SlashCommand for ChangeCommands {
    fn describe(&self, _: &str, _: &SessionServices) -> Vec<AvailableCommand> {
        let undo = "Take out one subagent's change, or else the last turn's changes";
        vec![
            AvailableCommand::new(
                "changes",
                "List each agent's change, its check and its state",
            ),
            slash_command::describe("diff", "Show a subagent's change", LABEL),
            slash_command::describe("apply", "Land a change that was kept or undone", LABEL),
            slash_command::describe("undo", undo, "a label, such as worker#2 (optional)"),
        ]
    }

    async fn run(&self, name: &str, text: &str, _: &[ContentBlock], cx: &Context) -> Option<Next> {
        let answer = match &*name.to_lowercase() {
            "changes" => list(text, cx).await,
            "diff" => diff(text, cx).await,
            "apply" => carry_out(Direction::Apply, text, cx).await,
            "undo" => carry_out(Direction::Undo, text, cx).await,
            _ => return None,
        };
        Some(Next::End(match answer {
            Ok(answer) => {
                cx.emit(AgentEvent::Text(answer)).await;
                Outcome::Completed
            }
            Err(error) => Outcome::Failed(error.to_string()),
        }))
    }
}

/// The changes of the agent with this label, or of the lead with this name, or else all.
async fn changes_of(name: &str, cx: &Context) -> Result<SessionChanges> {
    let changes = changes::of_session(cx).await?;
    let name = name.trim_matches(['`', ' ']);
    if name.is_empty() {
        return Ok(changes);
    }
    let family = cx.scope.family().await?;
    let root = family
        .first()
        .filter(|root| root.setup.agent.eq_ignore_ascii_case(name));
    let agent = root.map_or_else(|| labels::find(&family, name), Ok)?;
    Ok(changes.of_agent(&agent.id))
}

async fn list(name: &str, cx: &Context) -> Result<String> {
    let changes = changes_of(name, cx).await?;
    Ok(match changes.all.is_empty() {
        true => "No change is on record.".to_owned(),
        false => changes.describe(),
    })
}

async fn diff(name: &str, cx: &Context) -> Result<String> {
    let changes = changes_of(name, cx).await?;
    let sections = blocking(move || {
        let (mut sections, mut room) = (Vec::new(), MAX_SHOWN_BYTES);
        for change in changes.each() {
            let patch = change.patch(Some(room), false)?;
            let label = code_span(&change.all[0].label);
            sections.push(format!(
                "{label}:\n\n{}",
                changes::shown_patch(&patch, room)
            ));
            room = room.saturating_sub(patch.len());
            if room == 0 {
                break;
            }
        }
        Ok(sections)
    });
    Ok(match &sections.await?[..] {
        [] => "No change is on record.".to_owned(),
        sections => sections.join("\n\n"),
    })
}

async fn carry_out(direction: Direction, name: &str, cx: &Context) -> Result<String> {
    let mut changes = changes_of(name, cx).await?;
    if name.is_empty() {
        if direction == Direction::Apply {
            changes
                .all
                .retain(|it| it.record.is_pending() || it.record.state == State::Undone);
            let list = match &changes.all[..] {
                [] => "No change is kept or undone.".to_owned(),
                all => format!(
                    "Kept or undone: {}.",
                    name_list(all.iter().map(|it| &it.label))
                ),
            };
            return Err(format!("write a subagent's label after `/apply`. {list}").into());
        }
        changes = changes.of_last_turn();
    }
    let done = changes::carry_out(
        changes,
        direction,
        (&cx.services.workspace, &cx.services.permissions),
        Some(cx),
    )
    .await;
    done.map_err(|error| direction.refusal(&error).into())
}
