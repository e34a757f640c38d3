//! The commands and their flags. The doc comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use event_converter::DisplayMode;

use super::data_dir::DataDir;
use super::typos;
use crate::permissions::PermissionMode;

/// A pool of coding agents for ACP editors, with every subagent in view
#[derive(Debug, Parser)]
#[command(
    name = "acp-server",
    version,
    override_usage = "acp-server [OPTIONS] [CONFIG]\n       acp-server <COMMAND>",
    after_help = "New here? `acp-server demo` needs no key, network or file.\nThen `acp-server init` sets up your editor."
)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: ServeArgs,
    #[command(flatten)]
    data_dir: DataDir,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Serve an editor over stdin and stdout (the default)
    #[command(alias = "serve-acp")]
    Serve(ServeArgs),
    /// Send one prompt and watch the agents work on it
    Run(RunArgs),
    /// Have a conversation in the terminal
    Chat(SessionArgs),
    /// See every running session, and stop or correct its agents
    Watch,
    /// Watch scripted agents look through the current folder
    Demo,
    /// Write a first agents.yml, and print your editor's settings
    Init {
        /// The editor to print settings for [default: zed]
        #[arg(long, value_enum, ignore_case = true)]
        editor: Option<EditorName>,
    },
    /// Try the pool's file, keys, agents and MCP servers, and the database
    Doctor {
        /// The pool's file [default: $ACP_SERVER_CONFIG, else agents.yml in your config folder]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
        /// The same, as `serve` takes it.
        #[arg(hide = true, conflicts_with = "config")]
        file: Option<PathBuf>,
    },
    /// Inspect, control or delete sessions, and apply or undo their changes
    #[command(subcommand)]
    Sessions(SessionsCommand),
    /// List or revoke what "Always in this project" has allowed
    #[command(subcommand)]
    Permissions(PermissionsCommand),
    /// Print a shell's completion script
    Completions {
        /// The shell that will read it
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Connect an external lead's MCP client to the session that started it
    #[command(name = crate::mcp::bridge::SUBCOMMAND, hide = true)]
    McpRelay { socket: PathBuf },
    /// Try each way out of the sandbox that this runs in
    #[command(name = crate::os::sandbox::probe::SUBCOMMAND, hide = true)]
    SandboxProbe { port: u16 },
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
    /// Leave "always allow" out of permission requests, for an editor that mishandles it
    #[arg(long)]
    pub(super) no_always: bool,
    /// Ask for a model provider's key and save it, in place of serving
    #[arg(long)]
    pub(super) login: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct RunArgs {
    /// What to ask, or - to read it from stdin
    pub(super) prompt: String,
    /// Caught only to say that the prompt needs quotes.
    #[arg(hide = true)]
    more_words: Vec<String>,
    #[command(flatten)]
    pub(super) session: SessionArgs,
    /// Print one JSON object in place of the answer
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Debug, clap::Args)]
pub(super) struct SessionArgs {
    /// The pool's file [default: $ACP_SERVER_CONFIG, else agents.yml in your config folder]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// The agent that leads
    #[arg(long, value_name = "NAME")]
    pub(super) agent: Option<String>,
    /// What agents may do without asking [default: the file's `permissions.mode`, else ask]
    #[arg(
        long,
        value_name = "MODE",
        ignore_case = true,
        value_parser = permission_mode()
    )]
    pub(super) permission_mode: Option<PermissionMode>,
    /// Continue this stored session, in its own folder
    #[arg(long, value_name = "ID")]
    pub(super) session: Option<String>,
    /// Continue this folder's latest session
    #[arg(long = "continue", short = 'c', conflicts_with = "session")]
    pub(super) continues: bool,
    /// The lead's model, which the session then keeps
    #[arg(long, value_name = "PROVIDER:NAME")]
    pub(super) model: Option<String>,
}

