//! From one file's text to an agent.

use std::path::Path;

use super::front_matter::FileKind;
use super::{MarkdownContext, front_matter, model, tools};
use crate::config::error::{Diagnostic, Result};
use crate::config::loader::Loader;
use crate::config::section::{Ignored, Keys};
use crate::config::yaml::{Content, Node};
use crate::config::{AgentConfig, AgentKind, ModelAgentConfig, agent, names};

const KEYS: Keys = Keys {
    of: "a Markdown agent",
    known: &[
        "name",
        "description",
        "model",
        "tools",
        "allowed-tools",
        "allowedTools",
        "disallowedTools",
        "permissionMode",
        "isolation",
    ],
    ignored: Ignored::AllButTypos,
};

/// Keys that only say how another program lists the agent.
const COSMETIC_KEYS: &[&str] = &["color", "mode"];

/// Every description is in each request of every agent that can delegate.
const MAX_DESCRIPTION_CHARS: usize = 4096;

pub(super) fn read(
    text: &str,
    path: &Path,
    context: MarkdownContext<'_>,
    loader: &mut Loader,
) -> Result<AgentConfig> {
    let (mut front, body) = front_matter::parse(text, FileKind::Agent, &mut loader.warnings)?;
    let Content::Map(entries) = &mut front.content else {
        return Err(front_matter::not_keys(&front));
    };
    entries.retain(|entry| !COSMETIC_KEYS.contains(&entry.key.as_str()));
    let section = KEYS.check(&front, loader)?;

    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = section.read("name", Node::text)?.unwrap_or(&stem);
    if let Some(message) = names::why_not_a_name(name, "an agent") {
        return Err(Diagnostic::new(message));
    }
    // Claude Code writes a description's line breaks as `\n`.
    let description = agent::read_description(&front)?.map(|text| text.replace("\\n", "\n"));
    let (tools, uses_shared_mcp) = tools::read(&section, context, loader)?;
    // Claude Code has further kinds, each of which keeps the agent out of the workspace.
    let is_isolated = loader.or_warn(agent::read_isolation(&front), "`worktree` is used");
    Ok(AgentConfig {
        is_isolated: is_isolated.unwrap_or(true),
        host: None,
        name: name.to_owned(),
        description: description.map(|text| text.chars().take(MAX_DESCRIPTION_CHARS).collect()),
        kind: AgentKind::Model(ModelAgentConfig {
            model: model::read(section.get("model"), context, loader)?,
            system_prompt: Some(body).filter(|body| !body.is_empty()),
            tools,
            mcp_servers: Vec::new(),
            uses_shared_mcp,
        }),
    })
}
