//! Decides whether an agent's action is allowed, denied, or put to the user.

mod command;
mod command_scope;
mod grant;
mod policy;
mod project_rules;
mod rules;
pub(crate) mod sandbox;
mod shell;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

pub(crate) use self::command::Command;
pub(crate) use self::grant::{Action, Grant};
use self::policy::Policy;
pub(crate) use self::policy::{Actor, Decision, modes_that_allow};
pub(crate) use self::project_rules::ProjectRules;
use self::rules::Rules;
pub(crate) use self::shell::leaves_a_job;
pub(crate) use crate::config::PermissionMode;
use crate::config::{Effect, ImportedRules, PermissionConfig, Rule};
use crate::text::display::code_span;
use crate::workspace::{Target, Workspace, follow_links, is_secret, passes_git};

/// The mode, the rules and the grants that a root session shares with its children.
#[derive(Debug, Default)]
pub(crate) struct Permissions {
    policy: Mutex<Policy>,
    pub(crate) config: PermissionConfig,
    /// The session's folder.
    cwd: PathBuf,
    project_rules: ProjectRules,
    changed: Notify,
    /// Marked whenever there is something new to store.
    unsaved: watch::Sender<()>,
    /// Each warning, and whether the user has had it.
    warnings: Mutex<BTreeMap<String, bool>>,
    scanner: Mutex<sandbox::Scanner>,
}

/// What a session keeps when it is reopened. No field is renamed or removed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct StoredPermissions {
    mode: String,
    /// The grants hold only in this folder.
    cwd: String,
    grants: Vec<Grant>,
}

/// What a question offers for later actions.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Offer {
    /// For this session.
    pub(crate) grant: Option<Grant>,
    /// For every session of this project.
    pub(crate) rule: Option<String>,
}

impl Permissions {
    pub(crate) fn new(config: PermissionConfig, cwd: &Path, project_rules: ProjectRules) -> Self {
        Self {
            policy: Mutex::new(Policy {
                mode: config.mode,
                is_unattended: config.is_unattended,
                ..Policy::default()
            }),
            config,
            cwd: cwd.to_owned(),
            project_rules,
            ..Self::default()
        }
    }

    /// Takes up what a reopened session had. It never starts in `allow-all`.
    pub(crate) fn restore(&self, stored: StoredPermissions) {
        let mut policy = self.policy.lock();
        let mut modes = stored.mode.parse().into_iter().chain([policy.mode]);
        policy.mode = modes
            .find(|it| *it != PermissionMode::AllowAll)
            .unwrap_or_default();
        if stored.cwd == self.cwd.to_string_lossy() {
            policy.grants = stored.grants;
        }
    }

    pub(crate) fn stored(&self) -> StoredPermissions {
        let policy = self.policy.lock();
        let grants = policy
            .grants
            .iter()
            .filter(|it| serde_json::to_value(it).is_ok());
        StoredPermissions {
            mode: policy.mode.id().to_owned(),
            cwd: self.cwd.to_string_lossy().into_owned(),
            grants: grants.cloned().collect(),
        }
    }

    /// Has the mode stored even if it never changes, so that it outlasts the configuration's.
    pub(crate) fn keep_mode(&self) {
        self.unsaved.send_replace(());
    }

    /// Changes whenever [`Self::stored`] does.
    pub(crate) fn watch_stored(&self) -> watch::Receiver<()> {
        self.unsaved.subscribe()
    }

