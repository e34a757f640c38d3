//! The commands and their flags. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use event_converter::DisplayMode;

use super::data_dir::DataDir;
use crate::tools::PermissionMode;

/// A pool of coding agents for ACP editors, with every subagent in view
#[derive(Debug, Parser)]
#[command(
    name = "acp-server",
    version,
    args_conflicts_with_subcommands = true,
    after_help = "New here? `acp-server demo` needs no key, network or file."
)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: ServeArgs,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Serve an editor over stdin and stdout (the default)
    #[command(alias = "serve-acp")]
    Serve(ServeArgs),
    /// Send one prompt and watch the agents work on it
    Run(RunArgs),
    /// Watch scripted agents look through the current folder
    Demo,
    /// Connect an external lead's MCP client to the session that started it
    #[command(name = crate::mcp::bridge::SUBCOMMAND, hide = true)]
    McpRelay { socket: PathBuf },
}

#[derive(Debug, clap::Args)]
pub(super) struct ServeArgs {
    /// The pool's file [default: $ACP_SERVER_CONFIG, else agents.yml in your config folder]
    pub(super) config: Option<PathBuf>,
    /// The agent that leads
    #[arg(long, value_name = "NAME")]
    pub(super) agent: Option<String>,
    /// How the editor shows subagents: auto, legacy, inline, tool_box, zed or native
    /// [default: $ACP_SUBAGENT_DISPLAY_MODE, else the file's, else auto]
    #[arg(long, value_name = "MODE")]
    pub(super) subagent_display_mode: Option<DisplayMode>,
    #[command(flatten)]
    pub(super) data_dir: DataDir,
}

#[derive(Debug, clap::Args)]
pub(super) struct RunArgs {
    /// What to ask, or - to read it from stdin
    pub(super) prompt: String,
    /// The pool's file [default: $ACP_SERVER_CONFIG, else agents.yml in your config folder]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The agent that leads
    #[arg(long, value_name = "NAME")]
    pub(super) agent: Option<String>,
    /// What agents may do without asking
    #[arg(
        long,
        value_name = "MODE",
        default_value = "ask",
        ignore_case = true,
        value_parser = permission_mode()
    )]
    pub(super) permission_mode: PermissionMode,
    /// Continue this stored session
    #[arg(long, value_name = "ID")]
    pub(super) session: Option<String>,
    #[command(flatten)]
    pub(super) data_dir: DataDir,
    /// Print one JSON object in place of the answer
    #[arg(long)]
    pub(super) json: bool,
}

impl Args {
    pub(super) fn into_command(self) -> Command {
        self.command.unwrap_or(Command::Serve(self.serve))
    }
}

fn permission_mode() -> impl TypedValueParser<Value = PermissionMode> {
    PossibleValuesParser::new(PermissionMode::ALL.map(PermissionMode::id))
        .try_map(|id| id.to_lowercase().parse::<PermissionMode>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Command, clap::Error> {
        let words = ["acp-server"].into_iter().chain(line.split_whitespace());
        Args::try_parse_from(words).map(Args::into_command)
    }

    #[test]
    fn serve_is_the_default_and_has_an_alias() {
        for name in ["", "serve", "serve-acp"] {
            let line = format!("{name} pool.yml --agent a --subagent-display-mode zed");
            let Ok(Command::Serve(args)) = parse(&line) else {
                panic!("`{line}` does not serve");
            };
            assert_eq!(args.config, Some("pool.yml".into()));
            assert_eq!(args.agent.as_deref(), Some("a"));
            assert_eq!(args.subagent_display_mode, Some(DisplayMode::Zed));
        }
    }

    #[test]
    fn run_asks_unless_told_otherwise() {
        for (line, id) in [
            ("run -", "ask"),
            ("run hi --permission-mode Allow-All", "allow-all"),
        ] {
            let Ok(Command::Run(args)) = parse(line) else {
                panic!("`{line}` does not run");
            };
            assert_eq!(args.permission_mode.id(), id);
        }
        assert!(parse("run hi --permission-mode yolo").is_err());
    }
}
