//! A lead's own modes, options and slash commands.

use acp_schema::{
    AvailableCommand, SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory,
    SessionConfigOptionValue, SessionConfigSelectOption, SessionId, SessionModeId,
    SessionModeState, SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use serde_json::Value;
use tokio::sync::watch;

use crate::acp_client::process::AgentProcess;
use crate::acp_client::wire::{read, take};

/// Keeps the lead's ids apart from ours.
const PREFIX: &str = "lead.";
/// The id of the option that shows the lead's modes, if the lead has no option for them.
const MODES: &str = "lead-mode";

/// As the lead last reported them.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct LeadControls {
    options: Vec<SessionConfigOption>,
    modes: Option<SessionModeState>,
    pub(crate) commands: Vec<AvailableCommand>,
}

impl LeadControls {
    /// Whether this is the form of an id in [`Self::options`].
    pub(crate) fn is_own_id(id: &str) -> bool {
        id == MODES || id.starts_with(PREFIX)
    }

    /// The options as the editor gets them.
    pub(crate) fn options(&self) -> Vec<SessionConfigOption> {
        let modes = self
            .modes
            .iter()
            .filter(|_| !self.options.iter().any(is_mode));
        let modes = modes.map(|modes| {
            let entries = modes.available_modes.iter().map(|mode| {
                SessionConfigSelectOption::new(mode.id.0.clone(), &mode.name)
                    .description(mode.description.clone())
            });
            let current = modes.current_mode_id.0.clone();
            SessionConfigOption::select(MODES, "Mode", current, entries.collect::<Vec<_>>())
        });
        let own = self.options.iter().cloned().map(|mut option| {
            option.id = format!("{PREFIX}{}", option.id).into();
            // Editors expect one option of this category, and that is ours.
            option
                .category
                .take_if(|it| *it == SessionConfigOptionCategory::Mode);
            option
        });
        modes.chain(own).collect()
    }

    /// Reads the response that opened a session.
    pub(super) fn open(&mut self, mut opening: Value) {
        self.options = list(take(&mut opening, "configOptions"));
        self.modes = read(take(&mut opening, "modes"));
    }

    /// Whether an update is for [`Self::apply`].
    pub(super) fn is_changed_by(update: &Value) -> bool {
        let kind = update["sessionUpdate"].as_str();
        matches!(
            kind,
            Some("available_commands_update" | "config_option_update" | "current_mode_update")
        )
    }

    /// Applies an update, or the response to `session/set_config_option`.
    pub(super) fn apply(&mut self, mut update: Value) {
        if let commands @ Value::Array(_) = take(&mut update, "availableCommands") {
            self.commands = list(commands);
        }
        if let options @ Value::Array(_) = take(&mut update, "configOptions") {
            self.options = list(options);
        }
        if let Value::String(mode) = take(&mut update, "currentModeId") {
            self.enter_mode(mode.into());
        }
    }

    fn enter_mode(&mut self, mode: SessionModeId) {
        for option in self.options.iter_mut().filter(|option| is_mode(option)) {
            if let SessionConfigKind::Select(select) = &mut option.kind {
                select.current_value = mode.0.clone().into();
            }
        }
        if let Some(modes) = &mut self.modes {
            modes.current_mode_id = mode;
        }
    }

    fn value_of(&self, id: &str) -> Option<SessionConfigOptionValue> {
        match self.options().into_iter().find(|it| *it.id.0 == *id)?.kind {
            SessionConfigKind::Select(it) => Some(SessionConfigOptionValue::ValueId {
                value: it.current_value,
            }),
            SessionConfigKind::Boolean(it) => Some(SessionConfigOptionValue::Boolean {
                value: it.current_value,
            }),
            _ => None,
        }
    }
}

/// Asks the lead to change an option, which `id` names as the editor knows it.
pub(super) async fn set(
    controls: &watch::Sender<LeadControls>,
    lead: &AgentProcess,
    session: &SessionId,
    id: &str,
    value: SessionConfigOptionValue,
) -> Result<(), String> {
    if controls.borrow().value_of(id).is_none() {
        return Err(format!("`{}` has no option `{id}`", lead.launch.name));
    }
    match (id.strip_prefix(PREFIX), value) {
        (Some(id), value) => {
            let request = SetSessionConfigOptionRequest::new(session.clone(), id.to_owned(), value);
            let answer = lead.request("session/set_config_option", request).await;
            let answer = answer.map_err(|failure| failure.to_string())?;
            controls.send_modify(|it| it.apply(answer));
        }
        (None, SessionConfigOptionValue::ValueId { value }) => {
            let request = SetSessionModeRequest::new(session.clone(), value.0.clone());
            let answer = lead.request("session/set_mode", request).await;
            answer.map_err(|failure| failure.to_string())?;
            controls.send_modify(|it| it.enter_mode(value.0.into()));
        }
        (None, _) => return Err(format!("`{id}` takes the id of a mode")),
    }
    Ok(())
}

/// Gives a restarted lead its previous options, so that a restrictive mode stays on.
/// Returns a notice for each option that the lead rejects.
pub(super) async fn restore(
    controls: &watch::Sender<LeadControls>,
    before: &LeadControls,
    lead: &AgentProcess,
    session: &SessionId,
) -> Vec<String> {
    let mut lost = Vec::new();
    for id in before.options().into_iter().map(|option| option.id.0) {
        let now = controls.borrow().value_of(&id);
        if let Some(value) = before.value_of(&id).filter(|it| Some(it) != now.as_ref())
            && let Err(error) = set(controls, lead, session, &id, value).await
        {
            lost.push(format!(
                "The lead has restarted, and lost its option `{id}`: {error}"
            ));
        }
    }
    lost
}

fn is_mode(option: &SessionConfigOption) -> bool {
    option.category == Some(SessionConfigOptionCategory::Mode) || *option.id.0 == *"mode"
}

/// The items that can be read.
fn list<T: serde::de::DeserializeOwned>(items: Value) -> Vec<T> {
    match items {
        Value::Array(items) => items.into_iter().filter_map(read).collect(),
        _ => Vec::new(),
    }
}
