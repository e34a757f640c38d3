//! The known ACP agents, and the search for them on `PATH`.

use std::path::Path;

use super::environment::Environment;
use super::{AcpPermission, AgentConfig, AgentKind, ExternalAgentConfig, Variables, names};

/// A program that is known to speak ACP.
pub(super) struct KnownAgent {
    pub(super) name: &'static str,
    /// Ids in the ACP registry, which AgentPool's files use.
    aliases: &'static [&'static str],
    product: &'static str,
    pub(super) program: &'static str,
    pub(super) args: &'static [&'static str],
}

/// In order of preference for the lead.
pub(super) const KNOWN_AGENTS: &[KnownAgent] = &[
    KnownAgent {
        name: "claude",
        aliases: &["claude-acp", "claude-code-acp"],
        product: "Anthropic's Claude Code",
        program: "claude-agent-acp",
        args: &[],
    },
    KnownAgent {
        name: "codex",
        aliases: &["codex-acp"],
        product: "OpenAI's Codex",
        program: "codex-acp",
        args: &[],
    },
    KnownAgent {
        name: "opencode",
        aliases: &[],
        product: "OpenCode",
        program: "opencode",
        args: &["acp"],
    },
    KnownAgent {
        name: "gemini",
        aliases: &[],
        product: "Google's Gemini CLI",
        program: "gemini",
        args: &["--acp"],
    },
    KnownAgent {
        name: "qwen",
        aliases: &["qwen-code"],
        product: "Qwen Code",
        program: "qwen",
        args: &["--acp"],
    },
    KnownAgent {
        name: "cursor",
        aliases: &[],
        product: "Cursor",
        program: "cursor-agent",
        args: &["acp"],
    },
];

pub(super) fn known(name: &str) -> Option<&'static KnownAgent> {
    KNOWN_AGENTS
        .iter()
        .find(|known| names::same(known.name, name) || names::contains(known.aliases, name))
}

/// The known agents on `PATH`, with absolute commands. Starting them would take seconds,
/// so only their files are checked.
pub(super) fn agents(env: &Environment) -> Vec<AgentConfig> {
    let path = env.var("PATH").unwrap_or_default();
    // A relative entry would be looked for in the workspace.
    let folders: Vec<_> =
        (std::env::split_paths(&path).filter(|folder| folder.is_absolute())).collect();
    let found = KNOWN_AGENTS.iter().filter_map(|known| {
        let command = (folders.iter()).find_map(|folder| find_program(folder, known.program))?;
        Some(AgentConfig {
            is_isolated: false,
            host: None,
            name: known.name.to_owned(),
            description: Some(format!(
                "{}, a whole coding agent with its own model and tools. Use it for a second \
                 opinion, or for a large task that stands alone.",
                known.product
            )),
            kind: AgentKind::External(ExternalAgentConfig {
                mode: None,
                command,
                args: known.args.iter().map(|&arg| arg.to_owned()).collect(),
                env: Variables::default(),
                cwd: None,
                permission: AcpPermission::Ask,
            }),
        })
    });
    found.collect()
}

fn find_program(folder: &Path, name: &str) -> Option<String> {
    let endings: &[_] = if cfg!(unix) {
        &[""]
    } else {
        &[".exe", ".cmd", ".bat"]
    };
    let mut paths = endings.iter().map(|it| folder.join(format!("{name}{it}")));
    let path = paths.find(|it| crate::os::process::can_run(it))?;
    Some(path.display().to_string())
}
