//! The session's pickers, as the commands `/mode`, `/model` and `/agent`.

use acp_schema::{
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOptions,
};

/// Each command, with what it does.
pub(super) const PICKERS: [(&str, &str); 3] = [
    ("mode", "Choose what agents may do without asking"),
    ("model", "Choose the lead's model"),
    ("agent", "Choose the lead"),
];

#[derive(Default)]
pub(super) struct Options(pub(super) Vec<SessionConfigOption>);

pub(super) struct Picker<'a> {
    pub(super) id: &'a str,
    pub(super) current: &'a str,
    /// Each value, with a few words on it.
    pub(super) choices: Vec<(String, String)>,
}

impl Options {
    /// The picker of one of [`PICKERS`], if the session has it.
    pub(super) fn picker(&self, command: &str) -> Option<Picker<'_>> {
        PICKERS.iter().find(|(name, _)| *name == command)?;
        // An external lead has a model picker of its own, under another id.
        let is_model =
            |it: &SessionConfigOption| it.category == Some(SessionConfigOptionCategory::Model);
        let option = (self.0.iter())
            .find(|it| *it.id.0 == *command || command == "model" && is_model(it))?;
        let SessionConfigKind::Select(select) = &option.kind else {
            return None;
        };
        let entries: Vec<_> = match &select.options {
            SessionConfigSelectOptions::Ungrouped(entries) => entries.iter().collect(),
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.iter().flat_map(|it| &it.options).collect()
            }
            _ => Vec::new(),
        };
        let choices = entries.into_iter().map(|entry| {
            let mark = if entry.value == select.current_value {
                "(now) "
            } else {
                ""
            };
            let about = entry.description.as_deref().unwrap_or_default();
            (entry.value.to_string(), format!("{mark}{about}"))
        });
        Some(Picker {
            id: &option.id.0,
            current: &select.current_value.0,
            choices: choices.collect(),
        })
    }

    pub(super) fn current(&self, command: &str) -> Option<&str> {
        Some(self.picker(command)?.current)
    }
}