    /// Reads the rules anew, and gives a warning for each that cannot be used. Blocks on the disk.
    pub(crate) fn load_rules(&self) -> Vec<String> {
        let home = std::env::home_dir().filter(|it| it.is_absolute());
        let ImportedRules {
            mut rules,
            mut files,
            mut warnings,
        } = ImportedRules::read(&self.cwd, home.as_deref());
        rules.extend(self.config.rules.iter().cloned());
        warnings.extend(
            rules
                .iter()
                .filter_map(|it| it.absolute_by_mistake(&self.cwd, home.as_deref())),
        );
        files.extend(self.config.file.clone());
        let mut saved = (self.project_rules.read())
            .map_err(|it| warnings.push(it))
            .unwrap_or_default();
        for text in saved.remove(&self.project()).unwrap_or_default() {
            let rule = Rule::parse(&text, Effect::Allow, None, home.as_deref());
            rules.extend(rule.map_err(|why| warnings.push(format!("in permissions.json, {why}"))));
        }
        let rules = Arc::new(Rules::new(rules, &files, &self.cwd));
        self.policy.lock().rules = rules;
        self.changed.notify_waiters();
        warnings
    }

    fn project(&self) -> PathBuf {
        follow_links(&self.cwd).unwrap_or_else(|| self.cwd.clone())
    }

    fn rules(&self) -> Arc<Rules> {
        Arc::clone(&self.policy.lock().rules)
    }

    pub(crate) fn mode(&self) -> PermissionMode {
        self.policy.lock().mode
    }

    /// The new mode also applies to permission requests that are open.
    pub(crate) fn set_mode(&self, mode: PermissionMode) {
        if std::mem::replace(&mut self.policy.lock().mode, mode) != mode {
            self.unsaved.send_replace(());
        }
        self.changed.notify_waiters();
    }

    pub(crate) fn restricts_reads(&self) -> bool {
        self.policy.lock().rules.restrictions(true).next().is_some()
    }

    /// Lets every agent read these folders, which are real paths. Rules and secrets still count.
    pub(crate) fn allow_reading(&self, folders: impl IntoIterator<Item = PathBuf>) {
        Arc::make_mut(&mut self.policy.lock().readable).extend(folders);
    }

    /// Whether the file at a real path may go to a model as instructions or as a skill, which
    /// nobody is asked about. Blocks on the disk.
    pub(crate) fn may_load(&self, real: &Path, workspace: &Workspace) -> bool {
        let is_unruled = |mut file: Target| {
            self.add_hard_links(&mut file, workspace, &mut None);
            let (rules, read) = (self.rules(), Action::Read(&file));
            [Effect::Deny, Effect::Ask]
                .iter()
                .all(|it| rules.restriction(*it, read).is_none())
        };
        !is_secret(real)
            && (!passes_git(real) || passes_git(workspace.cwd()))
            && (!self.restricts_reads() || workspace.resolve_as_given(real).is_ok_and(is_unruled))
    }

    /// Whether a file must not go to a host: in some mode, reading it would be denied or would ask.
    pub(crate) fn keeps_here(&self, file: &Target) -> bool {
        let (rules, read) = (self.rules(), Action::Read(file));
        let is_ruled = |effect| rules.restriction(effect, read).is_some();
        is_ruled(Effect::Deny) || is_ruled(Effect::Ask) || file.is_secret && !rules.allows(read)
    }

    /// The `deny` and `ask` rules for files, as they were written.
    pub(crate) fn file_rules(&self) -> Vec<String> {
        self.rules().of_files().map(|it| it.text.clone()).collect()
    }

    /// Whether any edit in the workspace could need a question or be denied.
    pub(crate) fn asks_before_edits(&self) -> bool {
        self.mode() == PermissionMode::Ask || !self.file_rules().is_empty()
    }

    pub(crate) fn grant(&self, grant: Grant) {
        let mut policy = self.policy.lock();
        if !policy.grants.contains(&grant) {
            policy.grants.push(grant);
        }
        drop(policy);
        self.unsaved.send_replace(());
        self.changed.notify_waiters();
    }

