//! The slash commands that a session carries out without its lead, and the list that the editor gets.

mod delegate;

use std::sync::Arc;
use std::time::Duration;

use acp_schema::{AvailableCommand, AvailableCommandsUpdate, ContentBlock, SessionUpdate};
use async_trait::async_trait;
use event_converter::Outcome;

pub(super) use self::delegate::with_unseen_results;
use super::Session;
use crate::agents::{Context, SessionServices, slash_command};

/// The first that knows a name carries it out.
const COMMANDS: &[&dyn SlashCommand] = &[&delegate::DelegateCommands];

/// Zed loses slash commands that follow a session's opening too closely.
const LIST_DELAY: Duration = Duration::from_millis(100);

/// One command, or a family of them.
#[async_trait]
trait SlashCommand: Sync {
    /// The entries for the editor's list, when the agent `lead` leads.
    fn describe(&self, lead: &str, services: &SessionServices) -> Vec<AvailableCommand>;

    /// Carries out `/name text`. `None` if `name` is another command's.
    async fn run(
        &self,
        name: &str,
        text: &str,
        attachments: &[ContentBlock],
        cx: &Context,
    ) -> Option<Outcome>;
}

/// Carries out the prompt if it is one of [`COMMANDS`].
pub(super) async fn run(prompt: &[ContentBlock], cx: &Context) -> Option<Outcome> {
    let (name, text) = slash_command::split(prompt)?;
    for command in COMMANDS {
        if let Some(outcome) = command.run(name, text, &prompt[1..], cx).await {
            return Some(outcome);
        }
    }
    None
}

/// When the editor must be sent the list.
#[derive(Default)]
pub(super) struct CommandListState {
    /// The session has opened, and the list has not been sent yet.
    pub(super) is_due: bool,
    /// The session was loaded and has had no prompt since. Zed builds a loaded thread's view
    /// seconds after the reply, and loses a list that came earlier.
    pub(super) needs_repeat: bool,
}

impl Session {
    pub(super) fn send_commands_soon(self: &Arc<Self>) {
        self.command_list.lock().is_due = true;
        let session = Arc::downgrade(self);
        tokio::spawn(async move {
            tokio::time::sleep(LIST_DELAY).await;
            session
                .upgrade()
                .inspect(|session| session.send_due_commands());
        });
    }

    /// A prompt shows that the editor is ready for the list.
    pub(super) fn send_commands_at_prompt(&self) {
        self.send_due_commands();
        self.repeat_commands();
        self.command_list.lock().needs_repeat = false;
    }

    pub(super) fn repeat_commands(&self) {
        if self.command_list.lock().needs_repeat {
            self.send_commands();
        }
    }

    fn send_due_commands(&self) {
        if std::mem::take(&mut self.command_list.lock().is_due) {
            self.send_commands();
        }
    }

    pub(super) fn send_commands(&self) {
        let Ok(lead) = &self.lead else { return };
        let name = &lead.choice().agent.name;
        let ours = COMMANDS
            .iter()
            .flat_map(|command| command.describe(name, &self.services));
        let mut commands: Vec<_> = ours.collect();
        // Ours are tried first, so a command of the lead with the same name would never run.
        let mut of_lead = lead.agent().controls().commands;
        of_lead.retain(|command| {
            !commands
                .iter()
                .any(|ours| ours.name.eq_ignore_ascii_case(&command.name))
        });
        commands.extend(of_lead);
        self.send(SessionUpdate::AvailableCommandsUpdate(
            AvailableCommandsUpdate::new(commands),
        ));
    }
}
