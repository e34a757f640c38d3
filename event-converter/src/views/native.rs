//! `native`: the protocol's own subagents.

use std::path::PathBuf;

use acp_schema::{
    ContentBlock, Error, ErrorCode, ErrorStopReason, IdleStateUpdate, IdleStopReason, MessageId,
    Meta, RequiresActionStateUpdate, RunningStateUpdate, SessionCancelCapabilities, SessionMessage,
    SessionUpdate, StateUpdate, SubagentSessionCapabilities, SubagentUpdate, UnknownStateUpdate,
};
use serde_json::json;

use super::{Step, View, show_in_own_session};
use crate::Outcome;
use crate::stage::{AgentKey, Stage};

#[derive(Debug, Clone)]
pub(super) struct Native;

impl View for Native {
    fn show_child(&mut self, stage: &mut Stage, child: AgentKey, step: Step<'_>) {
        match step {
            Step::Spawned(spawn) => {
                announce(stage, child, spawn.cwd.clone());
                send_task(stage, child, &spawn.prompt);
            }
            Step::WaitChanged | Step::Ended(_) => {
                let update = state_update(stage, child);
                stage.send(stage[child].parent, SessionUpdate::SubagentUpdate(update));
            }
            step => show_in_own_session(stage, child, step),
        }
    }

    fn restate(&self, stage: &mut Stage) {
        for child in stage.children() {
            announce(stage, child, None);
        }
    }
}

fn announce(stage: &mut Stage, child: AgentKey, cwd: Option<PathBuf>) {
    let can_cancel = SubagentSessionCapabilities::new().cancel(SessionCancelCapabilities::new());
    let mut update = state_update(stage, child)
        .title(stage[child].name.clone())
        .description(stage[child].task.description.clone())
        .capabilities(can_cancel);
    let agent = &stage[child];
    if let Some(name) = &agent.labelled_agent {
        let meta = [
            ("label", json!(agent.name)),
            ("agent", json!(name)),
            ("steering", json!({"supported": !agent.is_mirror})),
        ];
        update = update
            .title(format!("{}: {}", agent.name, agent.task.description))
            .meta(Meta::from_iter(meta.map(|(key, it)| (key.to_owned(), it))));
    }
    if let Some(cwd) = cwd {
        update = update.cwd(cwd);
    }
    stage.send(stage[child].parent, SessionUpdate::SubagentUpdate(update));
    stage[child].known_to_client = true;
}

/// Sends the task as two linked messages. The parent's is the one that Zed draws as the card.
fn send_task(stage: &mut Stage, child: AgentKey, prompt: &str) {
    let (parent, round) = (stage[child].parent, stage[child].task.round);
    let sent = MessageId::new(format!("{}/task-{round}", stage[child].session));
    let received = MessageId::new(format!("task-{round}"));
    let message = |id: &MessageId| {
        SessionMessage::new(id.clone())
            .sender_session_id(stage[parent].session.clone())
            .recipient_session_id(stage[child].session.clone())
            .content(vec![ContentBlock::from(prompt)])
    };
    let outgoing = message(&sent).recipient_message_id(received.clone());
    let incoming = message(&received).sender_message_id(sent);
    stage.send(parent, SessionUpdate::SessionMessage(outgoing));
    stage.send(child, SessionUpdate::SessionMessage(incoming));
}

fn state_update(stage: &Stage, child: AgentKey) -> SubagentUpdate {
    let agent = &stage[child];
    let state = match &agent.task.outcome {
        Some(Outcome::Interrupted | Outcome::RunningElsewhere) => {
            StateUpdate::Unknown(UnknownStateUpdate::new())
        }
        Some(outcome) => {
            let mut idle = IdleStateUpdate::new().stop_reason(stop_reason(outcome));
            idle.usage = agent.spent.tokens().map(Box::new);
            StateUpdate::Idle(idle)
        }
        None if agent.waits_for_user() => {
            StateUpdate::RequiresAction(RequiresActionStateUpdate::new())
        }
        None => StateUpdate::Running(RunningStateUpdate::new()),
    };
    SubagentUpdate::new(agent.session.clone()).state(state)
}

fn stop_reason(outcome: &Outcome) -> Option<IdleStopReason> {
    let error = |message: String| {
        let error = Error::new(ErrorCode::InternalError.into(), message);
        IdleStopReason::Error(ErrorStopReason::new().error(error))
    };
    Some(match outcome {
        Outcome::Completed => IdleStopReason::EndTurn,
        Outcome::MaxTokens => IdleStopReason::MaxTokens,
        Outcome::MaxSteps | Outcome::OverBudget => IdleStopReason::MaxTurnRequests,
        Outcome::Refusal => IdleStopReason::Refusal,
        Outcome::Cancelled => IdleStopReason::Cancelled,
        Outcome::Failed(reason) => error(reason.clone()),
        Outcome::TimedOut => error(outcome.to_string()),
        Outcome::Interrupted | Outcome::RunningElsewhere => return None,
    })
}
