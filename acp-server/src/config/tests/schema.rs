//! Checks the JSON Schema against the reader's keys and choices.
//!
//! The schema describes the usual spellings; the reader accepts more.

use event_converter::DisplayMode;
use serde_json::{Value, json};
use strum::VariantArray;

use crate::config::section::Ignored;
use crate::config::*;

const PROVIDER: &str = "/properties/providers/additionalProperties";
const MCP_SERVER: &str = "/definitions/mcp_server/anyOf/1";
const HOST: &str = "/properties/hosts/additionalProperties/anyOf";
const TOOL: &str = "/definitions/tools/anyOf/1/items";

fn at(pointer: &str) -> Value {
    let schema: Value =
        serde_json::from_str(include_str!("../../../docs/agents.schema.json")).unwrap();
    schema.pointer(pointer).expect(pointer).clone()
}

#[test]
fn the_schema_describes_each_key_and_refuses_what_the_reader_refuses() {
    for (pointer, keys) in [
        ("", top_level::KEYS),
        ("/properties/pool_server", top_level::SERVER_KEYS),
        ("/properties/limits", limits::KEYS),
        ("/properties/projects/additionalProperties", projects::KEYS),
        (&format!("{HOST}/0"), hosts::SSH_KEYS),
        (&format!("{HOST}/1"), hosts::KUBERNETES_KEYS),
        (&format!("{HOST}/2"), hosts::EXEC_KEYS),
        ("/properties/permissions", permissions::KEYS),
        ("/properties/sandbox", permissions::SANDBOX_KEYS),
        (
            "/properties/skills",
            crate::config::markdown::folders::SKILLS_KEYS,
        ),
        ("/definitions/price", price::KEYS),
        (PROVIDER, providers::KEYS),
        ("/definitions/agent", model_agent::KEYS),
        ("/definitions/acp_agent", external::KEYS),
        ("/definitions/model/anyOf/2", model::LONG_FORM),
        ("/definitions/prompt/anyOf/1", model_agent::PROMPT_KEYS),
        (&format!("{TOOL}/anyOf/1"), toolsets::KEYS),
        ("/definitions/team", teams::KEYS),
        (MCP_SERVER, mcp::KEYS),
    ] {
        let object = at(pointer);
        let properties = object["properties"].as_object().unwrap();
        assert_eq!(Vec::from_iter(properties.keys()), keys.known, "{pointer}");
        assert!(
            properties
                .values()
                .all(|key| key["description"].is_string())
        );

        let others = json!([object["patternProperties"], object["additionalProperties"]]);
        let expected = match keys.ignored {
            Ignored::AllButTypos => json!([null, null]),
            Ignored::Only(lists) => {
                let theirs: String = lists
                    .concat()
                    .iter()
                    .map(|key| format!("|{key}$"))
                    .collect();
                json!([{format!("^(x-|[._$]{theirs})"): {}}, false])
            }
        };
        assert_eq!(others, expected, "{pointer}");
    }
}

#[test]
fn the_schema_offers_each_choice() {
    fn all<T: VariantArray + AsRef<str>>() -> Vec<&'static str> {
        T::VARIANTS.iter().map(T::as_ref).collect()
    }
    let modes = DisplayMode::ALL.iter().map(|mode| mode.name()).collect();
    for (object, key, choices) in [
        ("/properties/pool_server", "subagent_display_mode", modes),
        (PROVIDER, "api", all::<Api>()),
        (
            "/definitions/agent",
            "reasoning_effort",
            all::<ReasoningEffort>(),
        ),
        (
            "/definitions/model/anyOf/2",
            "reasoning_effort",
            all::<ReasoningEffort>(),
        ),
        (
            "/definitions/acp_agent",
            "permission",
            all::<AcpPermission>(),
        ),
        ("/definitions/team", "mode", all::<TeamMode>()),
        (MCP_SERVER, "type", all::<mcp::TransportType>()),
        (MCP_SERVER, "transport", all::<mcp::TransportType>()),
    ] {
        assert_eq!(at(object)["properties"][key]["enum"], json!(choices));
    }

    let toolsets = toolsets::TOOLSETS.iter().map(|(name, _)| *name);
    let ours = Vec::from_iter(toolsets.chain(ToolName::all().map(ToolName::name)));
    let theirs = format!("[.:]|^({})$", agentpool::TOOLS.join("|"));
    let name = json!([{"enum": ours}, {"type": "string", "pattern": theirs}]);
    assert_eq!(at(&format!("{TOOL}/anyOf/0/anyOf")), name);
    assert_eq!(at(&format!("{TOOL}/anyOf/1/properties/type/anyOf")), name);
}
