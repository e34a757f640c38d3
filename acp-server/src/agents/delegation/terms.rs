//! The isolation and the check that a call has asked for.

use acp_schema::SessionId;
use serde::{Deserialize, Serialize};
use session_manager::{Scope, StoreError};

use crate::agents::changes::Race;
use crate::tools::task::TaskArguments;

/// The parent stores these, because a child that is stopped in the queue stores nothing.
const TOPIC: &str = "terms";

/// A child's later tasks keep its terms. No field is renamed or removed.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Terms {
    pub(super) is_isolated: bool,
    pub(super) check: Option<String>,
    pub(super) race: Option<String>,
}

impl Terms {
    pub(super) fn of_call(arguments: &TaskArguments) -> Self {
        Self {
            is_isolated: arguments.is_isolated(),
            check: Some(arguments.check.trim().to_owned()).filter(|it| !it.is_empty()),
            race: None,
        }
    }

    pub(super) fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn in_race(&self, race: Option<&Race>) -> Self {
        Self {
            is_isolated: self.is_isolated || race.is_some(),
            check: self.check.clone(),
            race: race.map(|it| it.id.clone()),
        }
    }

    pub(super) fn note(&self, child: &SessionId, parent: &Scope) {
        if !self.is_plain() {
            parent.remember(TOPIC, &(child, self));
        }
    }

    /// All that the child's calls have asked for so far. Of two checks, the later one counts.
    pub(super) async fn so_far(child: &SessionId, parent: &Scope) -> Result<Self, StoreError> {
        let notes: Vec<(SessionId, Self)> = parent.recall(TOPIC).await?;
        let own = notes.into_iter().filter(|(id, _)| id == child);
        Ok(own.fold(Self::default(), |earlier, (_, later)| later.after(earlier)))
    }

    pub(super) fn after(self, earlier: Self) -> Self {
        Self {
            is_isolated: self.is_isolated || earlier.is_isolated,
            check: self.check.or(earlier.check),
            race: self.race.or(earlier.race),
        }
    }
}
