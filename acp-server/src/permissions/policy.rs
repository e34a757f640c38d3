//! The permission policy, as a pure function.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::ToolKind;

use super::command::Command;
use super::grant::{Action, Grant};
use super::rules::Rules;
use crate::config::PermissionMode::{self, AcceptEdits, AllowAll, Ask, ReadOnly, Sandboxed};
use crate::config::{AcpPermission, Effect};
use crate::workspace::{Side, Target};

/// Who wants to act. An external agent comes with its name and its `permission:` setting.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Actor<'a> {
    ModelAgent,
    ExternalSubagent(&'a str, AcpPermission),
    ExternalLead(&'a str, AcpPermission),
}

impl Actor<'_> {
    /// An external lead has modes of its own, so the session's mode applies to it only
    /// where the user has chosen to be asked less.
    fn is_subject_to(self, mode: PermissionMode) -> bool {
        !matches!((self, mode), (Self::ExternalLead(..), Ask | ReadOnly))
    }
}

/// What the policy says of an action, from the least strict to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Allow,
    Ask,
    Deny,
}

/// All that a decision depends on.
#[derive(Debug, Clone, Default)]
pub(super) struct Policy {
    pub(super) mode: PermissionMode,
    pub(super) rules: Arc<Rules>,
    pub(super) grants: Vec<Grant>,
    /// The real paths of folders outside the workspace that any agent may read.
    pub(super) readable: Arc<BTreeSet<PathBuf>>,
    /// Whether nobody can answer a question.
    pub(super) is_unattended: bool,
}

impl Policy {
    /// The first line that matches decides.
    pub(super) fn decide(&self, actor: Actor<'_>, action: Action<'_>) -> Decision {
        let (agent, setting) = match actor {
            Actor::ModelAgent => (None, AcpPermission::Ask),
            Actor::ExternalSubagent(name, setting) | Actor::ExternalLead(name, setting) => {
                (Some(name), setting)
            }
        };
        // An MCP server's claim that a tool only reads cannot be checked, so no MCP call counts.
        let only_reads = matches!(
            action,
            Action::Read(_) | Action::ReadUnknown | Action::Delegate(_) | Action::LoadSkill(_)
        ) || agent.is_none()
            && matches!(action, Action::Fetch(_) | Action::FetchPrivate(..));
        let is_ruled = |effect| self.rules.restriction(effect, action).is_some();
        // In the sandbox, a command that cannot be read is no reason to ask.
        let is_confined = self.mode == Sandboxed
            && agent.is_none()
            && matches!(action, Action::Run(it) | Action::Check(it) if it.is_confined);
        let may_evade = |effect| !is_confined && self.rules.may_be_evaded(effect, action);
        let is_allowed = match (setting, self.mode, action) {
            _ if is_ruled(Effect::Deny) => return Decision::Deny,
            (_, ReadOnly, _) if actor.is_subject_to(ReadOnly) && !only_reads => {
                return Decision::Deny;
            }
            (_, _, Action::Change(target)) if target.side == Side::Original => {
                return Decision::Deny;
            }
            // `reject` is for the agent's own requests, and does not keep it from starting.
            (AcpPermission::Reject, ..) if !matches!(action, Action::Start(_)) => {
                return Decision::Deny;
            }
            _ if may_evade(Effect::Deny) => self.is_granted_exactly(action),
            (_, AllowAll, _) => true,
            // A task has asked already, before the start of its agent.
            _ if is_ruled(Effect::Ask) && !matches!(action, Action::Start(_)) => false,
            _ if may_evade(Effect::Ask) => false,
            (AcpPermission::Allow, ..) | (_, _, Action::Delegate(_) | Action::LoadSkill(_)) => true,
            _ if !actor.is_subject_to(self.mode) => false,
            (_, Sandboxed, Action::Run(_) | Action::Check(_)) if agent.is_none() => {
                is_confined || self.is_granted_exactly(action)
            }
            (_, _, Action::Read(target)) if !self.guards(target) && is_own(target) => true,
            (_, _, Action::Read(target)) if self.is_readable(target) => true,
            (_, _, Action::Change(target)) if self.is_protected(target) => {
                let is_for_it = |it: &&Grant| matches!(it, Grant::ChangesUnder { .. });
                self.grants_of(agent)
                    .filter(is_for_it)
                    .any(|it| it.covers(action))
            }
            (_, _, Action::Change(target)) if !self.guards(target) && self.edits_freely(target) => {
                true
            }
            _ if self.grants_of(agent).any(|grant| grant.covers(action)) => true,
            (_, _, Action::Run(command) | Action::Check(command)) => {
                self.rules.names_exactly(command)
                    || self.rules.allows(action) && self.allows_files(actor, command)
            }
            _ => self.rules.allows(action),
        };
        if is_allowed {
            Decision::Allow
        } else {
            Decision::Ask
        }
    }

    /// The session's grants, and those that only this external agent has.
    fn grants_of<'a>(&'a self, agent: Option<&'a str>) -> impl Iterator<Item = &'a Grant> {
        self.grants.iter().map(move |grant| match grant {
            Grant::OfAgent(name, grant) if Some(&**name) == agent => grant,
            grant => grant,
        })
    }

    fn is_granted_exactly(&self, action: Action<'_>) -> bool {
        let counts = |it: &&Grant| {
            self.mode != Sandboxed || matches!(it, Grant::Unconfined(_) | Grant::OnHost(..))
        };
        self.grants
            .iter()
            .filter(counts)
            .any(|it| it.covers(action))
    }

    /// Whether the file is a secret that asks. Scripts from before that default must keep working.
    fn guards(&self, target: &Target) -> bool {
        target.is_secret && (!self.is_unattended || self.mode == Sandboxed)
    }

    /// Whether other programs would run what is written there, or the file holds these rules.
    fn is_protected(&self, target: &Target) -> bool {
        let holds_rules = target.side != Side::OwnCopy && self.rules.sources.contains(&target.real);
        target.in_git
            || holds_rules && (!self.is_unattended || self.mode == Sandboxed)
            || self.mode == Sandboxed && target.is_protected && target.side != Side::OwnCopy
    }

    fn is_readable(&self, target: &Target) -> bool {
        let mut folders = target.real.ancestors();
        !target.is_secret && !target.in_git && folders.any(|it| self.readable.contains(it))
    }

    fn edits_freely(&self, target: &Target) -> bool {
        target.side == Side::OwnCopy
            || target.in_workspace && matches!(self.mode, AcceptEdits | Sandboxed)
    }

    /// Whether the command's redirections would be allowed as reads and edits, and it shows no secret.
    fn allows_files(&self, actor: Actor<'_>, command: &Command) -> bool {
        let secrets = command.shown.iter().filter(|it| it.is_secret);
        let reads = command.redirected.iter().chain(secrets).map(Action::Read);
        let mut actions = reads.chain(command.written.iter().map(Action::Change));
        actions.all(|action| self.decide(actor, action) == Decision::Allow)
    }
}

fn is_own(target: &Target) -> bool {
    target.in_workspace || target.side == Side::OwnCopy
}

/// Names the modes that would have allowed a call of `kind` that the user was asked about.
pub(crate) fn modes_that_allow(kind: ToolKind) -> &'static str {
    match kind {
        ToolKind::Edit => "accept-edits (inside this folder) or allow-all",
        ToolKind::Execute => {
            "allow-all, or sandboxed if it can stay in the sandbox or on a host with `sandboxed: true`, and no `ask` rule names it"
        }
        _ => "allow-all",
    }
}
