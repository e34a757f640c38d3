//! Finds a session's skills and commands.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::files::{self, MayLoad, Wanted};
use super::folders::UserFolders;
use super::skill::Skill;
use crate::config::error::Diagnostic;
use crate::config::names::quoted;

const SKILL_FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
const COMMAND_FOLDER: &str = ".claude/commands";

/// The skills and commands of one project and its user.
#[derive(Debug, Default)]
pub(crate) struct Skills {
    /// Skills come before commands, and the project's before the user's.
    pub(crate) all: Vec<Skill>,
    /// The real paths of the folders that hold the skills' own files.
    pub(crate) folders: BTreeSet<PathBuf>,
    /// The top of the project.
    pub(crate) project: PathBuf,
    /// The files whose name an earlier one has.
    pub(crate) hidden: Vec<PathBuf>,
    pub(crate) warnings: Vec<String>,
}

/// A folder of skills or of commands.
struct Source<'a> {
    folder: PathBuf,
    wanted: Wanted,
    boundary: Option<&'a Path>,
}

impl Skills {
    /// Blocks on the disk.
    pub(crate) fn find(user: &UserFolders, cwd: &Path, may_load: MayLoad<'_>) -> Self {
        let project = user.project(cwd);
        let source = |folder, wanted, boundary| Source {
            folder,
            wanted,
            boundary,
        };
        let named = (user.skills.iter()).map(|it| source(it.clone(), Wanted::Skills, None));
        let usual = (user.roots(&project).filter(|_| !user.omits_default_skills)).flat_map(
            |(root, boundary)| {
                SKILL_FOLDERS.map(|it| source(root.join(it), Wanted::Skills, boundary))
            },
        );
        let commands = (user.roots(&project))
            .map(|(root, boundary)| source(root.join(COMMAND_FOLDER), Wanted::Markdown, boundary));

        let (mut skills, mut sources_by_name) = (Self::default(), HashMap::new());
        for (number, source) in named.chain(usual).chain(commands).enumerate() {
            let Source {
                folder,
                wanted,
                boundary,
            } = &source;
            for path in files::list(folder, *wanted, *boundary, &mut skills.warnings) {
                let mut warnings = Vec::new();
                let read = source
                    .read(&path, may_load, &mut warnings)
                    .and_then(|skill| {
                        match sources_by_name.insert(skill.name.to_lowercase(), number) {
                            None => Ok(Some(skill)),
                            // A project's skill hides the user's, or is linked from a second folder.
                            Some(earlier) if earlier < number => Ok(None),
                            Some(_) => Err(Diagnostic::new(format!(
                                "the name {} is taken; rename one of the two",
                                quoted(&skill.name)
                            ))),
                        }
                    });
                let line = |it: Diagnostic| it.in_file(Some(&path)).to_string();
                match read {
                    Ok(None) => skills.hidden.push(path),
                    Ok(Some(skill)) => {
                        skills.warnings.extend(warnings.into_iter().map(line));
                        skills
                            .folders
                            .extend(readable_folder(&skill, boundary.is_none()));
                        skills.all.push(skill);
                    }
                    Err(error) => skills.warnings.push(line(error) + " (it is left out)"),
                }
            }
        }
        // A link could make a whole project, or the home folder, a skill's own.
        let home = user.home.as_ref().and_then(|it| it.canonicalize().ok());
        let holds = |folder: &Path| {
            home.iter()
                .chain([&project.cwd])
                .any(|it| it.starts_with(folder))
        };
        skills.folders.retain(|folder| !holds(folder));
        files::limit_warnings(&mut skills.warnings, "skills and commands");
        skills.project = project.top;
        skills
    }

    /// The skill with this name, or else the only one with this alias.
    pub(crate) fn named(&self, name: &str, is_usable: impl Fn(&Skill) -> bool) -> Option<&Skill> {
        let name = name.trim().trim_start_matches('/').to_lowercase();
        let usable = || self.all.iter().filter(|it| is_usable(it));
        usable()
            .find(|it| it.name.to_lowercase() == name)
            .or_else(|| {
                let mut found = usable().filter(|it| it.alias.to_lowercase() == name);
                found.next().filter(|_| found.next().is_none())
            })
    }
}

impl Source<'_> {
    fn read(
        &self,
        path: &Path,
        may_load: MayLoad<'_>,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Skill, Diagnostic> {
        let own_folder = path.parent().filter(|_| self.wanted == Wanted::Skills);
        let name = match own_folder {
            Some(folder) => folder.file_name().unwrap_or_default().into(),
            None => (path.strip_prefix(&self.folder).unwrap_or(path)).with_extension(""),
        };
        let name = name.to_string_lossy();
        let words = Vec::from_iter(name.split(std::path::is_separator));
        let mut skill = Skill::read(&words, path, self.boundary, may_load, warnings)?;
        skill.folder = own_folder.and_then(|it| it.canonicalize().ok());
        Ok(skill)
    }
}

/// A whole folder of skills where possible, since each costs the sandbox a mount.
/// A project's link makes no other folder readable.
fn readable_folder(skill: &Skill, is_users: bool) -> Option<PathBuf> {
    let own = skill.folder.as_deref()?;
    let is_collection = |it: &&Path| SKILL_FOLDERS.iter().any(|name| it.ends_with(name));
    let collection = own.ancestors().find(is_collection);
    collection.or(is_users.then_some(own)).map(Path::to_owned)
}