    /// What a question about `action` can offer. Each part would have allowed this action.
    pub(crate) fn offer(&self, actor: Actor<'_>, action: Action<'_>) -> Offer {
        let policy = self.policy.lock().clone();
        let usual = Grant::usual(action);
        let special = match action {
            Action::Run(it) | Action::Check(it) => {
                Some(Grant::Unconfined(command_scope::CommandScope::of(&it.text)))
            }
            Action::Change(target) => Some(Grant::under(target)),
            _ => None,
        };
        let allows = |policy: Policy| policy.decide(actor, action) == Decision::Allow;
        let grant = usual.into_iter().chain(special).find(|grant| {
            let grants = vec![grant.clone()];
            allows(Policy {
                grants,
                ..policy.clone()
            })
        });
        let rule = grant.as_ref().and_then(Grant::rule).filter(|text| {
            let rules = Arc::new(Rules::new(
                Rule::parse(text, Effect::Allow, None, None),
                &policy.rules.sources,
                &self.cwd,
            ));
            self.project_rules.can_save()
                && !policy.rules.may_be_evaded(Effect::Deny, action)
                && allows(Policy {
                    rules,
                    grants: Vec::new(),
                    ..policy.clone()
                })
        });
        Offer { grant, rule }
    }

    /// Allows `rule` in every session of this project, this one included.
    pub(crate) async fn save_rule(self: &Arc<Self>, rule: String) {
        let this = Arc::clone(self);
        let save = move || {
            let saved = this.project_rules.change(|saved| {
                let rules = saved.entry(this.project()).or_default();
                rules.extend(Some(rule).filter(|it| !rules.contains(it)));
            });
            match saved {
                Ok(()) => drop(this.load_rules()),
                Err(why) => this.warn_once(format!("The rule was not saved: {why}.")),
            }
        };
        drop(tokio::task::spawn_blocking(save).await);
    }

    /// The policy's decision at this moment. The mode can change during any wait.
    pub(crate) fn decide(&self, actor: Actor<'_>, action: Action<'_>) -> Decision {
        let policy = self.policy.lock();
        let decision = policy.decide(actor, action);
        if let Action::Read(target) | Action::Change(target) = action
            && target.is_secret
            && policy.is_unattended
            && decision == Decision::Allow
            && (Policy {
                is_unattended: false,
                ..policy.clone()
            })
            .decide(actor, action)
                != decision
        {
            self.warn_once(format!(
                "{} may hold secrets, and was read with nobody to ask. To prevent that, add a \
                 `deny` rule.",
                code_span(&target.name)
            ));
        }
        decision
    }

    /// Whether a search of `root`, which is allowed, leaves out `file`.
    pub(crate) fn withholds(&self, file: &Target, root: &Target, shows_text: bool) -> bool {
        let rules = self.rules();
        let is_ruled = |effect, it| rules.restriction(effect, Action::Read(it)).is_some();
        let asks_apart =
            || file.is_secret || is_ruled(Effect::Ask, file) && !is_ruled(Effect::Ask, root);
        is_ruled(Effect::Deny, file)
            || shows_text
                && file.real != root.real
                && asks_apart()
                && self.decide(Actor::ModelAgent, Action::Read(file)) != Decision::Allow
    }

    pub(crate) fn warn_once(&self, warning: String) {
        self.warnings.lock().entry(warning).or_default();
    }

    /// The warnings that the user has not had yet.
    pub(crate) fn take_warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.lock();
        let new = (warnings.iter_mut()).filter_map(|(text, is_told)| {
            (!std::mem::replace(is_told, true)).then(|| text.clone())
        });
        new.collect()
    }

    /// The `deny` rule that refuses the action, as a clause.
    pub(crate) fn denial(&self, action: Action<'_>) -> Option<String> {
        let rules = self.rules();
        let rule = rules.restriction(Effect::Deny, action)?;
        Some(format!(
            "the user's rule {} denies it",
            code_span(&rule.text)
        ))
    }

    /// Waits until `decide` allows or denies. It is called at once, and again after each
    /// change of the mode, the rules or the grants.
    pub(crate) async fn settled<F: Future<Output = Decision>>(
        &self,
        decide: impl Fn() -> F,
    ) -> Decision {
        loop {
            let changed = self.changed.notified();
            match decide().await {
                Decision::Ask => changed.await,
                decision => return decision,
            }
        }
    }
}
