//! The session that `run` or `chat` is to open.

use session_manager::{Store, StoredSession};

use super::args::SessionArgs;
use super::data_dir::DataDir;
use super::output::print_note;
use super::serve::load_config;
use super::sessions::lookup;
use super::terminal::{Printer, paint, text};
use super::{current_folder, typos};
use crate::config::Config;
use crate::permissions::PermissionMode;

pub(super) struct SessionOptions {
    pub(super) config: Config,
    pub(super) store: Store,
    /// The session to resume, in its own folder. A new session is in the current folder.
    pub(super) resumed: Option<StoredSession>,
    /// Without one, a resumed session keeps its own.
    pub(super) permission_mode: Option<PermissionMode>,
    /// The lead's model, in place of its own.
    pub(super) model: Option<String>,
}

impl SessionOptions {
    pub(super) async fn read(args: SessionArgs, data_dir: &DataDir) -> Result<Self, String> {
        let mut config = load_config(args.config.as_deref(), args.agent.as_deref())
            .map_err(|error| error.to_string())?;
        let store = data_dir.store()?;
        let resumed = match &args.session {
            Some(id) => Some(named_session(&store, id).await?),
            None if args.continues => Some(latest_session(&store).await?),
            None => None,
        };
        if let Some(stored) = resumed.as_ref().filter(|_| args.agent.is_none()) {
            match config.clone().with_lead(&stored.setup.agent) {
                Ok(same_lead) => config = same_lead,
                Err(_) => config.warnings.push(format!(
                    "this pool has no `{}`, which led the session, so `{}` takes over",
                    stored.setup.agent, config.lead.name
                )),
            }
        }
        if let Some(model) = &args.model {
            (config.with_model(&config.lead, model)).map_err(|why| format!("--model: {why}"))?;
        }
        Ok(Self {
            config,
            store,
            resumed,
            permission_mode: args.permission_mode,
            model: args.model,
        })
    }

    /// Prints the configuration's warnings, so that they are not sent as notices too.
    pub(super) fn print_warnings(&mut self, printer: &Printer) {
        for warning in (self.config.errors.drain(..)).chain(self.config.warnings.drain(..)) {
            let label = paint("warning:").yellow().bold();
            printer.line(&format!("{label} {}", text::one_line(&warning)));
        }
    }
}

async fn latest_session(store: &Store) -> Result<StoredSession, String> {
    let latest = (lookup::latest_here(store).await).map_err(|error| error.to_string())?;
    latest.ok_or_else(|| {
        "this folder has no session to continue; leave out --continue to start one".to_owned()
    })
}

async fn named_session(store: &Store, id: &str) -> Result<StoredSession, String> {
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
pub(super) fn command_to_continue(name: &str, args: &SessionArgs, data_dir: &DataDir) -> String {
    let mut command = format!("acp-server {name}");
    for (flag, path) in [
        ("--config", args.config.as_deref()),
        ("--data-dir", data_dir.flag()),
    ] {
        if let Some(path) = path {
            command += &format!(" {flag} {}", typos::shell_quoted(&path.to_string_lossy()));
        }
    }
    command
}