#[derive(Debug, Subcommand)]
pub(super) enum SessionsCommand {
    /// List the sessions, the latest first
    #[command(alias = "ls")]
    List {
        /// Only those of the current folder
        #[arg(long)]
        here: bool,
        /// Print a JSON array in place of the table
        #[arg(long)]
        json: bool,
    },
    /// Show a session's subagents, with outcomes, times, usage and changes
    Show {
        #[command(flatten)]
        id: IdArg,
        /// Print one JSON object in place of the table
        #[arg(long)]
        json: bool,
    },
    /// Print a session's whole transcript
    Export {
        #[command(flatten)]
        id: IdArg,
        /// The form of the transcript
        #[arg(long, value_enum, default_value = "markdown", ignore_case = true)]
        format: ExportFormat,
        /// Short for --format json
        #[arg(long, conflicts_with = "format")]
        json: bool,
    },
    /// Stop a running subagent or turn, whichever editor or terminal runs it
    #[command(alias = "stop")]
    Cancel {
        #[command(flatten)]
        id: IdArg,
    },
    /// Send a message to a running subagent or lead, and pause nothing
    Tell {
        #[command(flatten)]
        id: IdArg,
        /// The message, or - to read it from stdin
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Print a subagent's change, or a whole session's, as a patch for `git apply`
    Diff {
        #[command(flatten)]
        id: IdArg,
        /// Print the ignored files that it wrote, which never land
        #[arg(long)]
        ignored: bool,
    },
    /// Land a subagent's change that was kept or undone
    Apply {
        #[command(flatten)]
        id: IdArg,
    },
    /// Take out a subagent's change, or those of a session's last turn
    Undo {
        #[command(flatten)]
        id: IdArg,
    },
    /// Delete a session and its subagents for good
    #[command(alias = "rm")]
    Delete {
        #[command(flatten)]
        id: IdArg,
    },
}

#[derive(Debug, Subcommand)]
pub(super) enum PermissionsCommand {
    /// List the saved rules of every project
    #[command(alias = "ls")]
    List {
        /// Print one JSON object in place of the list
        #[arg(long)]
        json: bool,
    },
    /// Remove a saved rule of one project
    #[command(alias = "rm")]
    Revoke {
        /// The rule, as the list has it
        #[arg(required_unless_present = "all")]
        rule: Option<String>,
        /// Remove all of the project's rules
        #[arg(long, conflicts_with = "rule")]
        all: bool,
        /// The project [default: the current folder]
        #[arg(long, value_name = "FOLDER")]
        project: Option<PathBuf>,
    },
}

#[derive(Debug, clap::Args)]
pub(super) struct IdArg {
    /// The session's id, enough of its start or end, or a label such as worker#2 or SESSION/worker#2
    pub(super) id: String,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(super) enum ExportFormat {
    #[value(alias = "md")]
    Markdown,
    Json,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub(super) enum EditorName {
    Zed,
    #[value(alias = "intellij")]
    Jetbrains,
    /// Neovim with avante.nvim
    #[value(alias = "nvim", alias = "avante")]
    Neovim,
    /// Neovim with CodeCompanion
    Codecompanion,
}

impl Args {
    /// Reads a command line, with advice for the typos that clap alone would let through.
    pub(super) fn read(words: &[OsString]) -> Result<(Command, DataDir), clap::Error> {
        let refuse = |message| Self::command().error(ErrorKind::InvalidSubcommand, message);
        if let Some(message) = Self::mistyped_command(words) {
            return Err(refuse(message));
        }
        let args = Self::try_parse_from(words)?;
        let command = match (args.command, args.serve) {
            (None, serve) => Command::Serve(serve),
            (Some(command), serve) => match serve.first_given() {
                Some(what) => return Err(refuse(format!("put {what} after the command's name"))),
                None => command,
            },
        };
        match command {
            Command::Run(run) if !run.more_words.is_empty() => {
                Err(refuse(typos::unquoted_prompt(&run.prompt, &run.more_words)))
            }
            command => Ok((command, args.data_dir)),
        }
    }

    /// Checks only the word in the position of `CONFIG`, since the rest may be for another command.
    fn mistyped_command(words: &[OsString]) -> Option<String> {
        words.get(1).filter(|first| *first != "serve")?;
        let command = Self::command().ignore_errors(true);
        let shown = command
            .get_subcommands()
            .filter(|command| !command.is_hide_set());
        let names: Vec<_> = shown.map(clap::Command::get_name).collect();
        let of_sessions = command.find_subcommand("sessions")?.get_subcommands();
        let of_sessions = Vec::from_iter(of_sessions.map(clap::Command::get_name));
        let matches = command.clone().try_get_matches_from(words).ok()?;
        typos::not_a_command(matches.get_one::<PathBuf>("config")?, &names, &of_sessions)
    }
}

impl ServeArgs {
    fn first_given(&self) -> Option<&'static str> {
        (self.config.as_ref().map(|_| "the file"))
            .or(self.agent.as_ref().map(|_| "--agent"))
            .or(self
                .subagent_display_mode
                .map(|_| "--subagent-display-mode"))
            .or(self.no_always.then_some("--no-always"))
            .or(self.login.then_some("--login"))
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
        let words: Vec<_> = words.map(OsString::from).collect();
        Args::read(&words).map(|(command, _)| command)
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
    fn run_has_a_mode_only_if_it_is_given() {
        for (line, id) in [
            ("run -", None),
            ("run hi --permission-mode Allow-All", Some("allow-all")),
        ] {
            let Ok(Command::Run(args)) = parse(line) else {
                panic!("`{line}` does not run");
            };
            assert_eq!(args.session.permission_mode.map(PermissionMode::id), id);
        }
        assert!(parse("run hi --permission-mode yolo").is_err());
    }
}
