//! `acp-server run`: one prompt from the command line.

use std::io::{self, Read};
use std::process::ExitCode;

use super::args::RunArgs;
use super::serve::load_config;
use super::turn::{self, Format, Job};

pub(super) async fn run(args: RunArgs) -> ExitCode {
    let format = if args.json {
        Format::Json
    } else {
        Format::Text
    };
    match job(args).await {
        Ok(job) => turn::run(job, format).await,
        Err(error) => turn::refuse(&error, format),
    }
}

async fn job(args: RunArgs) -> Result<Job, String> {
    let mut config = load_config(args.config.as_deref(), args.agent.as_deref())
        .map_err(|error| error.to_string())?;
    let store = args.data_dir.store()?;
    let mut continues = None;
    if let Some(id) = args.session {
        let stored = store.find(&id.trim().to_owned().into()).await;
        let stored = stored.map_err(|error| error.to_string())?;
        if args.agent.is_none() {
            config = config
                .clone()
                .with_lead(&stored.setup.agent)
                .unwrap_or(config);
        }
        continues = Some(stored);
    }
    let prompt = match args.prompt.as_str() {
        "-" => read_stdin().map_err(|error| format!("cannot read the prompt: {error}"))?,
        _ => args.prompt,
    };
    if prompt.trim().is_empty() {
        return Err("the prompt is empty".to_owned());
    }
    Ok(Job {
        config,
        store,
        continues,
        prompt,
        permission_mode: args.permission_mode,
    })
}

/// Blocks, which is harmless: nothing else runs yet, and Ctrl-C still has its default effect.
fn read_stdin() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes)?;
    // A piped log or diff is worth sending even if a few of its bytes are not UTF-8.
    Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned())
}
