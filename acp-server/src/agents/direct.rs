//! Slash commands that send a prompt straight to a subagent, past the lead.

use acp_schema::{AvailableCommand, AvailableCommandInput, ContentBlock, UnstructuredCommandInput};
use event_converter::{AgentEvent, Outcome, one_line};

use super::pool::Delegate;
use super::{Context, Pool, delegation};
use crate::config::AgentConfig;
use crate::tools::task::{self, DelegationCall, TaskArguments};

/// What the lead has not been told of such prompts and their results.
const TOPIC: &str = "news";

/// One command for each agent and team that `lead` can delegate to, and a model's own.
pub(crate) fn commands(pool: &Pool, lead: &AgentConfig) -> Vec<AvailableCommand> {
    let commands = pool.delegates_of(&lead.name).map(|delegate| {
        let about = delegate.description().map(|about| one_line(&about));
        let about = about.unwrap_or_else(|| format!("Give {} a task", delegate.name()));
        let input = UnstructuredCommandInput::new("the task");
        AvailableCommand::new(command_name(delegate), about)
            .input(AvailableCommandInput::Unstructured(input))
    });
    let mut commands: Vec<_> = commands.collect();
    let own = lead
        .as_model_agent()
        .map(|_| super::model_agent::compact_command());
    commands.extend(own.filter(|own| commands.iter().all(|it| it.name != own.name)));
    commands
}

/// Carries out the prompt if it is one of the [`commands`].
pub(crate) async fn try_command(prompt: &[ContentBlock], cx: &Context) -> Option<Outcome> {
    let (name, text) = split_command(prompt)?;
    let mut delegates = cx.services.pool.delegates_of(&cx.agent);
    let delegate = delegates.find(|it| command_name(it).eq_ignore_ascii_case(name))?;
    let attachments = prompt[1..].to_vec();
    if text.is_empty() && attachments.is_empty() {
        return Some(Outcome::Failed(format!("write the task after `/{name}`")));
    }

    let arguments = TaskArguments {
        agent: delegate.name().to_owned(),
        prompt: if text.is_empty() { "See:" } else { text }.to_owned(),
        ..TaskArguments::default()
    };
    let options = delegation::Options {
        attachments,
        ..Default::default()
    };
    let verdict = match delegation::call(DelegationCall::Task(arguments), options, cx).await {
        Ok(verdict) => verdict,
        Err(refusal) => return Some(Outcome::Failed(refusal)),
    };
    let news = format!(
        "[Earlier, the user gave `{}` this task directly: {text}\n\nIts result:\n{}]",
        delegate.name(),
        verdict.text
    );
    cx.scope.remember(TOPIC, &Some(news));
    let answer = task::without_ids(&verdict.text);
    if verdict.is_error {
        return Some(Outcome::Failed(answer));
    }
    cx.scope.emit(AgentEvent::Text(answer)).await;
    Some(Outcome::Completed)
}

/// Puts before the lead's prompt what went past it since its last.
pub(crate) async fn with_news(prompt: Vec<ContentBlock>, cx: &Context) -> Vec<ContentBlock> {
    // One of the lead's own commands has to stay at the start.
    if split_command(&prompt).is_some() {
        return prompt;
    }
    let notes: Vec<Option<String>> = cx.scope.recall(TOPIC).await.unwrap_or_default();
    let news: Vec<_> = notes.into_iter().flatten().map(Into::into).collect();
    if !news.is_empty() {
        cx.scope.remember_only(TOPIC, &None::<String>);
    }
    [news, prompt].concat()
}

/// The name and the rest of the first block, if the prompt starts as `/name rest`.
pub(crate) fn split_command(prompt: &[ContentBlock]) -> Option<(&str, &str)> {
    let ContentBlock::Text(first) = prompt.first()? else {
        return None;
    };
    let line = first.text.trim().strip_prefix('/')?;
    let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    // `/usr/bin is missing` is no command.
    (!name.contains('/')).then_some((name, rest.trim_start()))
}

fn command_name(delegate: &Delegate) -> String {
    let is_gap = |c: char| c.is_whitespace() || c == '/';
    delegate.name().replace(is_gap, "-")
}
