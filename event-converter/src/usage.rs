//! Tokens and money: what one step used, and running totals.

use acp_schema::{Cost, Meta, SessionUpdate, UsageUpdate};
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
    /// Those of `input_tokens` that were read from a cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cached_tokens: u64,
    /// Those of `input_tokens` that were written to a cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_tokens: u64,
    /// Whether some of the work has a price that is not in `cost`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_incomplete: bool,
    /// Whether another event has the cost of these tokens. Otherwise, tokens without a cost
    /// make a total incomplete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_priced_apart: bool,
    /// The price, where it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
    /// How many tokens the agent's context now holds, and how many it can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<(u64, u64)>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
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

    fn lacks_a_price(&self) -> bool {
        self.is_incomplete
            || self.total_tokens() > 0 && self.cost.is_none() && !self.is_priced_apart
    }

    /// Adds the tokens and the cost of `more`. A cost in a second currency is left out,
    /// and makes the total incomplete.
    pub fn add(&mut self, more: &Self) {
        self.input_tokens = self.input_tokens.saturating_add(more.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(more.output_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(more.cached_tokens);
        self.cache_write_tokens = (self.cache_write_tokens).saturating_add(more.cache_write_tokens);
        self.is_incomplete |= more.lacks_a_price();
        let Some(more) = &more.cost else { return };
        let start = || Cost::new(0.0, more.currency.clone());
        let cost = self.cost.get_or_insert_with(start);
        if cost.currency == more.currency && (cost.amount + more.amount).is_finite() {
            cost.amount += more.amount;
        } else {
            self.is_incomplete = true;
        }
    }

    /// Such as `12.3k tokens, 0.04 USD` or `…, at least 0.04 USD`; `None` if nothing was reported.
    pub fn summary(&self) -> Option<String> {
        let tokens = match self.total_tokens() {
            0 => None,
            count @ ..1000 => Some(format!("{count} tokens")),
            count @ ..999_950 => Some(format!("{:.1}k tokens", count as f64 / 1e3)),
            count => Some(format!("{:.1}M tokens", count as f64 / 1e6)),
        };
        let cost = self
            .price()
            .filter(|_| self.cost.iter().any(|it| it.amount > 0.0));
        let parts: Vec<_> = tokens.into_iter().chain(cost).collect();
        (!parts.is_empty()).then(|| parts.join(", "))
    }

    /// Such as `0.04 USD` or `at least 0.04 USD`; `None` if no cost is known.
    pub fn price(&self) -> Option<String> {
        let cost = self.cost.as_ref()?;
        let digits = if cost.amount < 0.01 { 4 } else { 2 };
        let part = if self.is_incomplete { "at least " } else { "" };
        Some(one_line(&format!(
            "{part}{:.digits$} {}",
            cost.amount, cost.currency
        )))
    }

    /// The tokens in the protocol's form; `None` if none were reported.
    pub fn tokens(&self) -> Option<acp_schema::Usage> {
        let total = self.total_tokens();
        let tokens = acp_schema::Usage::new(total, self.input_tokens, self.output_tokens)
            .cached_read_tokens(Some(self.cached_tokens).filter(|it| *it > 0))
            .cached_write_tokens(Some(self.cache_write_tokens).filter(|it| *it > 0));
        (total > 0).then_some(tokens)
    }
}

/// Adds to the totals of an agent and its ancestors, and tells the sessions whose figures changed.
pub(crate) fn account(stage: &mut Stage, speaker: AgentKey, usage: &Usage, has_sessions: bool) {
    let context = &mut stage[speaker].spent.context;
    *context = usage.context.or(*context);
    let mut agent = speaker;
    loop {
        let was_incomplete = stage[agent].spent.is_incomplete;
        stage[agent].spent.add(usage);
        stage[agent].task.spent.add(usage);
        let Usage {
            context,
            cost,
            is_incomplete,
            ..
        } = &stage[agent].spent;
        let is_partial = *is_incomplete && cost.is_some();
        let stand_in = (stage.client_takes_bare_cost && cost.is_some()).then_some((0, 0));
        if let Some((used, size)) = context.or(stand_in)
            && (agent == speaker || usage.cost.is_some() || is_partial && !was_incomplete)
            && (agent == ROOT || has_sessions)
        {
            let meta = is_partial.then(|| Meta::from_iter([("complete".to_owned(), false.into())]));
            let update = UsageUpdate::new(used, size).cost(cost.clone().map(|it| it.meta(meta)));
            stage.send(agent, SessionUpdate::UsageUpdate(update));
        }
        if agent == ROOT {
            return;
        }
        agent = stage[agent].parent;
    }
}
