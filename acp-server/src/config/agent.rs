//! One entry under `agents`.

use std::collections::BTreeSet;

use super::error::Result;
use super::model::{self, Models};
use super::section::{self, Ignored, Keys, Section};
use super::source::Source;
use super::spelling::{self, quoted};
use super::yaml::{Node, Value};
use super::{AgentConfig, AgentKind, ModelChoice, NativeAgent, agentpool, toolsets};
use crate::tools::Tool;

pub(super) const KEYS: Keys = Keys {
    of: "an agent",
    known: &[
        "type",
        "model",
        "description",
        "system_prompt",
        "tools",
        "toolsets",
        "context_window",
        "max_tokens",
        "temperature",
        "reasoning_effort",
        "display_name",
    ],
    unsupported: &["mcp_servers"],
    ignored: Ignored::Only(agentpool::AGENT_KEYS),
};

const PROMPT_KEYS: Keys = Keys {
    of: "a prompt",
    known: &["type", "content", "path"],
    unsupported: &[],
    ignored: Ignored::AllButTypos,
};

const MAX_NAME_CHARS: usize = 64;

#[derive(Clone, Copy)]
enum Type {
    Native,
    Acp,
}

/// Why this version cannot run an agent, if it cannot.
pub(super) fn why_unsupported(node: &Node) -> Result<Option<String>> {
    let Some(kind) = section::peek(node, "type") else {
        return match section::peek(node, "command") {
            Some(command) => {
                Err(command
                    .problem("`command` is a key of an agent with `type: acp`; add that type"))
            }
            None => Ok(None),
        };
    };
    let name = kind.text()?;
    let reason = format!("`type: {name}` is not supported by this version");
    if agentpool::AGENT_TYPES
        .iter()
        .any(|theirs| spelling::same(theirs, name))
    {
        return Ok(Some(reason));
    }
    Ok(
        match kind.choice(
            "a type of agent",
            &[("native", Type::Native), ("acp", Type::Acp)],
        )? {
            Type::Native => None,
            Type::Acp => Some(reason),
        },
    )
}

/// Reads a native agent. One that names no model gets `inherited`, or else the default.
pub(super) fn read(
    node: &Node,
    inherited: Option<&ModelChoice>,
    models: &Models,
    source: &mut Source<'_>,
) -> Result<AgentConfig> {
    check_name(node)?;
    let section = KEYS.check(node, source)?;
    let mut model = match (section.get("model"), inherited) {
        (Some(model), _) => models.read(model, source)?,
        (None, Some(model)) => model.clone(),
        (None, None) => models.default(source)?,
    };
    model::tune(&mut model, &section)?;
    let system_prompt = section.read("system_prompt", |prompt| read_prompt(prompt, source))?;
    let description = section.read("description", Node::text)?;
    Ok(AgentConfig {
        name: node.key.clone(),
        description: description
            .filter(|text| !text.is_empty())
            .map(str::to_owned),
        kind: AgentKind::Native(NativeAgent {
            model,
            system_prompt: system_prompt.filter(|text| !text.is_empty()),
            tools: read_tools(&section, source)?,
        }),
    })
}

/// Names go into Markdown, into titles and into a model's tool calls.
fn check_name(node: &Node) -> Result<()> {
    let name = node.key.as_str();
    let is_allowed = |c: char| !c.is_control() && c != '`';
    let fits = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    if !fits || name != name.trim() || !name.chars().all(is_allowed) {
        return Err(node.problem(format!(
            "{} cannot name an agent; use 1 to {MAX_NAME_CHARS} characters on one line, \
             with no backtick and no space at either end",
            quoted(name)
        )));
    }
    // A key that lost its indentation would otherwise become an agent with every tool.
    if KEYS.known.contains(&name) && !matches!(node.value, Value::Map(_)) {
        return Err(node.problem(format!(
            "`{name}` is a key of an agent; indent it under that agent's name"
        )));
    }
    Ok(())
}

fn read_tools(agent: &Section<'_>, source: &mut Source<'_>) -> Result<Vec<Tool>> {
    let mut granted = None::<BTreeSet<Tool>>;
    // AgentPool's older files list toolsets under a key of their own.
    for node in ["tools", "toolsets"]
        .into_iter()
        .filter_map(|key| agent.written(key))
    {
        granted
            .get_or_insert_default()
            .extend(toolsets::read(node, source)?);
    }
    Ok(granted
        .unwrap_or_else(|| Tool::ALL.into())
        .into_iter()
        .collect())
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
