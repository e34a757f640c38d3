//! One entry under `agents`.

use std::collections::BTreeSet;

use super::error::Result;
use super::model::{self, Models};
use super::section::{self, Ignored, Keys};
use super::source::Source;
use super::spelling::{self, quoted};
use super::yaml::{Node, Value};
use super::{
    AgentConfig, AgentKind, McpServerConfig, ModelAgentConfig, ModelChoice, ToolName, agentpool,
    external, mcp, toolsets,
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

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Copy)]
enum Type {
    Native,
    Acp,
}

/// What the rest of the file gives an agent.
#[derive(Clone, Copy)]
pub(super) struct Shared<'a> {
    pub(super) models: &'a Models,
    /// The lead's model, if it has one.
    pub(super) inherited: Option<&'a ModelChoice>,
    pub(super) mcp_servers: &'a [McpServerConfig],
}

/// Why one of AgentPool's agents cannot run here, if it cannot.
pub(super) fn why_unsupported(node: &Node) -> Result<Option<String>> {
    if let Some(kind) = section::peek(node, "type") {
        let name = kind.text()?;
        if (agentpool::AGENT_TYPES.iter()).any(|theirs| spelling::same(theirs, name)) {
            return Ok(Some(format!(
                "`type: {name}` needs to be `type: acp` with a `command` here"
            )));
        }
    }
    match read_type(node)? {
        Type::Native => Ok(None),
        Type::Acp => external::why_unsupported(node),
    }
}

fn read_type(node: &Node) -> Result<Type> {
    match (section::peek(node, "type"), section::peek(node, "command")) {
        (Some(kind), _) => kind.choice(
            "a type of agent",
            &[("native", Type::Native), ("acp", Type::Acp)],
        ),
        (None, Some(command)) => {
            Err(command.problem("`command` is a key of an agent with `type: acp`; add that type"))
        }
        (None, None) => Ok(Type::Native),
    }
}

pub(super) fn read(
    node: &Node,
    shared: Shared<'_>,
    source: &mut Source<'_>,
) -> Result<AgentConfig> {
    check_name(node, &KEYS)?;
    let kind = match read_type(node)? {
        Type::Native => AgentKind::Model(read_native(node, shared, source)?),
        Type::Acp => AgentKind::External(external::read(node, source)?),
    };
    Ok(AgentConfig {
        name: node.key.clone(),
        description: read_description(node)?,
        kind,
    })
}

fn read_native(
    node: &Node,
    shared: Shared<'_>,
    source: &mut Source<'_>,
) -> Result<ModelAgentConfig> {
    let section = KEYS.check(node, source)?;
    let mut model = match (section.get("model"), shared.inherited) {
        (Some(model), _) => shared.models.read(model, source)?,
        (None, Some(model)) => model.clone(),
        (None, None) => shared.models.detect(source)?,
    };
    model::tune(&mut model, &section)?;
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
            &section::means_nothing(sandbox, "environment"),
            sandbox.problem(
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

pub(super) fn read_description(node: &Node) -> Result<Option<String>> {
    let text = section::peek(node, "description")
        .map(Node::text)
        .transpose()?;
    Ok(text.filter(|text| !text.is_empty()).map(str::to_owned))
}

/// Checks the key that names an agent or a team, whose own keys are `keys`.
pub(super) fn check_name(node: &Node, keys: &Keys) -> Result<()> {
    let (name, what) = (node.key.as_str(), keys.of);
    if let Some(message) = why_not_a_name(name, what) {
        return Err(node.problem(message));
    }
    // A key that lost its indentation would otherwise become an agent with every tool.
    let is_key = keys.known.contains(&name) || external::KEYS.known.contains(&name);
    if is_key && !matches!(node.value, Value::Map(_)) {
        return Err(node.problem(format!(
            "`{name}` is a key of {what}; indent it under the name that it belongs to"
        )));
    }
    Ok(())
}

/// Names go into Markdown, into titles and into a model's tool calls.
pub(super) fn why_not_a_name(name: &str, what: &str) -> Option<String> {
    let is_allowed = |c: char| !c.is_control() && c != '`';
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    (!fits || name != name.trim() || !name.chars().all(is_allowed)).then(|| {
        format!(
            "{} cannot name {what}; use 1 to {MAX_NAME_CHARS} characters on one line, \
             with no backtick and no space at either end",
            quoted(name)
        )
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
    if agentpool::PROMPT_TYPES
        .iter()
        .any(|theirs| spelling::same(theirs, name))
    {
        source.warn(section::means_nothing(kind, &format!("type: {name}")));
        return Ok(String::new());
    }
    let key = kind.choice(
        "a type of prompt",
        &[("static", "content"), ("file", "path")],
    )?;
    let value = (PROMPT_KEYS.check(part, source)?.get(key))
        .ok_or_else(|| part.problem(format!("a prompt of `type: {name}` needs a `{key}`")))?;
    if key == "content" {
        return Ok(value.text()?.to_owned());
    }
    let (_, text) = (source.read_named_file(value.text()?))
        .map_err(|problem| value.problem(problem.message))?;
    Ok(text.trim().to_owned())
}
