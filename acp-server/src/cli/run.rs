//! `acp-server run`: one prompt from the command line.

use std::process::ExitCode;

use super::args::RunArgs;
use super::data_dir::DataDir;
use super::session_options::{SessionOptions, command_to_continue};
use super::text_or_stdin;
use super::turn::{self, Format, PromptJob};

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
    let command = Some(command_to_continue("run", &args.session, data_dir));
    let mut session = SessionOptions::read(args.session, data_dir).await?;
    // A script does the same whatever mode the session was left in.
    (session.permission_mode).get_or_insert(session.config.permissions.mode);
    let prompt = text_or_stdin(args.prompt)?;
    if prompt.trim().is_empty() {
        return Err("the prompt is empty".to_owned());
    }
    Ok(PromptJob {
        session,
        command,
        prompt,
    })
}
