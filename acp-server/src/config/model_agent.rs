//! An agent with `type: native`: a model with a prompt and tools.

use super::error::{Diagnostic, Result};
use super::hosts::HostList;
use super::loader::{self, Loader};
use super::model::{self, ModelResolver};
use super::section::{Ignored, Keys};
use super::yaml::Node;
use super::{
    McpServerConfig, ModelAgentConfig, ModelChoice, ToolName, agentpool, built_in, mcp, names,
    toolsets,
};

pub(super) const KEYS: Keys = Keys {
    of: "an agent",
    known: &[
        "type",
        "extends",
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
        "isolation",
        "host",
        "price",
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
    pub(super) hosts: &'a HostList,
}

pub(super) fn read(
    node: &Node,
    shared: PoolSettings<'_>,
    loader: &mut Loader,
) -> Result<ModelAgentConfig> {
    let section = KEYS.check(node, loader)?;
    let mut model = match (section.get("model"), shared.inherited) {
        (Some(model), _) => shared.models.read(model, loader)?,
        (None, Some(model)) => model.clone(),
        (None, None) => shared.models.detect().map_err(Diagnostic::new)?,
    };
    model::apply_settings(&mut model, &section, loader)?;
    let base = built_in::extended_by(node)?;
    let of_base = |key| base?.get(key);
    let prompts = [of_base("system_prompt"), section.get("system_prompt")];
    let system_prompt = read_prompt(prompts.iter().flatten().flat_map(|it| it.items()), loader)?;
    // AgentPool's older files list toolsets under a key of their own.
    let mut lists: Vec<_> = (["tools", "toolsets"].iter())
        .filter_map(|key| section.written(key))
        .collect();
    lists.extend(of_base("tools").filter(|_| lists.is_empty()));
    let mut tools = toolsets::read(&lists, loader)?;
    if let Some(sandbox) = node
        .get("environment")
        .filter(|node| !agentpool::is_local(node))
    {
        let ignored = sandbox.diagnostic(loader::ignored("environment"));
        loader.warnings.retain(|warning| *warning != ignored);
        let message = "`environment` cannot be honoured, so this agent gets no file or command \
                       tools; remove it to use them on this machine";
        loader.warn(sandbox, message);
        tools.retain(|tool| *tool == ToolName::Task);
    }
    toolsets::warn_of_lone_write(&tools, lists.first().unwrap_or(&node), loader);
    Ok(ModelAgentConfig {
        model,
        system_prompt: Some(system_prompt).filter(|text| !text.is_empty()),
        tools,
        mcp_servers: mcp::read(section.get("mcp_servers"), shared.mcp_servers, loader)?,
        uses_shared_mcp: lists.is_empty() || lists.into_iter().any(toolsets::has_toolset),
    })
}

/// Joins a prompt's parts as paragraphs.
fn read_prompt<'a>(parts: impl Iterator<Item = &'a Node>, loader: &mut Loader) -> Result<String> {
    let mut paragraphs = Vec::new();
    for part in parts {
        paragraphs.push(match part.get("type") {
            Some(kind) => read_typed_prompt(part, kind, loader)?,
            None => part.text()?.to_owned(),
        });
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    Ok(paragraphs.join("\n\n"))
}

/// Reads `{type: static, content: …}` or `{type: file, path: …}`.
fn read_typed_prompt(part: &Node, kind: &Node, loader: &mut Loader) -> Result<String> {
    let name = kind.text()?;
    if names::contains(agentpool::PROMPT_TYPES, name) {
        loader.ignore(kind, &format!("type: {name}"));
        return Ok(String::new());
    }
    let types = [("static", "content"), ("file", "path")];
    let (_, key) = *names::find(name, "a type of prompt", &types, |it| it.0)
        .map_err(|message| kind.diagnostic(message))?;
    let value = (PROMPT_KEYS.check(part, loader)?.get(key))
        .ok_or_else(|| part.diagnostic(format!("a prompt of `type: {name}` needs a `{key}`")))?;
    if key == "content" {
        return Ok(value.text()?.to_owned());
    }
    let (_, text) =
        (loader.read_named_file(value.text()?)).map_err(|error| value.diagnostic(error))?;
    Ok(text.trim().to_owned())
}
