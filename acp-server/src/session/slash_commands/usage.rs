//! `/usage`.

use std::cmp::Reverse;
use std::fmt::Write;

use acp_schema::{AvailableCommand, ContentBlock};
use async_trait::async_trait;
use event_converter::{AgentEvent, Outcome, Usage};
use session_manager::StoreError;

use super::{Next, SlashCommand};
use crate::agents::{Context, SessionServices, usage};
use crate::text::display::literal;

const NAME: &str = "usage";
const MAX_AGENTS: usize = 30;

pub(super) struct UsageCommand;

#[async_trait]
impl SlashCommand for UsageCommand {
    fn describe(&self, _: &str, _: &SessionServices) -> Vec<AvailableCommand> {
        vec![AvailableCommand::new(
            NAME,
            "Show each agent's tokens, cache hits and cost",
        )]
    }

    async fn run(&self, name: &str, _: &str, _: &[ContentBlock], cx: &Context) -> Option<Next> {
        name.eq_ignore_ascii_case(NAME).then_some(())?;
        Some(Next::End(match table(cx).await {
            Ok(table) => {
                cx.emit(AgentEvent::Text(table)).await;
                Outcome::Completed
            }
            Err(error) => Outcome::Failed(error.to_string()),
        }))
    }
}

async fn table(cx: &Context) -> Result<String, StoreError> {
    let family = cx.scope.family().await?;
    let mut used = match family.first() {
        Some(root) => usage::of_each_agent(&cx.services.store, root).await?,
        None => Default::default(),
    };
    let rows = family.iter().filter_map(|it| {
        let name = literal(it.label.as_deref().unwrap_or(&it.setup.agent));
        Some((
            name,
            used.remove(&it.id).filter(|it| it.summary().is_some())?,
        ))
    });
    let mut rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return Ok("No agent has reported any usage in this session.".to_owned());
    }
    let sum = |rows: &[(String, Usage)]| {
        let mut sum = Usage::default();
        rows.iter().for_each(|(_, usage)| sum.add(usage));
        sum
    };
    let total = (rows.len() > 1).then(|| ("**Total**".to_owned(), sum(&rows)));
    if rows.len() > MAX_AGENTS {
        rows.sort_by_key(|(_, usage)| Reverse(usage.total_tokens()));
        let rest = rows.split_off(MAX_AGENTS - 1);
        rows.push((format!("{} others", rest.len()), sum(&rest)));
    }

    let mut table =
        "| Agent | Input | From cache | Output | Cost |\n|---|--:|--:|--:|--:|".to_owned();
    for (name, usage) in rows.into_iter().chain(total) {
        let (input, output) = (usage.input_tokens, usage.output_tokens);
        let cached = 100.0 * usage.cached_tokens as f64 / input.max(1) as f64;
        let cost = usage.price().unwrap_or_else(|| "unknown".to_owned());
        let [name, cost] = [name, cost].map(|it| it.replace('|', "\\|"));
        let _ = write!(
            table,
            "\n| {name} | {input} | {cached:.0}% | {output} | {cost} |"
        );
    }
    Ok(table)
}
