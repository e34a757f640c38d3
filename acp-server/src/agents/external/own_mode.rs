//! Puts an external agent in the configured mode, or else in one whose approvals reach the user.

use serde_json::{Value, json};

use super::conversation::Conversation;
use crate::acp_client::error::AgentError;
use crate::acp_client::vendors::asking_modes;

/// Call this when the session has opened. If the mode cannot be set, the agent must not work.
pub(super) async fn set(
    conversation: &mut Conversation,
    edits_must_ask: bool,
) -> Result<(), AgentError> {
    let Conversation {
        program,
        id,
        opening,
        ..
    } = conversation;
    let option = mode_option(opening).map(|it| it.clone());
    let (current, offered) = match &option {
        Some(option) => (&option["currentValue"], ids(&option["options"], "value")),
        None => (
            &opening["modes"]["currentModeId"],
            ids(&opening["modes"]["availableModes"], "id"),
        ),
    };
    let current = current.as_str().unwrap_or_default();
    let default = || asking_modes(current, edits_must_ask).find(|it| offered.contains(it));
    let Some(mode) = program
        .launch
        .agent
        .mode
        .as_deref()
        .or_else(default)
        .filter(|it| *it != current)
    else {
        return Ok(());
    };
    if !offered.contains(&mode) {
        let name = &program.launch.name;
        return Err(AgentError::new(match &*offered.join(", ") {
            "" => format!("`{name}` has no modes; remove its `mode`."),
            modes => format!("`{name}` has no mode `{mode}`; set its `mode` to one of: {modes}."),
        }));
    }
    let (method, params) = match &option {
        Some(option) => (
            "session/set_config_option",
            json!({"sessionId": id, "configId": option["id"], "value": mode}),
        ),
        None => ("session/set_mode", json!({"sessionId": id, "modeId": mode})),
    };
    program.request(method, params).await?;
    // A lead's pickers start from this response.
    if let Some(current) = opening.pointer_mut("/modes/currentModeId") {
        *current = mode.into();
    }
    if let Some(option) = mode_option(opening) {
        option["currentValue"] = mode.into();
    }
    Ok(())
}

fn mode_option(opening: &mut Value) -> Option<&mut Value> {
    let mut options = opening.get_mut("configOptions")?.as_array_mut()?.iter_mut();
    options.find(|it| it["category"] == "mode" || it["id"] == "mode")
}

/// The `key` of each entry of a list, whose entries may be groups of further ones.
fn ids<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    let entries = list.as_array().into_iter().flatten();
    let ids = entries.flat_map(|it| it[key].as_str().into_iter().chain(ids(&it["options"], key)));
    ids.collect()
}
