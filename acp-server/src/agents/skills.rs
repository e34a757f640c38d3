//! A session's skills and commands: finding them once, and carrying out one that the user types.

use std::sync::Arc;

use serde_json::json;

use super::row::new_id;
use super::{Context, SessionServices};
use crate::config::{Skill, Skills, ToolName};
use crate::text::display::code_span;
use crate::tools::{self, skill::Piece};

const UNQUOTABLE: &str = "could take an argument for code; use only letters, digits and `/._-+@:,`";

impl SessionServices {
    /// The first call reads the files, which no session waits for to open.
    pub(crate) async fn skills(&self) -> &Skills {
        let find = async || {
            let (folders, workspace) = (self.user_folders.clone(), self.workspace.clone());
            let permissions = Arc::clone(&self.permissions);
            let finding = tokio::task::spawn_blocking(move || {
                // The first turn reads the rules again, and warns of the bad ones.
                permissions.load_rules();
                let may_load = |real: &_| permissions.may_load(real, &workspace);
                let skills = Skills::find(&folders, workspace.cwd(), &may_load);
                permissions.allow_reading(skills.folders.iter().cloned());
                skills
            });
            finding.await.unwrap_or_default()
        };
        self.found_skills.get_or_init(find).await
    }
}

/// The text of `/skill arguments`. Its shell lines run as the agent's own commands would.
pub(crate) async fn typed(skill: &Skill, arguments: &str, cx: &Context) -> Result<String, String> {
    let (skills, permissions) = (cx.services.skills().await, &cx.services.permissions);
    let pieces = tools::skill::load(skill, arguments, skills, &cx.workspace, permissions).await?;
    cx.show_warnings().await;
    let mut text = format!(
        "[The user typed the command /{}, which says:]\n\n",
        skill.name
    );
    let not_sent = |line: &str, problem: &str| {
        format!(
            "`/{}` was not sent, because {} {problem}",
            skill.name,
            code_span(line)
        )
    };
    if let Some(Piece::Unquotable(line)) =
        pieces.iter().find(|it| matches!(it, Piece::Unquotable(_)))
    {
        return Err(not_sent(line, UNQUOTABLE));
    }
    for piece in pieces {
        text += &match piece {
            Piece::Text(text) | Piece::Unquotable(text) => text,
            Piece::Shell(line) => run(&line, cx).await.map_err(|it| not_sent(&line, &it))?,
        };
    }
    Ok(cx.workspace.keys().hide(&text).into_owned())
}

async fn run(line: &str, cx: &Context) -> Result<String, String> {
    let (arguments, bash) = (json!({"command": line}).to_string(), ToolName::Bash);
    let call = tools::prepare(&[bash], bash.name(), &arguments, &cx.workspace).and_then(Result::ok);
    let call = call.ok_or("is no command")?;
    let _waiting = cx.scope.waiting();
    let output = cx.run_in_row(&new_id(), call, &Arc::default()).await;
    // The last line has the exit code or the refusal, and then advice for a model.
    let last = output
        .text
        .lines()
        .next_back()
        .unwrap_or_default()
        .trim_matches(['[', ']']);
    let problem = format!("failed: {}", last.split(". ").next().unwrap_or(last));
    (!output.is_error).then_some(output.text).ok_or(problem)
}
