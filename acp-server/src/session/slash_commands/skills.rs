//! `/SKILL arguments`, for each skill and each file in `.claude/commands`.

use acp_schema::{AvailableCommand, ContentBlock};
use async_trait::async_trait;
use event_converter::{Outcome, one_line};

use super::{Next, SlashCommand};
use crate::agents::{Context, SessionServices, skills, slash_command};

pub(super) struct SkillCommands;

#[async_trait]
impl SlashCommand for SkillCommands {
    fn describe(&self, _: &str, services: &SessionServices) -> Vec<AvailableCommand> {
        let all = services
            .found_skills
            .get()
            .into_iter()
            .flat_map(|it| &it.all);
        let commands = all.filter(|it| it.is_for_user).map(|skill| {
            let hint = one_line(skill.hint.as_deref().unwrap_or("arguments (optional)"));
            slash_command::describe(&skill.name, &one_line(&skill.description), &hint)
        });
        commands.collect()
    }

    async fn run(
        &self,
        name: &str,
        text: &str,
        attachments: &[ContentBlock],
        cx: &Context,
    ) -> Option<Next> {
        let skill = cx
            .services
            .skills()
            .await
            .named(name, |it| it.is_for_user)?;
        Some(match skills::typed(skill, text, cx).await {
            Ok(text) => Next::PromptLead([&[text.into()], attachments].concat()),
            Err(_) if cx.scope.stop().is_cancelled() => Next::End(Outcome::Cancelled),
            Err(problem) => Next::End(Outcome::Failed(problem)),
        })
    }
}
