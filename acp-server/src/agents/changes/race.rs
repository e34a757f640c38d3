//! Lets at most one change of a team with `mode: race` land.

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::agents::Context;
use crate::changes::{Record, Result, Verdict, now};

#[derive(Debug)]
pub(in crate::agents) struct Race {
    pub(in crate::agents) id: String,
    /// Held by the member that is landing. It says whether the user has rejected a change.
    pub(super) is_called_off: Mutex<bool>,
    pub(super) won: CancellationToken,
}

impl Race {
    pub(super) fn new(id: Option<String>) -> Self {
        Self {
            id: id.unwrap_or_else(|| format!("{:x}-{:x}", now(), fastrand::u32(..))),
            is_called_off: Mutex::default(),
            won: CancellationToken::new(),
        }
    }

    /// Stops the agent when a change lands, unless the result is dropped first.
    pub(super) fn stop_when_won(&self, cx: &Context) -> AbortOnDropHandle<()> {
        let (won, stop) = (self.won.clone(), cx.scope.stop().clone());
        AbortOnDropHandle::new(tokio::spawn(async move {
            won.cancelled().await;
            stop.cancel();
        }))
    }

    /// The agent whose change has landed, also in an earlier turn or by the user's hand.
    pub(super) async fn winner(&self, cx: &Context) -> Result<Option<acp_schema::SessionId>> {
        let mut changes = super::of_session(cx).await?.all.into_iter();
        let winner = changes.find(|it| {
            let race = it.record.isolated.as_ref().and_then(|it| it.race.as_ref());
            race == Some(&self.id) && it.record.has_landed()
        });
        Ok(winner.map(|it| it.session))
    }
}

/// Why a change that has not failed its check cannot win.
pub(super) fn why_cannot_win(record: &Record) -> Option<&'static str> {
    match &record.check {
        Some(check) if check.verdict == Verdict::Passed => (!record.protected.is_empty())
            .then_some("A change to a protected file cannot win a race."),
        _ => Some("Without a check, a race has no winner."),
    }
}
