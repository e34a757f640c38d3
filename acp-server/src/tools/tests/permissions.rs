//! Modes, paths and "always allow".

use std::{fs, future};

use super::rig::{Rig, bash, edit, glob, grep, read, texts, write};
use crate::permissions::PermissionMode;
use crate::tools::PermissionAnswer;
use crate::workspace::Workspace;

fn linked(mode: PermissionMode) -> Rig {
    let rig = Rig::new(mode)
        .with("f", "a")
        .with(".git/config", "a")
        .with("../extra/f", "a")
        .with("../out/f", "classified")
        .with("../out/sub/g", "a");
    rig.link("link", "../out/f");
    rig.link("folder", "../out/sub");
    rig.link("dangling", "../out/new");
    rig.link("settings", ".git/config");
    rig
}

#[test]
fn modes_are_parsed_by_id() {
    for mode in PermissionMode::ALL {
        assert_eq!(mode.id().parse(), Ok(mode));
    }
    let error = "yes".parse::<PermissionMode>().unwrap_err();
    assert!(error.ends_with("ask, accept-edits, read-only, allow-all"));
}

#[tokio::test]
async fn each_mode_allows_asks_or_refuses() {
    // In ask, accept-edits, read-only and allow-all: Yes, ? for a prompt, No.
    for (request, expected) in [
        (read("f"), "YYYY"),
        (read("../ws/f"), "YYYY"),
        (read("../extra/f"), "YYYY"),
        (read(".git/config"), "YYYY"),
        (read("../ws-sibling/f"), "???Y"),
        (read("link"), "???Y"),
        (read("folder/../f"), "???Y"),
        (read("none/../link"), "???Y"),
        (glob("../out/*"), "???Y"),
        (glob("folder/*"), "???Y"),
        (grep("a", "folder", ""), "???Y"),
        (edit("f", "a", "b"), "?YNY"),
        (write("../extra/new", ""), "?YNY"),
        (write("dangling", ""), "??NY"),
        (write("folder/new/f", ""), "??NY"),
        (write(".git/hooks/pre-commit", ""), "??NY"),
        (write("sub/.GIT", ""), "??NY"),
        (write("settings", ""), "??NY"),
        (bash("true"), "??NY"),
    ] {
        let mut verdicts = String::new();
        for mode in PermissionMode::ALL {
            let outcome = linked(mode)
                .answer(request.clone(), PermissionAnswer::Rejected)
                .await;
            verdicts.push(match outcome.asked {
                Some(_) => '?',
                None if outcome.output.text.contains("read-only") => 'N',
                None => 'Y',
            });
        }
        assert_eq!(verdicts, expected, "{request:?}");
    }
}

#[tokio::test]
async fn a_rejection_reveals_nothing_about_an_outside_file() {
    let rig = linked(PermissionMode::AcceptEdits);
    let rejected = rig.answer(read("link"), PermissionAnswer::Rejected).await;
    assert!(texts(&rejected.shown[0]).contains("/out/f"));
    for request in [
        read("../out/none"),
        edit("link", "classified", "x"),
        edit("link", "wrong guess", "x"),
        edit("../out/none", "a", "b"),
        write("../out", ""),
        grep("classified", "../out", ""),
    ] {
        let outcome = rig.answer(request, PermissionAnswer::Rejected).await;
        assert_eq!(outcome.output, rejected.output);
    }
    assert_eq!(rig.text("link"), "classified");
}

#[tokio::test]
async fn always_allow_covers_what_its_label_says() {
    #[rustfmt::skip]
    let cases = [
        (write("a", ""), "edits in the workspace", edit("f", "a", "b"),
            vec![write(".git/config", ""), write("link", ""), bash("true")]),
        (read("folder/g"), "/out/sub", glob("folder/*"), vec![read("link"), write("folder/g", "")]),
        (write("dangling", ""), "/out", read("link"), vec![write("../out/.git/config", ""), write("../g", "")]),
        (bash("ls"), "`ls` commands", bash("ls -l f"), vec![bash("ls; true"), bash("ls > f")]),
        (bash("echo a"), "this exact command", bash("echo a"), vec![bash("echo b")]),
    ];
    for (granted, label, covered, others) in cases {
        let rig = linked(PermissionMode::Ask);
        rig.answer(granted.clone(), PermissionAnswer::Once)
            .await
            .success();
        let asked = rig
            .answer(granted, PermissionAnswer::Always)
            .await
            .asked
            .unwrap();
        assert!(asked.ends_with(label), "{asked}");
        rig.call(covered).await.success();
        for other in others {
            rig.answer(other, PermissionAnswer::Rejected)
                .await
                .assert_error("rejected");
        }
    }
}

