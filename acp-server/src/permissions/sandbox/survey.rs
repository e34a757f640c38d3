//! Works out which paths around one agent must be hidden, and which must not change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::hard_links::{LinkedFile, hard_links, linked_files, linked_id};
use super::scan::Finding;
use crate::permissions::{Action, Actor, Decision, PermissionMode, Permissions};
use crate::workspace::{Target, Workspace, follow_links, guarded_paths};

/// All paths are real ones.
#[derive(Debug, Default)]
pub(super) struct Survey {
    pub(super) hidden: Vec<PathBuf>,
    /// Those of `hidden` that a rule names.
    ruled: Vec<PathBuf>,
    /// Each path that exists, with where it leads.
    pub(super) protected: BTreeSet<(PathBuf, PathBuf)>,
    /// The paths that would lose their cover if a folder above them were renamed.
    pub(super) fixed: Vec<PathBuf>,
}

impl Permissions {
    /// Blocks on the disk.
    pub(super) fn survey(&self, workspace: &Workspace) -> Result<Survey, String> {
        let (rules, folders) = (self.rules(), workspace.all_folders());
        let mut roots: Vec<_> = folders.iter().map(|it| (it.clone(), usize::MAX)).collect();
        let mut found = Vec::new();
        for (of_reads, finding) in [(true, Finding::Ruled), (false, Finding::ProtectedHere)] {
            for (start, rest) in rules.restrictions(of_reads).flat_map(|it| &it.places) {
                let depth = if rest.contains("**") {
                    usize::MAX
                } else {
                    rest.split('/').count()
                };
                match follow_links(start).filter(|it| it.exists()) {
                    Some(start) if matches!(&**rest, "" | "**") => found.push((finding, start)),
                    Some(start)
                        if start.is_dir() && !folders.iter().any(|it| start.starts_with(it)) =>
                    {
                        roots.extend(of_reads.then_some((start, depth)));
                    }
                    _ => {}
                }
            }
        }
        found.extend(self.scanner.lock().scan(roots, &rules, workspace)?);

        let mut survey = Survey::default();
        let mut protected = rules.sources.clone();
        let mut repositories = Vec::from_iter(
            folders
                .iter()
                .flat_map(|it| it.ancestors())
                .map(Path::to_owned),
        );
        for (finding, path) in found {
            let Some(real) = follow_links(&path) else {
                continue;
            };
            match finding {
                Finding::Ruled => survey.ruled.push(real),
                Finding::Secret if self.may_read(&path, workspace) => {}
                Finding::Secret | Finding::Unlisted => {
                    survey.fixed.push(real.clone());
                    survey.hidden.push(real);
                }
                Finding::ProtectedHere => protected.push(path),
                Finding::Protected => {
                    repositories.extend(
                        path.parent()
                            .filter(|_| path.ends_with(".git"))
                            .map(Path::to_owned),
                    );
                    survey.protected.insert((path, real));
                }
            }
        }
        protected.extend(repositories.iter().flat_map(|it| guarded_paths(it)));
        for path in protected.into_iter().filter(|it| it.exists()) {
            let Some(real) = follow_links(&path) else {
                continue;
            };
            // Hooks may lie in the workspace's own folder, which must stay writable.
            if !folders.iter().any(|it| it.starts_with(&real)) {
                survey.fixed.extend(
                    (!crate::workspace::is_protected(
                        real.file_name().unwrap_or_default().as_ref(),
                    ))
                    .then(|| real.clone()),
                );
                survey.protected.insert((real.clone(), real));
            }
        }
        survey.ruled.extend(hard_links(&survey.ruled, &folders));
        survey.fixed.extend(survey.ruled.iter().cloned());
        survey.hidden.extend(survey.ruled.iter().cloned());
        Ok(survey)
    }

    /// The real paths of the files that no copy gets, since git would show them there.
    /// Blocks on the disk.
    pub(crate) fn kept_from_copies(&self, workspace: &Workspace) -> Result<Vec<PathBuf>, String> {
        Ok(match self.mode() {
            PermissionMode::Sandboxed => self.survey(workspace)?.hidden,
            _ if self.restricts_reads() => self.survey(workspace)?.ruled,
            _ => Vec::new(),
        })
    }

    /// Whether a rule or a grant has opened this secret.
    fn may_read(&self, path: &Path, workspace: &Workspace) -> bool {
        let target = workspace.resolve_as_given(path);
        target.is_ok_and(|it| self.decide(Actor::ModelAgent, Action::Read(&it)) == Decision::Allow)
    }

    /// Gives a file the names of its hard links that a rule covers. Blocks on the disk.
    /// `ruled` keeps those files for further calls.
    pub(crate) fn add_hard_links(
        &self,
        target: &mut Target,
        workspace: &Workspace,
        ruled: &mut Option<Vec<LinkedFile>>,
    ) {
        if !self.restricts_reads() {
            return;
        }
        let Some(id) = linked_id(&target.real) else {
            return;
        };
        let survey = || linked_files(&self.survey(workspace).unwrap_or_default().ruled);
        let twins = ruled
            .get_or_insert_with(survey)
            .iter()
            .filter(|it| it.0 == id);
        let names =
            twins.map(|(_, path)| workspace.original_of(path).unwrap_or_else(|| path.clone()));
        target.other_names.extend(names);
    }
}

/// Tells a file from another that has taken its name.
pub(super) fn inode(_path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::ino(&_path.metadata().ok()?));
    #[cfg(not(unix))]
    None
}
