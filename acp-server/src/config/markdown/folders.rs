//! The folders in which instructions, skills, commands and agents are looked for.

use std::path::{Path, PathBuf};

use crate::config::error::Result;
use crate::config::loader::Loader;
use crate::config::section::{Ignored, Keys};
use crate::config::yaml::Node;
use crate::os::repository::top_of;

pub(in crate::config) const SKILLS_KEYS: Keys = Keys {
    of: "`skills`",
    known: &["paths", "include_default"],
    ignored: Ignored::AllButTypos,
};

/// The user's own folders, whose files may link to any place.
#[derive(Debug, Clone, Default)]
pub(crate) struct UserFolders {
    pub(super) home: Option<PathBuf>,
    pub(super) codex: Option<PathBuf>,
    /// The folder of `agents.yml`.
    pub(super) config: Option<PathBuf>,
    pub(super) skills: Vec<PathBuf>,
    pub(super) omits_default_skills: bool,
}

/// The folders from the top of a repository down to a session's. All are real paths.
#[derive(Debug, Clone)]
pub(super) struct ProjectFolders {
    /// No link or import of the project's may lead out of this.
    pub(super) top: PathBuf,
    pub(super) cwd: PathBuf,
    /// Innermost first, and without the home folder.
    pub(super) all: Vec<PathBuf>,
}

impl UserFolders {
    /// `skills` is the section of that name. Earlier releases ignored it, so it only gets warnings.
    pub(in crate::config) fn read(skills: Option<&Node>, loader: &mut Loader) -> Self {
        let env = &loader.env;
        let codex = env.var("CODEX_HOME").map(PathBuf::from);
        let file = (loader.file.as_ref()).or(env.default_config_file.as_ref());
        let mut folders = Self {
            home: env.home.clone(),
            codex: (codex.filter(|it| it.is_absolute()))
                .or_else(|| Some(env.home.as_ref()?.join(".codex"))),
            config: file.and_then(|it| Some(std::path::absolute(it).ok()?.parent()?.to_owned())),
            ..Self::default()
        };
        let read = skills.map(|node| folders.read_skills(node, loader));
        loader.or_warn(read.transpose(), "`skills` is ignored");
        folders
    }

    fn read_skills(&mut self, node: &Node, loader: &mut Loader) -> Result<()> {
        let section = SKILLS_KEYS.check(node, loader)?;
        self.omits_default_skills = section.read("include_default", Node::flag)? == Some(false);
        for item in section.get("paths").map_or(&[][..], Node::items) {
            let folder = item.text().and_then(|written| {
                let folder = match loader.resolve(written) {
                    _ if written.contains("://") => {
                        Err("skills are not loaded from a URL; copy them to a folder".to_owned())
                    }
                    Ok(path) if !path.is_dir() => Err(format!(
                        "{} is not a folder; check the path",
                        path.display()
                    )),
                    resolved => resolved,
                };
                folder.map_err(|message| item.diagnostic(message))
            });
            (self.skills).extend(loader.or_warn(folder, "this path is ignored"));
        }
        Ok(())
    }

    /// Blocks on the disk.
    pub(super) fn project(&self, cwd: &Path) -> ProjectFolders {
        let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
        let home = self.home.as_ref().and_then(|it| it.canonicalize().ok());
        let top = top_of(&cwd, home.as_deref()).unwrap_or(&cwd).to_owned();
        let all = cwd.ancestors().take_while(|it| it.starts_with(&top));
        let all = all.filter(|it| Some(*it) != home.as_deref());
        ProjectFolders {
            all: all.map(Path::to_owned).collect(),
            top,
            cwd,
        }
    }

    /// Each folder that may have a `.claude`, with its boundary. On a clash of names, the first wins.
    pub(super) fn roots<'a>(
        &'a self,
        project: &'a ProjectFolders,
    ) -> impl Iterator<Item = (&'a Path, Option<&'a Path>)> {
        let of_project = project.all.iter().map(|it| (&**it, Some(&*project.top)));
        of_project.chain(self.home.as_deref().map(|home| (home, None)))
    }
}
