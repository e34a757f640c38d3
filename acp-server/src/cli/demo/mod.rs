//! `acp-server demo`: scripted agents with real tools, over the current folder and then in a
//! scratch repository.

mod shop;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use event_converter::DisplayMode;
use session_manager::{Limits, Store};

use super::session_options::SessionOptions;
use super::terminal::{self, paint};
use super::turn::{self, Format, PromptJob};
use crate::config::{
    AgentConfig, AgentKind, Config, ModelAgentConfig, ModelChoice, ScriptSource, ToolName,
    WorkLimits,
};
use crate::permissions::PermissionMode;

const LEAD: &str = include_str!("lead.yml");
const SUBAGENTS: [(&str, &str); 3] = [
    ("mapper", include_str!("mapper.yml")),
    ("reader", include_str!("reader.yml")),
    ("searcher", include_str!("searcher.yml")),
];

const INTRODUCTION: &str =
    "Demo: a scripted model plays the agents. Their tools are real, and only read this folder.";
const NEXT_STEP: &str = "For a real model, set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY:\n    \
    acp-server run \"What does this project do?\"";

/// Ends a search of a folder that is too wide or too slow for a demo.
const TOOL_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn demo() -> ExitCode {
    announce(INTRODUCTION);
    let session = SessionOptions {
        config: pool(
            LEAD,
            &SUBAGENTS,
            &[ToolName::Read, ToolName::Grep, ToolName::Glob],
        ),
        store: Store::in_memory(),
        resumed: None,
        permission_mode: Some(PermissionMode::ReadOnly),
        model: None,
    };
    let mut code = prompt(session, "Look through this folder.").await;
    if code == ExitCode::SUCCESS {
        code = shop::show().await.unwrap_or_else(super::fail);
    }
    if code == ExitCode::SUCCESS {
        let _ = writeln!(io::stderr(), "\n{NEXT_STEP}");
    }
    code
}

async fn prompt(session: SessionOptions, text: &str) -> ExitCode {
    let job = PromptJob {
        session,
        command: None,
        prompt: text.to_owned(),
    };
    turn::run(job, Format::Text).await
}

/// Prints a heading. The demo goes on without it if stderr is closed.
fn announce(text: &str) {
    let _ = writeln!(io::stderr(), "{}\n", paint(text).bold());
}

/// `subagents` are names with their scripts.
fn pool(lead: &str, subagents: &[(&str, &str)], tools: &[ToolName]) -> Config {
    let paced = terminal::can_redraw();
    let lead = agent("lead", lead, &[ToolName::Task], paced);
    let subagents = (subagents.iter()).map(|(name, script)| agent(name, script, tools, paced));
    let mut limits = Limits::default();
    limits.tool_timeout = TOOL_TIMEOUT;
    Config {
        agents: [Arc::clone(&lead)].into_iter().chain(subagents).collect(),
        lead,
        display_mode: DisplayMode::Native,
        limits,
        user_folders: Default::default(),
        projects: Vec::new(),
        permissions: Default::default(),
        work_limits: WorkLimits {
            max_check_retries: 1,
            ..WorkLimits::default()
        },
        teams: Vec::new(),
        reserved_names: Vec::new(),
        hosts: Vec::new(),
        mcp_servers: Vec::new(),
        warnings: Vec::new(),
        errors: Vec::new(),
        offers_always: true,
        models: Arc::default(),
    }
}

fn agent(name: &str, script: &str, tools: &[ToolName], paced: bool) -> Arc<AgentConfig> {
    let text = if paced {
        script.into()
    } else {
        without_delays(script).into()
    };
    Arc::new(AgentConfig {
        name: name.to_owned(),
        description: None,
        is_isolated: false,
        host: None,
        kind: AgentKind::Model(ModelAgentConfig {
            model: ModelChoice::Script(ScriptSource {
                name: format!("demo/{name}.yml"),
                text,
            }),
            system_prompt: None,
            tools: tools.to_vec(),
            mcp_servers: Vec::new(),
            uses_shared_mcp: false,
        }),
    })
}

/// The delays are there only so that the tree can be watched.
fn without_delays(script: &str) -> String {
    let line = |line: &str| match line.split_once(": ") {
        Some((key, _)) if matches!(key.trim_start_matches(['-', ' ']), "pace" | "wait") => {
            format!("{key}: 0s\n")
        }
        _ => format!("{line}\n"),
    };
    script.lines().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::ScriptModel;

    #[test]
    fn the_scripts_are_valid_with_and_without_their_delays() {
        for (name, script) in [
            &SUBAGENTS[..],
            &shop::WORKERS,
            &[("lead", LEAD), ("lead", shop::LEAD)],
        ]
        .concat()
        {
            let quick = without_delays(script);
            assert!(!quick.contains("ms\n"), "{quick}");
            for text in [script.into(), quick.into()] {
                let name = name.to_owned();
                ScriptModel::parse(&ScriptSource { name, text }).unwrap();
            }
        }
    }
}
