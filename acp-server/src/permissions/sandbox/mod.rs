//! Decides what one agent's sandboxed commands may read and write.

mod hard_links;
mod scan;
mod survey;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

pub(super) use self::scan::Scanner;
use self::survey::{Survey, inode};
use super::Permissions;
use crate::changes::MaskedIndexes;
use crate::os::sandbox::{Access, Confinement, PathRules, Space, probe};
use crate::workspace::{Workspace, follow_links};

/// Below the home folder. Editors' settings and shells' histories often hold keys.
const CREDENTIALS: &str = ".ssh .gnupg .aws .azure .kube .oci .docker/config.json .config/gcloud \
    .config/gh .config/glab-cli .config/hub .config/op .config/rclone .config/containers/auth.json \
    .netrc .git-credentials .config/git/credentials .npmrc .yarnrc.yml .pypirc .pgpass .my.cnf \
    .cargo/credentials .cargo/credentials.toml .gem/credentials .cache/huggingface/token \
    .terraform.d/credentials.tfrc.json .vault-token .password-store .local/share/keyrings \
    .local/share/kwalletd .claude .claude.json .codex .gemini .qwen .cursor .local/share/opencode \
    .config/github-copilot .config/zed/settings.json .jetbrains/acp.json .config/acp-server \
    .local/share/acp-server .mozilla .config/google-chrome .config/chromium .config/BraveSoftware \
    .bash_history .zsh_history .local/share/fish/fish_history Library/Keychains Library/Cookies";
const SYSTEM_CREDENTIALS: [&str; 5] = [
    "/run/secrets",
    "/run/user",
    "/run/credentials",
    "/etc/shadow",
    "/etc/ssl/private",
];

/// One agent's sandbox. Nothing is made or tried before its first command.
#[derive(Debug, Default)]
pub(crate) struct Sandbox {
    space: OnceCell<Arc<Space>>,
    /// What it may read inside the data folder, besides its copy.
    readable: Vec<PathBuf>,
    indexes: Arc<MaskedIndexes>,
}

/// What one sandboxed command needs to start, and to be reported on.
pub(crate) type Confined = (Confinement, Protected);

/// The protected paths before a command, to find those that it creates.
pub(crate) struct Protected(BTreeSet<(PathBuf, Option<u64>)>);

impl Sandbox {
    pub(crate) fn reading(readable: Vec<PathBuf>) -> Self {
        Self {
            readable,
            ..Self::default()
        }
    }

    /// Another agent's, which works in the same files.
    pub(crate) fn beside(&self) -> Self {
        Self::reading(self.readable.clone())
    }

    /// `None` before the first command.
    pub(crate) fn space(&self) -> Option<Arc<Space>> {
        self.space.get().cloned()
    }

    /// How to start a command in `cwd`. Without a sandbox this is `None`, and the user is told why.
    pub(crate) async fn confine(
        &self,
        cwd: &Path,
        workspace: &Workspace,
        permissions: &Arc<Permissions>,
    ) -> Option<Confined> {
        let confined = async {
            probe::check().await?;
            let space = self
                .space
                .get_or_try_init(async || Space::new().await.map(Arc::new));
            let (space, readable) = (Arc::clone(space.await?), self.readable.clone());
            let (cwd, workspace, permissions) =
                (cwd.to_owned(), workspace.clone(), Arc::clone(permissions));
            let indexes = Arc::clone(&self.indexes);
            let built = spawn_blocking(move || {
                let survey = permissions.survey(&workspace)?;
                let mut paths = paths(&workspace, &permissions, &survey, readable)?;
                let own = workspace.own_folders();
                let hidden =
                    (survey.hidden.iter()).filter(|it| own.iter().any(|own| it.starts_with(own)));
                paths.stand_ins = indexes.for_hidden(hidden, space.folder());
                let protected = Protected::of(&survey);
                let cwd = follow_links(&cwd).unwrap_or(cwd);
                Ok((Confinement::new(&paths, &space, &cwd)?, protected))
            });
            built.await.unwrap_or_else(|error| Err(error.to_string()))
        };
        confined
            .await
            .map_err(|why: String| permissions.warn_of_no_sandbox(&why))
            .ok()
    }
}

impl Permissions {
    /// Whether this machine has a sandbox that holds. If not, the user is told why.
    pub(crate) async fn has_sandbox(&self) -> bool {
        (probe::check().await)
            .map_err(|why| self.warn_of_no_sandbox(&why))
            .is_ok()
    }

    fn warn_of_no_sandbox(&self, why: &str) {
        self.warn_once(format!("Commands ask, because there is no sandbox: {why}."));
    }
}

impl Protected {
    fn of(survey: &Survey) -> Self {
        let paths = survey.protected.iter().map(|(path, _)| path);
        Self(paths.map(|it| (it.clone(), inode(it))).collect())
    }