#[tokio::test]
async fn only_a_timely_allow_in_a_fitting_mode_permits() {
    type Meanwhile = fn(&Rig);
    #[rustfmt::skip]
    let cases: [(Meanwhile, _, _); 6] = [
        (|_| {}, Some(PermissionAnswer::Withdrawn), "cancelled"),
        (|_| {}, Some(PermissionAnswer::Cancelled), "cancelled"),
        (|rig| rig.stop.cancel(), None, "Stopped"),
        (|rig| rig.stop.cancel(), Some(PermissionAnswer::Always), "Stopped"),
        (|rig| rig.permissions.set_mode(PermissionMode::ReadOnly), Some(PermissionAnswer::Always), "read-only"),
        (|rig| rig.permissions.set_mode(PermissionMode::AllowAll), Some(PermissionAnswer::Rejected), "rejected"),
    ];
    for (meanwhile, answer, expected) in cases {
        for request in [write("new", ""), bash("touch new")] {
            let rig = Rig::new(PermissionMode::Ask);
            let decide = || async {
                meanwhile(&rig);
                match answer {
                    Some(answer) => answer,
                    None => future::pending().await,
                }
            };
            rig.when_asked(request, decide).await.assert_error(expected);
            assert!(!rig.path("new").exists());
        }
    }
}

#[tokio::test]
async fn a_link_that_moves_during_the_prompt_is_not_followed() {
    for request in [read("link"), write("link", "b")] {
        let rig = linked(PermissionMode::Ask);
        let decide = || async {
            fs::remove_file(rig.path("../out/f")).unwrap();
            rig.link("../out/f", "sub/g");
            PermissionAnswer::Once
        };
        rig.when_asked(request, decide).await.assert_error("moved");
        assert_eq!(rig.text("../out/sub/g"), "a");
    }
}

#[tokio::test]
async fn a_linked_git_folder_is_protected_under_its_own_name() {
    let rig = Rig::new(PermissionMode::AcceptEdits).with("store/config", "");
    rig.link(".git", "store");
    let outcome = rig
        .answer(write("store/config", "a"), PermissionAnswer::Rejected)
        .await;
    outcome.assert_error("rejected");
}

#[tokio::test]
async fn a_grant_from_above_does_not_reach_a_linked_git_folder() {
    let rig = Rig::new(PermissionMode::AcceptEdits).with("store/config", "");
    rig.link(".git", "store");
    let granted = rig
        .answer(write("../f", ""), PermissionAnswer::Always)
        .await;
    granted.success();

    let outcome = rig
        .answer(write(".git/config", "a"), PermissionAnswer::Rejected)
        .await;
    outcome.assert_error("rejected");
}

/// In a worktree or a submodule, `.git` is a file.
#[tokio::test]
async fn a_grant_for_a_git_file_covers_that_file_alone() {
    let rig = Rig::new(PermissionMode::Ask).with(".git", "a");
    let granted = rig
        .answer(write(".git", "b"), PermissionAnswer::Always)
        .await;
    granted.success();

    rig.call(write(".git", "c")).await.success();
    let outcome = rig.answer(write("f", ""), PermissionAnswer::Rejected).await;
    outcome.assert_error("rejected");
}

#[tokio::test]
async fn a_workspace_behind_a_link_keeps_its_spelling() {
    let mut rig = Rig::new(PermissionMode::AcceptEdits).with("f", "a");
    rig.link("../alias", "ws");
    let real = rig.path("f");
    rig.workspace = Workspace::new(rig.workspace.cwd().with_file_name("alias"), vec![]);

    let outcome = rig.call(edit(real.to_str().unwrap(), "a", "b")).await;
    assert_eq!(outcome.output.row.locations.unwrap()[0].path, rig.path("f"));
    assert_eq!(rig.call(glob("*")).await.success(), "f");
}

#[tokio::test]
async fn the_prompt_shows_the_whole_command() {
    let command = format!("echo {}\n```\necho last\r", "a".repeat(9000));
    let rig = Rig::new(PermissionMode::Ask);
    let outcome = rig.answer(bash(&command), PermissionAnswer::Rejected).await;
    let expected = format!("````sh\n{}\n````", command.replace('\r', "\\r"));
    assert_eq!(texts(&outcome.shown[0]), expected);
}
