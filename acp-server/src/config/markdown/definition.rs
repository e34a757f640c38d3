//! From one file's text to an agent.

use std::path::Path;

use super::{MarkdownContext, front_matter, model, tools};
use crate::config::error::{Diagnostic, Result};
use crate::config::section::{Ignored, Keys};
use crate::config::source::Source;
use crate::config::yaml::{Node, Value};
use crate::config::{AgentConfig, AgentKind, ModelAgentConfig, agent};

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
    source: &mut Source<'_>,
) -> Result<AgentConfig> {
    let (mut front, body) = front_matter::parse(text)?;
    let Value::Map(entries) = &mut front.value else {
        let message = "the front matter must be `key: value` lines, such as `name: reviewer`";
        return Err(front.diagnostic(message));
    };
    entries.retain(|entry| !COSMETIC_KEYS.contains(&entry.key.as_str()));
    let section = KEYS.check(&front, source)?;

    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = section.read("name", Node::text)?.unwrap_or(&stem);
    if let Some(message) = agent::why_not_a_name(name, "an agent") {
        return Err(Diagnostic::new(message));
    }
    // Claude Code writes a description's line breaks as `\n`.
    let description = agent::read_description(&front)?.map(|text| text.replace("\\n", "\n"));
    let access = tools::read(&section, context, source)?;
    Ok(AgentConfig {
        name: name.to_owned(),
        description: description.map(|text| text.chars().take(MAX_DESCRIPTION_CHARS).collect()),
        kind: AgentKind::Model(ModelAgentConfig {
            model: model::read(section.get("model"), context, source)?,
            system_prompt: Some(body).filter(|body| !body.is_empty()),
            tools: access.tools,
            mcp_servers: Vec::new(),
            uses_shared_mcp: access.uses_shared_mcp,
        }),
    })
}