    /// The protected paths that have appeared in the user's own files since, which nothing can prevent.
    pub(crate) async fn created(
        self,
        workspace: &Workspace,
        permissions: &Arc<Permissions>,
    ) -> Vec<String> {
        let (workspace, permissions) = (workspace.clone(), Arc::clone(permissions));
        let found = spawn_blocking(move || {
            let (now, writable) = (
                Self::of(&permissions.survey(&workspace).ok()?),
                workspace.own_folders(),
            );
            let new = now.0.difference(&self.0).map(|(path, _)| path);
            let new = new.filter(|path| writable.iter().any(|it| path.starts_with(it)));
            // A copy's changes are judged when they land.
            let new = new.filter(|path| workspace.original_of(path).is_none());
            let mut outermost = Vec::from_iter(new);
            outermost.dedup_by(|inner, outer| inner.starts_with(outer));
            Some(
                outermost
                    .into_iter()
                    .map(|path| workspace.name(path.components().collect::<PathBuf>().as_path()))
                    .collect(),
            )
        });
        found.await.ok().flatten().unwrap_or_default()
    }
}

fn paths(
    workspace: &Workspace,
    permissions: &Permissions,
    survey: &Survey,
    readable: Vec<PathBuf>,
) -> Result<PathRules, String> {
    let real = |path: PathBuf| follow_links(&path);
    let home = env::home_dir().and_then(real);
    let mut writable = workspace.own_folders();
    if (home.as_ref()).is_some_and(|home| writable.iter().any(|it| home.starts_with(it))) {
        return Err(
            "the workspace holds your whole home folder; open a project's folder".to_owned(),
        );
    }
    let settings = &permissions.config.sandbox;
    for folder in &settings.writable {
        // A command could have put a link on the way to a folder inside another.
        let mut outer = writable
            .iter()
            .chain(&settings.writable)
            .filter(|it| *it != folder);
        if !outer.any(|it| folder.starts_with(it)) && !folder.starts_with(workspace.cwd()) {
            let _ = std::fs::create_dir_all(folder);
            writable.extend(real(folder.clone()));
        }
    }
    let mut paths = PathRules::default();
    paths.has_network = settings.network;

    // These matter only where they lie in the temporary folder, which is replaced.
    let programs = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .filter_map(real)
        .collect();
    let repositories = survey
        .protected
        .iter()
        .map(|it| it.1.clone())
        .filter(|it| it.ends_with(".git"))
        .collect();
    let in_tmp = [
        Vec::from_iter(home.clone()),
        programs,
        repositories,
        workspace.all_folders(),
    ]
    .concat();
    let tops = in_tmp.iter().filter_map(|it| {
        it.ancestors()
            .find(|it| it.parent() == Some(Path::new("/tmp")))
    });
    paths.add(Access::Read, tops.map(Path::to_owned).chain(readable));
    let for_all = Arc::clone(&permissions.policy.lock().readable);
    paths.add(Access::Read, for_all.iter().cloned());

    let credentials = home
        .iter()
        .flat_map(|home| CREDENTIALS.split(' ').map(|it| home.join(it)));
    let ours = [
        crate::config::saved_keys::file().ok(),
        permissions.config.file.clone(),
        permissions.project_rules.folder(),
    ];
    let stores = credentials
        .chain(SYSTEM_CREDENTIALS.map(Into::into))
        .chain(ours.into_iter().flatten());
    let mut stores: Vec<_> = stores.filter(|it| it.exists()).filter_map(real).collect();
    // A file of the project stays readable, or git would see it as changed. It is protected.
    stores.retain(|it| {
        !survey.protected.iter().any(|(path, _)| path == it)
            || !writable.iter().any(|root| it.starts_with(root))
    });
    if let Some(folder) = stores.iter().find(|it| writable.contains(it)) {
        let folder = crate::text::display::visible_path(folder);
        return Err(format!(
            "{folder} holds credentials or the server's data; work in another folder"
        ));
    }
    let rules = permissions.rules();
    let (frozen, writable): (Vec<_>, Vec<_>) = writable.into_iter().partition(|folder| {
        let original = workspace
            .original_of(folder)
            .unwrap_or_else(|| folder.clone());
        rules.restrictions(false).any(|it| it.matches(&original))
    });
    paths.add(Access::Read, frozen);
    let fixed = survey
        .fixed
        .iter()
        .chain(&stores)
        .flat_map(|it| it.ancestors().skip(1));
    paths.add(Access::Pin, fixed.map(Path::to_owned));
    paths.add(Access::Empty, stores);
    paths.add(Access::Write, writable);
    paths.add(
        Access::Protect,
        survey.protected.iter().map(|it| it.1.clone()),
    );
    paths.add(Access::Hide, survey.hidden.iter().cloned());
    Ok(paths)
}
