//! The permission policy, as a pure function.

use acp_schema::ToolKind;

use super::grant::{Action, Grant};
use super::mode::PermissionMode::{self, AcceptEdits, AllowAll, Ask, ReadOnly};
use crate::config::AcpPermission;
use crate::workspace::{Side, Target};

/// Who wants to act. An external agent comes with its `permission:` setting.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Actor {
    ModelAgent,
    ExternalSubagent(AcpPermission),
    ExternalLead(AcpPermission),
}

impl Actor {
    /// An external lead has modes of its own, so the session's mode applies to it only
    /// where the user has chosen to be asked less.
    pub(crate) fn is_subject_to(self, mode: PermissionMode) -> bool {
        !matches!((self, mode), (Self::ExternalLead(_), Ask | ReadOnly))
    }
}

/// What the policy says of an action, from the least strict to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Decision {
    Allow,
    Ask,
    Deny,
}

/// The first rule that matches decides.
pub(super) fn decide(
    actor: Actor,
    action: Action<'_>,
    mode: PermissionMode,
    grants: &[Grant],
) -> Decision {
    let setting = match actor {
        Actor::ModelAgent => AcpPermission::Ask,
        Actor::ExternalSubagent(setting) | Actor::ExternalLead(setting) => setting,
    };
    // An MCP server's claim that a tool only reads cannot be checked, so no MCP call counts.
    let only_reads = matches!(action, Action::Read(_) | Action::ReadUnknown);
    match (setting, mode, action) {
        (_, ReadOnly, _) if actor.is_subject_to(mode) && !only_reads => Decision::Deny,
        (_, _, Action::Change(target)) if target.side == Side::Original => Decision::Deny,
        (AcpPermission::Allow, ..) => Decision::Allow,
        // `reject` is for the agent's own requests, and does not keep it from starting.
        (AcpPermission::Reject, ..) if !matches!(action, Action::Start(_)) => Decision::Deny,
        _ if !actor.is_subject_to(mode) => Decision::Ask,
        (_, AllowAll, _) => Decision::Allow,
        (_, _, Action::Read(target)) if target.in_workspace => Decision::Allow,
        (_, _, Action::Read(target)) if target.side == Side::OwnCopy => Decision::Allow,
        (_, _, Action::Change(target)) if target.side == Side::OwnCopy && !target.in_git => {
            Decision::Allow
        }
        (_, AcceptEdits, Action::Change(target)) if target.is_ordinary() => Decision::Allow,
        _ if grants.iter().any(|grant| grant.covers(action)) => Decision::Allow,
        _ => Decision::Ask,
    }
}

/// Names the modes that would have allowed a call of `kind` that the user was asked about.
pub(crate) fn modes_that_allow(kind: ToolKind) -> String {
    let allows = |mode, action| decide(Actor::ModelAgent, action, mode, &[]) == Decision::Allow;
    let workspace_file = Target {
        in_workspace: true,
        ..Target::default()
    };
    let modes = PermissionMode::ALL.into_iter().filter_map(|mode| {
        if allows(mode, Action::Unknown) {
            return Some(mode.id().to_owned());
        }
        (kind == ToolKind::Edit && allows(mode, Action::Change(&workspace_file)))
            .then(|| format!("{} (inside this folder)", mode.id()))
    });
    modes.collect::<Vec<_>>().join(" or ")
}

#[cfg(test)]
mod tests {
    use AcpPermission as Setting;
    use Action::{CallMcpTool, Change, Read, ReadUnknown, Run, Start, Unknown};
    use Actor::{ExternalLead as Lead, ExternalSubagent as Subagent, ModelAgent};

    use super::*;

    #[test]
    fn each_actor_and_action_has_its_decision_in_each_mode() {
        let file = |in_workspace, in_git| Target {
            in_workspace,
            in_git,
            ..Target::default()
        };
        let (inside, git, outside) = (&file(true, false), &file(true, true), &file(false, false));
        let on = |side, target: &Target| Target {
            side,
            ..target.clone()
        };
        let (own, own_git) = (&on(Side::OwnCopy, inside), &on(Side::OwnCopy, git));
        let original = &on(Side::Original, inside);
        // In ask, accept-edits, read-only and allow-all: Yes, ? to ask, No.
        // The second column is with `grants`.
        let grants = [
            Grant::WorkspaceChanges,
            Grant::to_run("ls"),
            Grant::Start("a".into()),
        ];
        for (actor, action, plain, granted) in [
            (ModelAgent, Read(inside), "YYYY", "YYYY"),
            (ModelAgent, Read(outside), "???Y", "???Y"),
            (ModelAgent, Change(inside), "?YNY", "YYNY"),
            (ModelAgent, Change(git), "??NY", "??NY"),
            (ModelAgent, Change(outside), "??NY", "??NY"),
            (ModelAgent, Run("ls"), "??NY", "YYNY"),
            (ModelAgent, Action::Check("ls"), "??NY", "YYNY"),
            (ModelAgent, Change(own), "YYNY", "YYNY"),
            (ModelAgent, Change(own_git), "??NY", "??NY"),
            (ModelAgent, Change(original), "NNNN", "NNNN"),
            (Subagent(Setting::Allow), Change(original), "NNNN", "NNNN"),
            (ModelAgent, CallMcpTool("0/a"), "??NY", "??NY"),
            (Subagent(Setting::Ask), Read(inside), "YYYY", "YYYY"),
            (Subagent(Setting::Ask), ReadUnknown, "???Y", "???Y"),
            (Subagent(Setting::Ask), Change(inside), "?YNY", "YYNY"),
            (Subagent(Setting::Ask), Unknown, "??NY", "??NY"),
            (Subagent(Setting::Ask), Start("a"), "??NY", "YYNY"),
            (Subagent(Setting::Ask), Start("b"), "??NY", "??NY"),
            (Subagent(Setting::Allow), ReadUnknown, "YYYY", "YYYY"),
            (Subagent(Setting::Allow), Unknown, "YYNY", "YYNY"),
            (Subagent(Setting::Allow), Start("a"), "YYNY", "YYNY"),
            (Subagent(Setting::Reject), Read(inside), "NNNN", "NNNN"),
            (Subagent(Setting::Reject), Start("a"), "??NY", "YYNY"),
            (Lead(Setting::Ask), Read(inside), "?Y?Y", "?Y?Y"),
            (Lead(Setting::Ask), Change(inside), "?Y?Y", "?Y?Y"),
            (Lead(Setting::Ask), Unknown, "???Y", "???Y"),
            (Lead(Setting::Allow), Unknown, "YYYY", "YYYY"),
            (Lead(Setting::Reject), Unknown, "NNNN", "NNNN"),
        ] {
            for (grants, expected) in [(&[][..], plain), (&grants, granted)] {
                let letter = |mode| ['Y', '?', 'N'][decide(actor, action, mode, grants) as usize];
                let decisions = String::from_iter(PermissionMode::ALL.map(letter));
                assert_eq!(decisions, expected, "{actor:?} {action:?} {grants:?}");
            }
        }
    }

    #[test]
    fn the_modes_that_allow_a_call_are_named() {
        let for_edits = "accept-edits (inside this folder) or allow-all";
        assert_eq!(modes_that_allow(ToolKind::Edit), for_edits);
        assert_eq!(modes_that_allow(ToolKind::Read), "allow-all");
    }
}
