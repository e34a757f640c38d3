//! The `skill` tool.

mod template;

use std::sync::Arc;

use acp_schema::{ToolCallUpdateFields, ToolKind};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::template::Piece;
use super::tool::{Effect, TableEntry, Tool};
use super::{ToolContext, ToolError, ToolOutput, listing};
use crate::config::{Skill, Skills};
use crate::models::ToolSpec;
use crate::permissions::{Action, Permissions};
use crate::text::display::{code_span, visible_path, with_notes};
use crate::workspace::Workspace;

const NOT_RUN: &str =
    "The shell lines marked with ! were not run. If you need their output, run them yourself.";
const NO_GRANTS: &str = "`allowed-tools` in a skill or command allows nothing here; to be asked \
    less, add rules to `permissions`.";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SkillTool {
    #[serde(alias = "skill", alias = "command")]
    name: String,
    #[serde(default, alias = "args")]
    arguments: String,
}

/// `None` if there is no skill for a model.
pub(super) fn spec(skills: &Skills) -> Option<ToolSpec> {
    let entries = entries(skills);
    let mut spec = entries
        .first()
        .map(|_| (TableEntry::of::<SkillTool>().spec)())?;
    spec.description += &listing::list(&entries);
    Some(spec)
}

fn entries(skills: &Skills) -> Vec<listing::Entry<'_>> {
    let usable = skills.all.iter().filter(|it| it.is_for_model);
    usable
        .map(|it| (&*it.name, it.description.clone()))
        .collect()
}

impl Tool for SkillTool {
    const NAME: &str = "skill";
    const EFFECT: Effect = Effect::Reads;
    const DESCRIPTION: &str = "Load instructions. If one fits the task, load it first.\nSkills:";
    const REQUIRED: &[&str] = &["name"];

    fn properties() -> Value {
        json!({"name": {"type": "string"}, "arguments": {"type": "string"}})
    }

    fn row(&self, _: &Workspace) -> ToolCallUpdateFields {
        ToolCallUpdateFields::new()
            .title(format!("Load the skill {}", code_span(&self.name)))
            .kind(ToolKind::Read)
    }

    async fn run(self, cx: &ToolContext<'_>) -> Result<ToolOutput, ToolError> {
        let Some(skill) = cx.skills.named(&self.name, |it| it.is_for_model) else {
            let name = code_span(&self.name);
            return Err(ToolError::Other(match entries(cx.skills) {
                _ if cx.skills.named(&self.name, |_| true).is_some() => {
                    format!("Only the user can start {name}, as a slash command.")
                }
                entries if entries.is_empty() => "There are no skills.".to_owned(),
                entries => {
                    let others = listing::suggestions(&self.name, entries);
                    format!("There is no skill {name}. {others}")
                }
            }));
        };
        cx.start_action(Action::LoadSkill(&skill.name), "", &skill.name)
            .await?;
        let loading = load(
            skill,
            &self.arguments,
            cx.skills,
            cx.workspace,
            cx.permissions,
        );
        let pieces = cx.until_stopped(loading).await?.map_err(ToolError::Other)?;

        let (mut text, mut notes) = (String::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Text(part) => text += &part,
                Piece::Shell(line) | Piece::Unquotable(line) => {
                    text += &format!("!`{line}`");
                    notes = vec![NOT_RUN.to_owned()];
                }
            }
        }
        Ok(ToolOutput::success(with_notes(&text, &notes)))
    }
}

/// The skill's text as it is now, with the `arguments` filled in. Nothing is run.
/// The user is warned of what the file asks for in vain.
pub(crate) async fn load(
    skill: &Skill,
    arguments: &str,
    skills: &Skills,
    workspace: &Workspace,
    permissions: &Arc<Permissions>,
) -> Result<Vec<Piece>, String> {
    if skill.wants_grants {
        permissions.warn_once(NO_GRANTS.to_owned());
    }
    if !skill.unsupported.is_empty() {
        let (path, keys) = (visible_path(&skill.path), skill.unsupported.join("`, `"));
        permissions.warn_once(format!(
            "{path}: it is used without `{keys}`, which only Claude Code applies."
        ));
    }
    let (skill, arguments, project) = (skill.clone(), arguments.to_owned(), skills.project.clone());
    let (workspace, permissions) = (workspace.clone(), Arc::clone(permissions));
    let loading = tokio::task::spawn_blocking(move || {
        let body = skill.body(&|real| permissions.may_load(real, &workspace))?;
        let place = |path: &std::path::Path| workspace.absolute(&path.to_string_lossy());
        let folder = place(
            skill
                .folder
                .as_deref()
                .or(skill.path.parent())
                .unwrap_or(&project),
        );
        let project = place(&project);
        let values = template::Values {
            arguments: &arguments,
            names: &skill.argument_names,
            skill_folder: &folder.to_string_lossy(),
            project_folder: &project.to_string_lossy(),
        };
        let mut pieces = template::fill(&body, &values)?;
        let place = match &skill.folder {
            None => return Ok(pieces),
            Some(_) if folder.is_dir() => format!("are in {}", visible_path(&folder)),
            Some(_) => "are not in your copy, as git ignores them and `.worktreeinclude` does not name them".to_owned(),
        };
        pieces.insert(0, Piece::Text(format!("[This skill's files {place}.]\n\n")));
        Ok(pieces)
    });
    loading.await.map_err(|error| error.to_string())?
}
