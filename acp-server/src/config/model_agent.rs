//! An agent with `type: native`: a model with a prompt and tools.

use std::collections::BTreeSet;

use super::error::{Diagnostic, Result};
use super::model::{self, ModelResolver};
use super::section::{self, Ignored, Keys};
use super::source::Source;
use super::yaml::{Node, Value};
use super::{
    McpServerConfig, ModelAgentConfig, ModelChoice, ToolName, agentpool, mcp, names, toolsets,
};

pub(super) const KEYS: Keys = Keys {
    of: "an agent",
    known: &[
        "type",
        "model",
        "description",
        "system_prompt",
        "tools",
        "toolsets",
        "mcp_servers",
        "context_window",
        "max_tokens",
        "temperature",
        "reasoning_effort",
        "display_name",
    ],
    ignored: Ignored::Only(&[agentpool::AGENT_KEYS]),
};

pub(super) const PROMPT_KEYS: Keys = Keys {
    of: "a prompt",
    known: &["type", "content", "path"],
    ignored: Ignored::AllButTypos,
};

/// What the rest of the file gives an agent.
#[derive(Clone, Copy)]
pub(super) struct PoolSettings<'a> {
    pub(super) models: &'a ModelResolver,
    /// The lead's model, if it has one.
    pub(super) inherited: Option<&'a ModelChoice>,
    pub(super) mcp_servers: &'a [McpServerConfig],
}

pub(super) fn read(
    node: &Node,
    shared: PoolSettings<'_>,
    source: &mut Source<'_>,
) -> Result<ModelAgentConfig> {
    let section = KEYS.check(node, source)?;
    let mut model = match (section.get("model"), shared.inherited) {
        (Some(model), _) => shared.models.read(model, source)?,
        (None, Some(model)) => model.clone(),
        (None, None) => shared.models.detect(source.env).map_err(Diagnostic::new)?,
    };
    model::apply_settings(&mut model, &section)?;
    let system_prompt = section.read("system_prompt", |prompt| read_prompt(prompt, source))?;
    // AgentPool's older files list toolsets under a key of their own.
    let lists: Vec<_> = (["tools", "toolsets"].iter())
        .filter_map(|key| section.written(key))
        .collect();
    let mut tools = read_tools(&lists, source)?;
    if let Some(sandbox) =
        section::peek(node, "environment").filter(|node| !agentpool::is_local(node))
    {
        source.warn_instead(
            &section::ignored(sandbox, "environment"),
            sandbox.diagnostic(
                "`environment` cannot be honoured, so this agent gets no file or command tools; \
             remove it to use them on this machine",
            ),
        );
        tools.retain(|tool| *tool == ToolName::Task);
    }
    Ok(ModelAgentConfig {
        model,
        system_prompt: system_prompt.filter(|text| !text.is_empty()),
        tools,
        mcp_servers: mcp::read(section.get("mcp_servers"), shared.mcp_servers, source)?,
        uses_shared_mcp: lists.is_empty() || lists.into_iter().any(toolsets::has_toolset),
    })
}

fn read_tools(lists: &[&Node], source: &mut Source<'_>) -> Result<Vec<ToolName>> {
    if lists.is_empty() {
        return Ok(ToolName::ALL.into());
    }
    let mut granted = BTreeSet::new();
    for list in lists {
        granted.extend(toolsets::read(list, source)?);
    }
    Ok(granted.into_iter().collect())
}

/// Joins a prompt's parts as paragraphs.
fn read_prompt(node: &Node, source: &mut Source<'_>) -> Result<String> {
    let mut paragraphs = Vec::new();
    for part in node.items() {
        paragraphs.push(match (&part.value, section::peek(part, "type")) {
            (Value::Map(_), Some(kind)) => read_typed_prompt(part, kind, source)?,
            _ => part.text()?.to_owned(),
        });
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    Ok(paragraphs.join("\n\n"))
}

/// Reads `{type: static, content: …}` or `{type: file, path: …}`.
fn read_typed_prompt(part: &Node, kind: &Node, source: &mut Source<'_>) -> Result<String> {
    let name = kind.text()?;
    if names::contains(agentpool::PROMPT_TYPES, name) {
        source.warn(section::ignored(kind, &format!("type: {name}")));
        return Ok(String::new());
    }
    let key = kind.choice(
        "a type of prompt",
        &[("static", "content"), ("file", "path")],
    )?;
    let value = (PROMPT_KEYS.check(part, source)?.get(key))
        .ok_or_else(|| part.diagnostic(format!("a prompt of `type: {name}` needs a `{key}`")))?;
    if key == "content" {
        return Ok(value.text()?.to_owned());
    }
    let (_, text) =
        (source.read_named_file(value.text()?)).map_err(|error| value.diagnostic(error))?;
    Ok(text.trim().to_owned())
}
