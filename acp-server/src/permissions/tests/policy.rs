//! Each mode's decisions.

use Action::{Change, Check, Delegate, Fetch, Read, ReadUnknown, Run, Start, Unknown};
use Actor::{ExternalLead, ExternalSubagent, ModelAgent};

use super::*;
use crate::config::AcpPermission as Setting;
use crate::workspace::Side;

/// In ask, accept-edits, read-only, allow-all and sandboxed: Yes, ? to ask, No.
fn letters(policy: &Policy, actor: Actor<'_>, action: Action<'_>) -> String {
    let letter = |mode| {
        ['Y', '?', 'N'][Policy {
            mode,
            ..policy.clone()
        }
        .decide(actor, action) as usize]
    };
    String::from_iter(PermissionMode::ALL.map(letter))
}

fn command(rig: &Rig, line: &str, is_confined: bool) -> Command {
    Command {
        is_confined,
        ..Command::new(line, &rig.workspace)
    }
}

#[test]
fn each_actor_and_action_has_its_decision_in_each_mode() {
    let rig = Rig::new(&[]);
    let [inside, git, outside, secret, protected] =
        &["a", ".git/a", "../a", ".env", ".vscode/tasks.json"].map(|it| rig.file(it, ""));
    let on = |side, target: &Target| Target {
        side,
        ..target.clone()
    };
    let (own, own_git) = (&on(Side::OwnCopy, inside), &on(Side::OwnCopy, git));
    let original = &on(Side::Original, inside);
    let (ls, free_ls) = (&command(&rig, "ls", true), &command(&rig, "ls", false));
    let mcp = Action::CallMcpTool {
        key: "a",
        name: "mcp__a__b",
        title: "b",
    };
    let (subagent, lead) = (|it| ExternalSubagent("a", it), |it| ExternalLead("a", it));
    let grants = [Change(inside), Run(ls), Start("a")].map(|it| Grant::usual(it).unwrap());
    // The second column is with `grants`.
    for (actor, action, plain, granted) in [
        (ModelAgent, Read(inside), "YYYYY", "YYYYY"),
        (ModelAgent, Read(outside), "???Y?", "???Y?"),
        (ModelAgent, Read(secret), "???Y?", "???Y?"),
        (ModelAgent, Change(inside), "?YNYY", "YYNYY"),
        (ModelAgent, Change(secret), "??NY?", "??NY?"),
        (ModelAgent, Change(protected), "?YNY?", "YYNY?"),
        (ModelAgent, Change(git), "??NY?", "??NY?"),
        (ModelAgent, Change(outside), "??NY?", "??NY?"),
        (ModelAgent, Run(ls), "??NYY", "YYNYY"),
        (ModelAgent, Run(free_ls), "??NY?", "YYNY?"),
        (ModelAgent, Check(ls), "??NYY", "YYNYY"),
        (ModelAgent, Check(free_ls), "??NY?", "YYNY?"),
        (ModelAgent, Change(own), "YYNYY", "YYNYY"),
        (ModelAgent, Change(own_git), "??NY?", "??NY?"),
        (ModelAgent, Change(original), "NNNNN", "NNNNN"),
        (ModelAgent, mcp, "??NY?", "??NY?"),
        (ModelAgent, Delegate("a"), "YYYYY", "YYYYY"),
        (subagent(Setting::Allow), Change(original), "NNNNN", "NNNNN"),
        (subagent(Setting::Ask), Read(inside), "YYYYY", "YYYYY"),
        (subagent(Setting::Ask), ReadUnknown, "???Y?", "???Y?"),
        (subagent(Setting::Ask), Change(inside), "?YNYY", "YYNYY"),
        (subagent(Setting::Ask), Unknown("x"), "??NY?", "??NY?"),
        (subagent(Setting::Ask), Fetch("a.com"), "??NY?", "??NY?"),
        (subagent(Setting::Ask), Start("a"), "??NY?", "YYNYY"),
        (subagent(Setting::Ask), Start("b"), "??NY?", "??NY?"),
        (subagent(Setting::Allow), ReadUnknown, "YYYYY", "YYYYY"),
        (subagent(Setting::Allow), Unknown("x"), "YYNYY", "YYNYY"),
        (subagent(Setting::Allow), Start("a"), "YYNYY", "YYNYY"),
        (subagent(Setting::Reject), Read(inside), "NNNNN", "NNNNN"),
        (subagent(Setting::Reject), Start("a"), "??NY?", "YYNYY"),
        (lead(Setting::Ask), Read(inside), "?Y?YY", "?Y?YY"),
        (lead(Setting::Ask), Change(inside), "?Y?YY", "?Y?YY"),
        (lead(Setting::Ask), Unknown("x"), "???Y?", "???Y?"),
        (lead(Setting::Allow), Unknown("x"), "YYYYY", "YYYYY"),
        (lead(Setting::Reject), Unknown("x"), "NNNNN", "NNNNN"),
    ] {
        for (grants, expected) in [(Vec::new(), plain), (grants.to_vec(), granted)] {
            let policy = Policy {
                grants,
                ..Policy::default()
            };
            assert_eq!(
                letters(&policy, actor, action),
                expected,
                "{actor:?} {action:?} {policy:?}"
            );
        }
    }
}

#[test]
fn deny_beats_ask_which_beats_allow_and_no_allow_lifts_the_sandbox() {
    use Effect::{Allow, Ask, Deny};
    for (effects, confined, free) in [
        (&[Allow][..], "YYNYY", "YYNY?"),
        (&[Allow, Ask], "??NY?", "??NY?"),
        (&[Allow, Ask, Deny], "NNNNN", "NNNNN"),
    ] {
        let rig = Rig::new(&Vec::from_iter(
            effects.iter().map(|it| (*it, "Bash(ls *)")),
        ));
        let policy = rig.permissions.policy.lock();
        let of = |is_confined| letters(&policy, ModelAgent, Run(&command(&rig, "ls", is_confined)));
        assert_eq!([of(true), of(false)], [confined, free], "{effects:?}");
    }
}

#[test]
fn with_nobody_to_ask_a_secret_is_read_except_in_the_sandbox() {
    let secret = Rig::new(&[]).file(".env", "");
    let policy = Policy {
        is_unattended: true,
        ..Policy::default()
    };
    assert_eq!(letters(&policy, ModelAgent, Read(&secret)), "YYYY?");
}

#[test]
fn a_grant_of_a_later_release_covers_nothing_and_is_kept() {
    let rig = Rig::new(&[]);
    let cwd = rig.workspace.cwd();
    let note = serde_json::json!({"mode": "ask", "cwd": cwd, "grants": [{"new": 1}, {"commands": {"prefix": "ls"}}]});
    rig.permissions
        .restore(serde_json::from_value(note.clone()).unwrap());
    assert_eq!(
        (rig.run("ls"), rig.run("id")),
        (Decision::Allow, Decision::Ask)
    );
    assert_eq!(serde_json::json!(rig.permissions.stored()), note);
}
