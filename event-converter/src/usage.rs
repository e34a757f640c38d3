//! Tokens and money: what one step used, and running totals.

use acp_schema::{Cost, SessionUpdate, UsageUpdate};
use serde::{Deserialize, Serialize};

use crate::markdown::one_line;
use crate::stage::{AgentKey, ROOT, Stage};

/// What some work used. In an event, it is what is new since the agent's last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens read, cached or not.
    #[serde(default)]
    pub input_tokens: u64,
    /// Tokens written, reasoning included.
    #[serde(default)]
    pub output_tokens: u64,
    /// The price, where it is reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// How many tokens the agent's context now holds, and how many it can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<(u64, u64)>,
}

impl Usage {
    /// Tokens alone.
    pub fn new(input_tokens: u64, output_tokens: u64) -> Self {
        Self {
            input_tokens,
            output_tokens,
            ..Self::default()
        }
    }

    /// Tokens read and written.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Adds the tokens and the cost of `more`. A cost in a second currency is left out.
    pub fn add(&mut self, more: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        let Some(more) = &more.cost else { return };
        let start = || Cost::new(0.0, more.currency.clone());
        let cost = self.cost.get_or_insert_with(start);
        if cost.currency == more.currency && (cost.amount + more.amount).is_finite() {
            cost.amount += more.amount;
        }
    }

    /// Such as `12.3k tokens, 0.04 USD`; `None` if nothing was reported.
    pub fn summary(&self) -> Option<String> {
        let tokens = match self.total_tokens() {
            0 => None,
            count @ ..1000 => Some(format!("{count} tokens")),
            count @ ..999_950 => Some(format!("{:.1}k tokens", count as f64 / 1e3)),
            count => Some(format!("{:.1}M tokens", count as f64 / 1e6)),
        };
        let cost = self
            .cost
            .iter()
            .filter(|cost| cost.amount > 0.0)
            .map(|cost| {
                let digits = if cost.amount < 0.01 { 4 } else { 2 };
                one_line(&format!("{:.digits$} {}", cost.amount, cost.currency))
            });
        let parts: Vec<_> = tokens.into_iter().chain(cost).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// The tokens in the protocol's form; `None` if none were reported.
    pub fn tokens(&self) -> Option<acp_schema::Usage> {
        let total = self.total_tokens();
        (total > 0).then(|| acp_schema::Usage::new(total, self.input_tokens, self.output_tokens))
    }
}

/// Adds to the totals of an agent and its ancestors, and tells the sessions whose figures changed.
pub(crate) fn account(stage: &mut Stage, speaker: AgentKey, usage: &Usage, has_sessions: bool) {
    let context = &mut stage[speaker].spent.context;
    *context = usage.context.or(*context);
    let mut agent = speaker;
    loop {
        stage[agent].spent.add(usage);
        stage[agent].task.spent.add(usage);
        let Usage { context, cost, .. } = &stage[agent].spent;
        let stand_in = (stage.client_takes_bare_cost && cost.is_some()).then_some((0, 0));
        if let Some((used, size)) = context.or(stand_in)
            && (agent == speaker || usage.cost.is_some())
            && (agent == ROOT || has_sessions)
        {
            let update = UsageUpdate::new(used, size).cost(cost.clone());
            stage.send(agent, SessionUpdate::UsageUpdate(update));
        }
        if agent == ROOT {
            return;
        }
        agent = stage[agent].parent;
    }
}
