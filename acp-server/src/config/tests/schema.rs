//! Generates the JSON Schema from the reader's tables of keys and choices.
//!
//! It describes the usual spellings; the reader accepts more.

use event_converter::DisplayMode;
use serde_json::{Value, json};

use crate::config::section::{Ignored, Keys};
use crate::config::{
    ToolName, agentpool, external, limits, mcp, model, model_agent, providers, teams, toolsets,
    top_level,
};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/agents.schema.json");

#[test]
fn the_schema_matches_the_reader() {
    let generated = format!("{:#}\n", schema());
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(FILE, &generated).unwrap();
    }
    let stored = std::fs::read_to_string(FILE).unwrap().replace("\r\n", "\n");
    assert!(
        stored == generated,
        "docs/agents.schema.json is stale; run this test with UPDATE_SCHEMA=1"
    );
}

fn schema() -> Value {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pool of agents for acp-server",
    });
    let definitions = json!({"definitions": {
        "agent": object(&model_agent::KEYS, &[], agent_key),
        "acp_agent": object(&external::KEYS, &["type"], acp_key),
        "model": any_of([text(), list(named("model")), object(&model::LONG_FORM, &[], model_key)]),
        "prompt": any_of([text(), object(&model_agent::PROMPT_KEYS, &["type"], prompt_key)]),
        "tools": any_of([text(), list(any_of([tool_name(), object(&toolsets::KEYS, &["type"], toolset_key)]))]),
        "team": object(&teams::KEYS, &["members"], team_key),
        "mcp_server": any_of([text(), object(&mcp::KEYS, &[], mcp_key)]),
        "mcp_servers": any_of([text(), list(named("mcp_server")), map(named("mcp_server"))]),
        "variables": map(scalar()),
    }});
    for part in [object(&top_level::KEYS, &[], top_key), definitions] {
        (schema.as_object_mut().unwrap()).extend(part.as_object().unwrap().clone());
    }
    schema
}

