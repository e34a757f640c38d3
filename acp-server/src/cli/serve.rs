//! `acp-server serve`: the agent that an editor starts.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use event_converter::{DisplayMode, UnknownDisplayMode};

use super::args::ServeArgs;
use super::data_dir::DataDir;
use super::signals::StopSignals;
use super::{fail, logging};
use crate::config::{Config, ConfigError};
use crate::protocol::Server;

const MODE_VARIABLE: &str = "ACP_SUBAGENT_DISPLAY_MODE";

/// RFC-0027 specifies this exact text.
const ZED_WARNING: &str = "Subagent display_mode='zed' is designed for Zed editor clients only. \
    Other clients may not render subagent UI correctly.";

pub(super) async fn serve(args: ServeArgs, data_dir: &DataDir) -> ExitCode {
    let mut signals = StopSignals::listen();
    logging::init(io::stderr);

    let mode = match display_mode(args.subagent_display_mode) {
        Ok(mode) => mode,
        Err(error) => return fail(format_args!("{MODE_VARIABLE}: {error}")),
    };
    let store = match data_dir.store_for_serving() {
        Ok(store) => store,
        Err(error) => return fail(error),
    };
    if !io::stdin().is_terminal() {
        store.open_early();
    }
    let config = configure(&args, mode);
    match &config {
        Ok(config) => {
            for warning in config.errors.iter().chain(&config.warnings) {
                tracing::warn!("{warning}");
            }
            if config.display_mode == DisplayMode::Zed {
                tracing::warn!("{ZED_WARNING}");
            }
        }
        // A person typed this, and is looking at stderr.
        Err(error) if io::stdin().is_terminal() => return fail(error),
        // Editors hide stderr, so stay up and give the error in reply to each prompt.
        Err(error) => tracing::error!("{error}"),
    }

    let shutdown = async move {
        signals.next().await;
    };
    let mut server = Server::new(config, store);
    // A pipe, such as `<(…)`, can be read only once.
    if (args.config.as_ref()).is_none_or(|path| path.is_file() || !path.exists()) {
        server = server.reloading(move || configure(&args, mode));
    }
    let served = server.serve(tokio::io::stdin(), tokio::io::stdout(), shutdown);
    match served.await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => fail(format_args!("the connection to the editor broke: {error}")),
    }
}

/// The pool as the flags change it.
pub(super) fn configure(
    args: &ServeArgs,
    mode: Option<DisplayMode>,
) -> Result<Config, ConfigError> {
    let mut config = load_config(args.config.as_deref(), args.agent.as_deref())?;
    config.display_mode = mode.unwrap_or(config.display_mode);
    config.offers_always = !args.no_always;
    Ok(config)
}

/// The pool that a command's file and `--agent` name.
pub(super) fn load_config(path: Option<&Path>, lead: Option<&str>) -> Result<Config, ConfigError> {
    let config = Config::load(path)?;
    match lead {
        Some(name) => config.with_lead(name),
        None => Ok(config),
    }
}

/// The mode that overrides the file's. An empty variable counts as unset.
fn display_mode(flag: Option<DisplayMode>) -> Result<Option<DisplayMode>, UnknownDisplayMode> {
    match std::env::var(MODE_VARIABLE) {
        Ok(name) if flag.is_none() && !name.trim().is_empty() => name.parse().map(Some),
        _ => Ok(flag),
    }
}
