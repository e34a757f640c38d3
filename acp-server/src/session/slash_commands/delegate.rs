//! `/AGENT task` and `/TEAM task`, which start a subagent without asking the lead.

use acp_schema::{AvailableCommand, ContentBlock};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome, one_line};

use super::{Next, SlashCommand};
use crate::agents::pool::Delegate;
use crate::agents::{Context, SessionServices, delegation, slash_command};
use crate::tools::task::{DelegationCall, TaskArguments, TaskResult};

/// The stored topic of the tasks and results that the lead has not seen yet.
const UNSEEN_RESULTS: &str = "news";

pub(super) struct DelegateCommands;

#[async_trait]
impl SlashCommand for DelegateCommands {
    fn describe(&self, lead: &str, services: &SessionServices) -> Vec<AvailableCommand> {
        let commands = services.pool.delegates_of(lead).map(|delegate| {
            let about = delegate.description().map(|about| one_line(&about));
            let about = about.unwrap_or_else(|| format!("Give {} a task", delegate.name()));
            slash_command::describe(&command_name(delegate), &about, "the task")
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
        let mut delegates = cx.services.pool.delegates_of(&cx.agent);
        let agent = delegates
            .find(|it| command_name(it).eq_ignore_ascii_case(name))?
            .name();
        if text.is_empty() && attachments.is_empty() {
            return Some(Next::End(Outcome::Failed(format!(
                "write the task after `/{name}`"
            ))));
        }
        let arguments = TaskArguments {
            agent: agent.to_owned(),
            prompt: if text.is_empty() { "See:" } else { text }.to_owned(),
            ..TaskArguments::default()
        };
        let options = delegation::DelegationOptions {
            attachments: attachments.to_vec(),
            ..Default::default()
        };
        let outcome = match delegation::call(DelegationCall::Task(arguments), options, cx).await {
            Ok(result) => report(agent, text, &result, cx).await,
            Err(refusal) => Outcome::Failed(refusal),
        };
        Some(Next::End(outcome))
    }
}

/// Shows the result of a task that the user gave `agent`, and keeps it for the lead's next prompt.
pub(super) async fn report(agent: &str, task: &str, result: &TaskResult, cx: &Context) -> Outcome {
    let note = format!(
        "[Earlier, the user gave `{agent}` this task directly: {task}\n\nIts result:\n{}]",
        result.for_model().text
    );
    cx.scope.remember(UNSEEN_RESULTS, &Some(note));
    if result.is_error() {
        return Outcome::Failed(result.for_user());
    }
    cx.scope.emit(AgentEvent::Text(result.for_user())).await;
    Outcome::Completed
}

/// Puts before the lead's prompt what has become of subagents since the lead's last turn.
pub(crate) async fn with_unseen_results(
    prompt: Vec<ContentBlock>,
    cx: &Context,
) -> Vec<ContentBlock> {
    // One of the lead's own commands has to stay at the start.
    if slash_command::split(&prompt).is_some() {
        return prompt;
    }
    let reminder = delegation::pause::reminder(cx).await;
    let notes: Vec<Option<String>> = cx.scope.recall(UNSEEN_RESULTS).await.unwrap_or_default();
    let unseen: Vec<_> = notes.into_iter().flatten().map(Into::into).collect();
    if !unseen.is_empty() {
        cx.scope.remember_only(UNSEEN_RESULTS, &None::<String>);
    }
    let news = cx.services.changes.data.take_news(cx.scope.id());
    let news = news.map(|news| format!("[The user has changed the files:\n\n{news}]").into());
    [
        unseen,
        Vec::from_iter(reminder),
        Vec::from_iter(news),
        prompt,
    ]
    .concat()
}

fn command_name(delegate: &Delegate) -> String {
    let is_gap = |c: char| c.is_whitespace() || c == '/';
    delegate.name().replace(is_gap, "-")
}