/// A key's shape and its help.
type Key = (Value, &'static str);

fn top_key(key: &str) -> Key {
    match key {
        "default_agent" => (text(), "The lead: the agent that you talk to."),
        "agents" => (
            map(any_of([named("agent"), named("acp_agent")])),
            "The agents, by name.",
        ),
        "teams" => (map(named("team")), "Groups that are called like one agent."),
        "mcp_servers" => (
            named("mcp_servers"),
            "MCP servers that the model agents share.",
        ),
        "providers" => (
            map(object(&providers::KEYS, &[], provider_key)),
            "Endpoints beyond the built-in ones.",
        ),
        "model_variants" => (map(named("model")), "Names for models with their settings."),
        "limits" => (
            object(&limits::KEYS, &[], limit_key),
            "Bounds on delegation and on model calls.",
        ),
        "pool_server" => (
            object(&top_level::SERVER_KEYS, &[], server_key),
            "How the pool is served.",
        ),
        _ => undescribed(key),
    }
}

fn server_key(key: &str) -> Key {
    match key {
        "type" => (text(), "Always `acp`."),
        "subagent_display_mode" => (
            json!({"enum": DisplayMode::ALL.iter().map(|mode| mode.name()).collect::<Vec<_>>()}),
            "How the editor shows subagents.",
        ),
        _ => undescribed(key),
    }
}

fn agent_key(key: &str) -> Key {
    match key {
        "type" => (
            json!({"const": "native"}),
            "A model, driven by this server.",
        ),
        "system_prompt" => (
            any_of([named("prompt"), list(named("prompt"))]),
            "Text, or a list of paragraphs.",
        ),
        "tools" | "toolsets" => (named("tools"), "Tools and toolsets; all by default."),
        "mcp_servers" => (named("mcp_servers"), "MCP servers for this agent alone."),
        "description" | "display_name" => label_key(key),
        _ => model_key(key),
    }
}

fn label_key(key: &str) -> Key {
    match key {
        "description" => (text(), "Tells other agents what to delegate here."),
        "display_name" => (text(), "Accepted and unused."),
        _ => undescribed(key),
    }
}

fn model_key(key: &str) -> Key {
    match key {
        "type" => (text(), "`string`, `fallback` or a provider."),
        "model" | "identifier" => (
            named("model"),
            "`provider:name`, or a list to try in order.",
        ),
        "models" => (list(named("model")), "Models to try in order."),
        "context_window" => (count(1), "The model's context, in tokens."),
        "max_tokens" => (count(1), "The longest reply, in tokens."),
        "temperature" => (
            json!({"type": "number", "minimum": 0, "maximum": 2}),
            "How much replies vary.",
        ),
        "reasoning_effort" => (choice(model::EFFORTS), "How hard the model should think."),
        _ => undescribed(key),
    }
}

fn prompt_key(key: &str) -> Key {
    match key {
        "type" => (text(), "`static` or `file`."),
        "content" => (text(), "The text of a `static` prompt."),
        "path" => (text(), "A `file` prompt's path, from this file's folder."),
        _ => undescribed(key),
    }
}

fn toolset_key(key: &str) -> Key {
    match key {
        "type" => (tool_name(), "A toolset or a tool."),
        "tools" => (map(flag()), "Switches single tools off."),
        "enabled" => (flag(), "`false` switches it off."),
        _ => undescribed(key),
    }
}

fn acp_key(key: &str) -> Key {
    match key {
        "type" => (
            json!({"const": "acp"}),
            "Another program, which speaks ACP.",
        ),
        "cwd" => (text(), "Its folder; the workspace by default."),
        "permission" => (
            choice(external::PERMISSIONS),
            "Who answers its permission requests.",
        ),
        "auto_approve" => (flag(), "`true` is `permission: allow`."),
        "provider" | "registry_id" => (text(), "AgentPool's name for a known program."),
        "description" | "display_name" => label_key(key),
        _ => process_key(key),
    }
}

fn process_key(key: &str) -> Key {
    match key {
        "command" => (text(), "A name on PATH, or a path from this file's folder."),
        "args" | "extra_args" => (any_of([text(), list(scalar())]), "Its arguments."),
        "env" | "env_vars" => (
            named("variables"),
            "Its variables. Values may hold `${VAR}`.",
        ),
        _ => undescribed(key),
    }
}

fn team_key(key: &str) -> Key {
    match key {
        "members" => (
            json!({"type": "array", "items": text(), "minItems": 1}),
            "Agents and other teams.",
        ),
        "mode" => (choice(teams::MODES), "All at once, or one after another."),
        _ => label_key(key),
    }
}

fn mcp_key(key: &str) -> Key {
    match key {
        "name" => (text(), "Names the server's tools."),
        "type" | "transport" => (choice(mcp::TYPES), "Follows from `command` or `url`."),
        "url" => (text(), "An HTTP server's URL."),
        "headers" => (
            named("variables"),
            "HTTP headers. Values may hold `${VAR}`.",
        ),
        "enabled" | "disabled" => (flag(), "Switches the server on or off."),
        _ => process_key(key),
    }
}

fn provider_key(key: &str) -> Key {
    match key {
        "api" => (choice(providers::APIS), "The endpoint's wire format."),
        "base_url" => (text(), "An http or https URL."),
        "api_key_env" => (text(), "The name of the variable that holds the key."),
        _ => undescribed(key),
    }
}

fn limit_key(key: &str) -> Key {
    let time = json!({"type": ["string", "number"]});
    match key {
        "max_depth" => (count(0), "Levels of subagents."),
        "max_concurrent" => (count(1), "Running subagents of one parent."),
        "max_per_turn" => (count(1), "Tasks in one turn."),
        "max_steps" => (count(1), "Model calls in one task or turn."),
        "max_retries" => (count(0), "Repeats of a failed model call."),
        "idle_timeout" => (time, "A subagent's longest silence, such as `5m`."),
        "tool_timeout" => (time, "The longest tool call."),
        "stall_timeout" => (time, "An endpoint's longest silence."),
        _ => undescribed(key),
    }
}

fn undescribed(key: &str) -> Key {
    panic!("describe the new key `{key}` for the schema")
}

fn object(keys: &Keys, required: &[&str], describe: fn(&str) -> Key) -> Value {
    let mut object = json!({"type": "object", "properties": {}});
    for key in keys.known {
        let (mut shape, help) = describe(key);
        shape["description"] = help.into();
        object["properties"][key] = shape;
    }
    if !required.is_empty() {
        object["required"] = required.into();
    }
    if let Ignored::Only(lists) = keys.ignored {
        let theirs = lists.concat().into_iter().map(|key| format!("|{key}$"));
        let pattern = format!("^(x-|[._$]{})", theirs.collect::<String>());
        object["patternProperties"] = json!({pattern: {}});
        object["additionalProperties"] = false.into();
    }
    object
}

fn tool_name() -> Value {
    let toolsets = toolsets::TOOLSETS.iter().map(|(name, _)| *name);
    let ours: Vec<_> = toolsets.chain(ToolName::ALL.map(ToolName::name)).collect();
    let theirs = format!("[.:]|^({})$", agentpool::TOOLS.join("|"));
    any_of([
        json!({"enum": ours}),
        json!({"type": "string", "pattern": theirs}),
    ])
}

fn choice<T>(choices: &[(&str, T)]) -> Value {
    json!({"enum": choices.iter().map(|(name, _)| name).collect::<Vec<_>>()})
}

fn any_of<const N: usize>(shapes: [Value; N]) -> Value {
    json!({"anyOf": shapes[..]})
}

fn named(definition: &str) -> Value {
    json!({"$ref": format!("#/definitions/{definition}")})
}

fn list(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

fn map(value: Value) -> Value {
    json!({"type": "object", "additionalProperties": value})
}

fn count(minimum: u32) -> Value {
    json!({"type": "integer", "minimum": minimum})
}

fn text() -> Value {
    json!({"type": "string"})
}

fn scalar() -> Value {
    json!({"type": ["string", "number", "boolean"]})
}

fn flag() -> Value {
    json!({"type": "boolean"})
}
