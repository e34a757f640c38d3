//! The isolation, the check, the model and the context that a call has asked for.

use acp_schema::SessionId;
use serde::{Deserialize, Serialize};
use session_manager::{Scope, StoreError};

use crate::agents::Context;
use crate::agents::changes::Race;
use crate::permissions::Action;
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) inherits_context: bool,
}

impl Terms {
    /// The error is for the model.
    pub(super) fn of_call(
        arguments: &TaskArguments,
        delegate: &str,
        cx: &Context,
    ) -> Result<Self, String> {
        let pool = &cx.services.pool;
        let model = Some(arguments.model.trim()).filter(|it| !["", "inherit"].contains(it));
        if model.is_some() && pool.is_external(delegate) {
            return Err(format!(
                "`{delegate}` is another program, which chooses its own model. Leave out `model`."
            ));
        }
        if let Some(program) = [delegate, &cx.agent]
            .into_iter()
            .find(|it| pool.is_external(it))
            && arguments.inherit_context
        {
            return Err(format!(
                "`{program}` is another program, which shares no conversation. Leave out \
                 `inherit_context`, and put what is needed in the prompt."
            ));
        }
        let model = model.map(|name| pool.find_model(name)).transpose()?;
        if let Some((name, _)) = model {
            check_model_rules(name, cx)?;
        }
        Ok(Self {
            is_isolated: arguments.is_isolated(),
            check: Some(arguments.check.trim().to_owned()).filter(|it| !it.is_empty()),
            race: None,
            model: model.map(|(name, _)| name.clone()),
            inherits_context: arguments.inherit_context,
        })
    }

    pub(super) fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn in_race(&self, race: Option<&Race>) -> Self {
        Self {
            is_isolated: self.is_isolated || race.is_some(),
            race: race.map(|it| it.id.clone()),
            ..self.clone()
        }
    }

    pub(super) fn note(&self, child: &SessionId, parent: &Scope) {
        if !self.is_plain() {
            parent.remember(TOPIC, &(child, self));
        }
    }

    /// All that the child's calls have asked for so far. Of two checks or models, the later one counts.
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
            model: self.model.or(earlier.model),
            inherits_context: self.inherits_context || earlier.inherits_context,
        }
    }
}

/// Applies a rule such as `Agent(model:opus)`, which names a model or a word of its name.
fn check_model_rules(name: &str, cx: &Context) -> Result<(), String> {
    let mut spellings = [name].into_iter().chain(name.split([':', '-', '/']));
    let denial = |it| (cx.services.permissions).denial(Action::Delegate(&format!("model:{it}")));
    let why = spellings.find_map(denial);
    why.map_or(Ok(()), |why| Err(format!("`{name}` was not used: {why}.")))
}
