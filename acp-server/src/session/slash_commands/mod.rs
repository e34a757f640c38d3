//! The slash commands that a session carries out without its lead, and the list that the editor gets.

mod changes;
mod control;
mod delegate;
mod skills;
mod usage;

use std::collections::HashSet;

use acp_schema::{AvailableCommand, AvailableCommandsUpdate, ContentBlock, SessionUpdate};
use async_trait::async_trait;
use event_converter::Outcome;

pub(super) use self::control::Control;
use self::delegate::DelegateCommands;
pub(super) use self::delegate::with_unseen_results;
use self::skills::SkillCommands;
use super::Session;
use crate::agents::{Agent, Context, SessionServices, slash_command};

/// The commands with fixed names. An agent, a team, a skill or a command of the lead can take such a name.
const BUILT_IN: &[&dyn SlashCommand] = &[
    &control::ControlCommands,
    &changes::ChangeCommands,
    &usage::UsageCommand,
];
/// Before the name of a built-in command, this always means that command.
const PREFIX: &str = "pool:";

/// What follows a command.
pub(super) enum Next {
    End(Outcome),
    PromptLead(Vec<ContentBlock>),
}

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
    ) -> Option<Next>;
}

/// Carries out the prompt if it is a command of ours.
pub(super) async fn run(prompt: &[ContentBlock], lead: &dyn Agent, cx: &Context) -> Option<Next> {
    let (name, text) = slash_command::split(prompt)?;
    let attachments = &prompt[1..];
    if let Some(next) = DelegateCommands.run(name, text, attachments, cx).await {
        return Some(next);
    }
    if let Some(name) = built_in_name(name, &other_commands(&cx.agent, lead, &cx.services)) {
        for command in BUILT_IN {
            if let Some(next) = command.run(name, text, attachments, cx).await {
                return Some(next);
            }
        }
    }
    // This comes last, since a skill also answers to an alias, which the list does not show.
    if has_name(&lead.controls().commands, name) {
        return None;
    }
    SkillCommands.run(name, text, attachments, cx).await
}

/// The commands of the agents and teams, of the lead, and of the skills. The first of a name wins.
fn other_commands(
    name: &str,
    lead: &dyn Agent,
    services: &SessionServices,
) -> Vec<AvailableCommand> {
    let mut commands = DelegateCommands.describe(name, services);
    commands.extend(lead.controls().commands);
    commands.extend(SkillCommands.describe(name, services));
    let mut names = HashSet::new();
    commands.retain(|command| names.insert(command.name.to_lowercase()));
    commands
}

/// `None` if one of the `others` has taken the name that was typed.
fn built_in_name<'a>(typed: &'a str, others: &[AvailableCommand]) -> Option<&'a str> {
    (typed.strip_prefix(PREFIX)).or((!has_name(others, typed)).then_some(typed))
}

fn has_name(commands: &[AvailableCommand], name: &str) -> bool {
    commands.iter().any(|it| it.name.eq_ignore_ascii_case(name))
}

impl Session {
    /// The `/tell`, `/stop` or `/continue` that the prompt is, if it is one.
    pub(super) fn control_in(&self, prompt: &[ContentBlock]) -> Option<Control> {
        let (name, text) = slash_command::split(prompt)?;
        let lead = self.lead.as_ref().ok()?;
        let others = other_commands(&lead.choice().agent.name, &*lead.agent(), &self.services);
        Control::parse(built_in_name(name, &others)?, text, &prompt[1..])
    }

    pub(super) fn send_commands(&self) {
        let Ok(lead) = &self.lead else { return };
        self.command_list.lock().lacks_skills = !self.services.found_skills.initialized();
        let name = &lead.choice().agent.name;
        let mut commands = other_commands(name, &*lead.agent(), &self.services);
        for mut command in BUILT_IN
            .iter()
            .flat_map(|it| it.describe(name, &self.services))
        {
            if has_name(&commands, &command.name) {
                command.name.insert_str(0, PREFIX);
            }
            commands.push(command);
        }
        self.send(SessionUpdate::AvailableCommandsUpdate(
            AvailableCommandsUpdate::new(commands),
        ));
    }
}
