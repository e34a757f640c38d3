//! The entry of `projects` that applies to a workspace.

use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use crate::agents::Context;
use crate::changes::{Result, blocking};
use crate::config::ProjectConfig;
use crate::text::display::visible_path;
use crate::workspace::follow_links;

/// The usual tests, and the files that say how tests are run.
const PROTECTED: &str = "test/ tests/ __tests__/ spec/ *_test.* *_spec.* *.test.* *.spec.* \
    test_*.py conftest.py Cargo.toml package.json pyproject.toml setup.cfg tox.ini pytest.ini \
    go.mod pom.xml build.gradle* Gemfile CMakeLists.txt Makefile justfile";

#[derive(Debug, Clone)]
pub(super) struct Settings {
    /// The real path of the session's working directory.
    pub(super) cwd: PathBuf,
    /// Its `folder` is a real path. Without an entry, that is `cwd`.
    pub(super) project: ProjectConfig,
}

impl Settings {
    /// Those of the innermost project that has the session's working directory.
    pub(super) async fn find(cx: &Context) -> Result<Self> {
        let cwd = cx.services.workspace.cwd().to_owned();
        let mut projects = cx.services.changes.projects.clone();
        blocking(move || {
            let real = |path: &Path| follow_links(path).unwrap_or_else(|| path.to_owned());
            let cwd = real(&cwd);
            projects
                .iter_mut()
                .for_each(|it| it.folder = real(&it.folder));
            projects.retain(|it| cwd.starts_with(&it.folder));
            let project = (projects.into_iter()).max_by_key(|it| it.folder.as_os_str().len());
            let project = project.unwrap_or_else(|| ProjectConfig {
                folder: cwd.clone(),
                setup: None,
                check: None,
                protect: None,
            });
            Ok(Self { cwd, project })
        })
        .await
    }

    /// The names of those of `paths` that `protect` covers. Its patterns start at the project's folder.
    pub(super) fn protected(&self, paths: &[PathBuf]) -> Vec<String> {
        let mut patterns = GitignoreBuilder::new("");
        let own = self
            .project
            .protect
            .as_ref()
            .map(|all| all.iter().map(|it| &**it).collect());
        for pattern in own.unwrap_or_else(|| Vec::from_iter(PROTECTED.split(' '))) {
            // The configuration has checked each pattern.
            let _ = patterns.add_line(None, pattern);
        }
        let patterns = patterns.build().ok();
        let names = paths.iter().filter_map(|path| {
            let mut folders = self.project.folder.ancestors();
            let name = folders.find_map(|folder| path.strip_prefix(folder).ok())?;
            let found = patterns.as_ref()?.matched_path_or_any_parents(name, false);
            found.is_ignore().then(|| visible_path(name))
        });
        names.collect()
    }
}
