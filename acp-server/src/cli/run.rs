//! `acp-server run`: one prompt from the command line.

use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use session_manager::{Store, StoredSession};

use super::args::RunArgs;
use super::data_dir::DataDir;
use super::output::print_note;
use super::serve::load_config;
use super::sessions::lookup;
use super::terminal::text;
use super::turn::{self, Format, PromptJob};
use super::{current_folder, typos};

pub(super) async fn run(args: RunArgs, data_dir: &DataDir) -> ExitCode {
    let format = if args.json {
        Format::Json
    } else {
        Format::Text
    };
    match job(args, data_dir).await {
        Ok(job) => turn::run(job, format).await,
        Err(error) => turn::fail_to_start(&error, format),
    }
}

async fn job(args: RunArgs, data_dir: &DataDir) -> Result<PromptJob, String> {
    let mut config = load_config(args.config.as_deref(), args.agent.as_deref())
        .map_err(|error| error.to_string())?;
    let store = data_dir.store()?;
    let mut resumed = None;
    if let Some(id) = &args.session {
        let stored = session_to_continue(&store, id).await?;
        if args.agent.is_none() {
            match config.clone().with_lead(&stored.setup.agent) {
                Ok(same_lead) => config = same_lead,
                Err(_) => config.warnings.push(format!(
                    "this pool has no `{}`, which led the session, so `{}` takes over",
                    stored.setup.agent, config.lead.name
                )),
            }
        }
        resumed = Some(stored);
    }
    let command = Some(command_to_continue(args.config.as_deref(), data_dir));
    let prompt = match args.prompt.as_str() {
        "-" => read_stdin().map_err(|error| format!("cannot read the prompt: {error}"))?,
        _ => args.prompt,
    };
    if prompt.trim().is_empty() {
        return Err("the prompt is empty".to_owned());
    }
    Ok(PromptJob {
        config,
        store,
        resumed,
        command,
        prompt,
        permission_mode: args.permission_mode,
    })
}

async fn session_to_continue(store: &Store, id: &str) -> Result<StoredSession, String> {
    let stored = (lookup::find(store, id).await).map_err(|error| error.to_string())?;
    if stored.parent_id.is_some() {
        let root = lookup::short(&stored.root_id);
        return Err(format!(
            "`{id}` is a subagent's session; continue its root, `{root}`"
        ));
    }
    let folder = text::path(&stored.setup.cwd);
    match stored.setup.cwd.canonicalize() {
        Ok(real) if current_folder().is_ok_and(|here| here == real) => {}
        Ok(_) => print_note(&format!(
            "This session works in {folder}, not in the current folder."
        )),
        Err(error) => {
            return Err(format!(
                "cannot use the session's folder, {folder}: {error}; \
                 restore it, or leave out --session to start a new session"
            ));
        }
    }
    Ok(stored)
}

/// Repeats the flags without which the session or its pool would not be found.
fn command_to_continue(config: Option<&Path>, data_dir: &DataDir) -> String {
    let mut command = "acp-server run".to_owned();
    for (flag, path) in [("--config", config), ("--data-dir", data_dir.flag())] {
        if let Some(path) = path {
            command += &format!(" {flag} {}", typos::shell_quoted(&path.to_string_lossy()));
        }
    }
    command
}

/// Blocks, which is harmless: nothing else runs yet, and Ctrl-C still has its default effect.
fn read_stdin() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    // A piped log or diff is worth sending even if a few of its bytes are not UTF-8.
    Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
}
