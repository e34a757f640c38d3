//! `acp-server permissions`: the rules that "Always in this project" has saved.

use std::io::Write;
use std::path::PathBuf;

use super::args::PermissionsCommand;
use super::current_folder;
use super::data_dir::DataDir;
use super::output::{Result, Stdout, print_note};
use super::terminal::text::{self, one_line};
use crate::permissions::ProjectRules;
use crate::text::display::counted;
use crate::workspace::follow_links;

pub(super) fn permissions(
    command: PermissionsCommand,
    data_dir: &DataDir,
    out: &mut Stdout,
) -> Result {
    let saved = ProjectRules::of(&data_dir.store()?);
    match command {
        PermissionsCommand::List { json } => list(&saved, json, out),
        PermissionsCommand::Revoke { rule, project, .. } => {
            revoke(&saved, rule.as_deref(), project, out)
        }
    }
}

fn list(saved: &ProjectRules, as_json: bool, out: &mut Stdout) -> Result {
    let saved = saved.read()?;
    if as_json {
        return Ok(writeln!(out, "{}", serde_json::json!(saved))?);
    }
    if saved.is_empty() {
        print_note("No rule is saved. A question's \"Always in this project\" saves one.");
    }
    for (project, rules) in saved {
        writeln!(out, "{}", text::path(&project))?;
        (rules.iter()).try_for_each(|rule| writeln!(out, "    {}", one_line(rule)))?;
    }
    Ok(())
}

/// Without a `rule`, all go.
fn revoke(
    saved: &ProjectRules,
    rule: Option<&str>,
    project: Option<PathBuf>,
    out: &mut Stdout,
) -> Result {
    let project = current_folder()?.join(project.unwrap_or_default());
    let project = follow_links(&project).unwrap_or(project);
    let is_meant = |it: &String| rule.is_none_or(|rule| rule.trim().replace(":*)", " *)") == *it);
    let shown = text::path(&project);
    let count = saved
        .read()?
        .get(&project)
        .into_iter()
        .flatten()
        .filter(|it| is_meant(it))
        .count();
    if count == 0 {
        let what = rule.map_or("saved rule".to_owned(), |it| {
            format!("rule `{}`", one_line(it))
        });
        return Err(format!(
            "{shown} has no {what}; `acp-server permissions list` shows all, and --project names another folder"
        ).into());
    }
    saved.change(|all| all.entry(project).or_default().retain(|it| !is_meant(it)))?;
    let rules = counted(count, "rule");
    Ok(writeln!(
        out,
        "Revoked {rules} of {shown}. An open session follows from its next prompt."
    )?)
}
