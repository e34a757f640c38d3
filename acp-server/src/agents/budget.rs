//! Bounds what one turn's whole tree spends.

use acp_schema::PermissionOptionKind::{AllowOnce, RejectOnce};
use acp_schema::{PermissionOption, ToolCall, ToolCallId, ToolCallUpdateFields};
use event_converter::{AgentEvent, Outcome, SERVER_CALL_PREFIX, Usage};
use tokio::sync::Mutex;

use super::Context;
use super::row::row_end;
use crate::config::WorkLimits;
use crate::text::display::code_span;

#[derive(Default)]
pub(crate) struct Budget {
    limits: WorkLimits,
    /// A turn, and what it had used when the user last let it go on. Held during a question.
    renewed: Mutex<(u64, Usage)>,
}

impl Budget {
    pub(crate) fn new(limits: WorkLimits) -> Self {
        Self {
            limits,
            renewed: Mutex::default(),
        }
    }

    /// The setting whose amount has been used between `start` and `now`.
    fn reached(&self, start: &Usage, now: &Usage) -> Option<String> {
        let cost = |usage: &Usage| usage.cost.as_ref().map_or(0.0, |it| it.amount);
        let tokens = now.total_tokens().saturating_sub(start.total_tokens());
        let by_cost = (self.limits.max_turn_cost).filter(|most| cost(now) - cost(start) >= *most);
        let by_tokens = (self.limits.max_turn_tokens).filter(|most| tokens >= *most);
        (by_cost.map(|most| format!("`max_turn_cost` is {most} USD")))
            .or(by_tokens.map(|most| format!("`max_turn_tokens` is {most}")))
    }
}

impl Context {
    /// Call this before each model call. At the bound, the user is asked whether to go on.
    /// `false` means that the agent has been stopped.
    pub(super) async fn may_spend(&self) -> bool {
        let (budget, scope) = (&self.services.budget, &self.scope);
        if budget
            .reached(&Usage::default(), &scope.turn_usage())
            .is_none()
        {
            return true;
        }
        let _waiting = scope.waiting();
        let Some(mut renewed) = scope
            .stop()
            .run_until_cancelled(budget.renewed.lock())
            .await
        else {
            return false;
        };
        if renewed.0 != self.turn_began {
            *renewed = (self.turn_began, Usage::default());
        }
        let used = scope.turn_usage();
        let Some(setting) = budget.reached(&renewed.1, &used) else {
            return true;
        };
        let why = format!(
            "This turn has used {}, and {setting}.",
            used.summary().unwrap_or_default()
        );
        if !scope.stop().is_cancelled() && self.ask_to_go_on(&why).await {
            renewed.1 = scope.turn_usage();
            return true;
        }
        if !scope.stop().is_cancelled() {
            // Otherwise the question has said it.
            if self.services.permissions.config.is_unattended {
                scope.emit(AgentEvent::Notice(why)).await;
            }
            scope.stop_turn(Outcome::OverBudget);
        }
        false
    }

    /// Tells the user if the budget cannot count the calls of `model`.
    pub(super) async fn note_uncounted(&self, model: &str, has_tokens: bool) {
        let (limits, model) = (self.services.budget.limits, code_span(model));
        self.services.permissions.warn_once(match (limits.max_turn_cost, limits.max_turn_tokens) {
            (Some(_), None) if has_tokens => format!(
                "`max_turn_cost` does not count {model}, whose price is unknown. Give it a `price`, or set `max_turn_tokens`."
            ),
            (Some(_), _) | (_, Some(_)) if !has_tokens => format!(
                "The turn's budget does not count {model}, whose server reports no usage. Only `max_steps` bounds it."
            ),
            _ => return,
        });
        self.show_warnings().await;
    }

    async fn ask_to_go_on(&self, why: &str) -> bool {
        if self.services.permissions.config.is_unattended {
            return false;
        }
        let id = ToolCallId::new(format!("{SERVER_CALL_PREFIX}budget"));
        let row = ToolCall::new(id.clone(), "Go on for as much again as the turn's budget")
            .content(vec![why.into()]);
        self.scope.emit(row.into()).await;
        let options = vec![
            PermissionOption::new("allow", "Go on for as much again", AllowOnce),
            PermissionOption::new("reject", "Pause", RejectOnce),
        ];
        let choice = self.ask(&id, options, std::future::pending::<()>()).await;
        let goes_on = choice == Ok(Some("allow".into()));
        self.scope
            .emit(row_end(id, ToolCallUpdateFields::new(), !goes_on))
            .await;
        goes_on
    }
}
