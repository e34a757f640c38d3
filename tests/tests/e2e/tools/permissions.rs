//! Modes, paths and "always allow".

use std::fs;

use serde_json::json;
use tests::{Permission, bash, edit, read, write};

use super::rig::{Rig, glob, grep};

fn linked(mode: &str) -> Rig {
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
fn each_mode_allows_asks_or_refuses() {
    // In ask, accept-edits, read-only and allow-all: Yes, ? for a prompt, No.
    for (request, expected) in [
        (read("f"), "YYYY"),
        (read("../workspace/f"), "YYYY"),
        (read("../extra/f"), "YYYY"),
        (read(".git/config"), "YYYY"),
        (read("../workspace-sibling/f"), "???Y"),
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
        (edit("settings", "a", "b"), "??NY"),
        (bash("true"), "??NY"),
    ] {
        let mut verdicts = String::new();
        for mode in ["ask", "accept-edits", "read-only", "allow-all"] {
            let outcome = linked(mode).answer(request.clone(), Permission::reject);
            verdicts.push(match outcome.asked {
                Some(_) => '?',
                None if outcome.text.contains("read-only") => 'N',
                None => 'Y',
            });
        }
        assert_eq!(verdicts, expected, "{request:?}");
    }
}

#[test]
fn a_rejection_reveals_nothing_about_an_outside_file() {
    let rig = linked("accept-edits");
    let rejected = rig.answer(read("link"), Permission::reject);
    assert!(rejected.first_content().to_string().contains("/out/f"));
    for request in [
        read("../out/none"),
        edit("link", "classified", "x"),
        edit("link", "wrong guess", "x"),
        edit("../out/none", "a", "b"),
        write("../out", ""),
        grep("classified", "../out", ""),
    ] {
        let outcome = rig.answer(request, Permission::reject);
        assert_eq!(
            (&outcome.text, outcome.row.text()),
            (&rejected.text, rejected.row.text())
        );
    }
    assert_eq!(rig.text("link"), "classified");
}

#[test]
fn always_allow_covers_what_its_label_says() {
    #[rustfmt::skip]
    let cases = [
        (write("a", ""), "edits in the workspace", edit("f", "a", "b"),
            vec![edit(".git/config", "a", "b"), write("link", ""), bash("true")]),
        (read("folder/g"), "/out/sub", glob("folder/*"), vec![read("link"), write("folder/g", "")]),
        (write("dangling", ""), "/out", read("link"), vec![write("../out/.git/config", ""), write("../g", "")]),
        (bash("ls"), "`ls` commands", bash("ls -l f"), vec![bash("ls; true"), bash("ls > f")]),
        (bash("echo a"), "this exact command", bash("echo a"), vec![bash("echo b")]),
    ];
    for (granted, label, covered, others) in cases {
        let rig = linked("ask");
        rig.answer(granted.clone(), Permission::allow).success();
        let asked = rig.answer(granted, Permission::allow_always).asked.unwrap();
        assert!(asked.ends_with(label), "{asked}");
        rig.call(covered).success();
        for other in others {
            rig.answer(other, Permission::reject)
                .assert_error("rejected");
        }
    }
}

#[test]
fn only_a_timely_allow_in_a_fitting_mode_permits() {
    type Meanwhile = fn(&Rig, Permission);
    #[rustfmt::skip]
    let cases: [(Meanwhile, _); 6] = [
        (|_, it| it.respond(json!({"error": {"code": -32603, "message": "no"}})), "cancelled"),
        (|_, it| it.respond(json!({"result": {"outcome": {"outcome": "cancelled"}}})), "cancelled"),
        (|rig, _| rig.test.session.cancel(), "Stopped"),
        (|rig, it| { rig.test.session.cancel(); it.allow_always() }, "Stopped"),
        (|rig, it| { rig.test.session.set_mode("read-only").result(); it.allow_always() }, "read-only"),
        (|rig, it| { it.reject(); rig.test.session.set_mode("allow-all").result(); }, "rejected"),
    ];
    for (meanwhile, expected) in cases {
        for request in [write("new", ""), bash("touch new")] {
            let rig = Rig::new("ask");
            rig.answer(request, |permission| meanwhile(&rig, permission))
                .assert_error(expected);
            assert!(!rig.path("new").exists());
        }
    }
}

#[test]
fn a_link_that_moves_during_the_prompt_is_not_followed() {
    for request in [read("link"), edit("link", "classified", "b")] {
        let rig = linked("ask");
        let decide = |permission: Permission| {
            fs::remove_file(rig.path("../out/f")).unwrap();
            rig.link("../out/f", "sub/g");
            permission.allow();
        };
        rig.answer(request, decide).assert_error("moved");
        assert_eq!(rig.text("../out/sub/g"), "a");
    }
}

#[test]
fn a_linked_git_folder_is_protected_under_its_own_name() {
    let rig = Rig::new("accept-edits").with("store/config", "");
    rig.link(".git", "store");
    let outcome = rig.answer(write("store/config", "a"), Permission::reject);
    outcome.assert_error("rejected");
}

#[test]
fn what_git_runs_is_protected_wherever_it_is() {
    let config = "[core]\n\thooksPath = tools/hooks\n[include]\n\tpath = ../shared.ini\n";
    let rig = Rig::new("accept-edits")
        .with(".git", "gitdir: store\n")
        .with("store/config", config)
        .with("store/hooks/sample", "")
        .with("bare/HEAD", "")
        .with("bare/objects/x", "");
    rig.link("store/hooks/pre-push", "../../check.sh");
    for path in [
        "store/hooks/new",
        "tools/hooks/new",
        "shared.ini",
        "check.sh",
        "bare/config",
    ] {
        rig.answer(write(path, "a"), Permission::reject)
            .assert_error("rejected");
    }
    rig.call(write("tools/other", "a")).success();
}

#[test]
fn a_grant_from_above_does_not_reach_a_linked_git_folder() {
    let rig = Rig::new("accept-edits").with("store/config", "");
    rig.link(".git", "store");
    let granted = rig.answer(write("../f", ""), Permission::allow_always);
    granted.success();

    let outcome = rig.answer(write(".git/config", "a"), Permission::reject);
    outcome.assert_error("rejected");
}

/// In a worktree or a submodule, `.git` is a file.
#[test]
fn a_grant_for_a_git_file_covers_that_file_alone() {
    let rig = Rig::new("ask").with(".git", "a");
    rig.read_first(".git");
    let granted = rig.answer(write(".git", "b"), Permission::allow_always);
    granted.success();

    rig.call(write(".git", "c")).success();
    let outcome = rig.answer(write("f", ""), Permission::reject);
    outcome.assert_error("rejected");
}

#[test]
fn a_workspace_behind_a_link_keeps_its_spelling() {
    let mut rig = Rig::new("accept-edits").with("f", "a");
    rig.link("../alias", "workspace");
    let (real, alias) = (rig.path("f"), rig.test.dirs.root().join("alias"));
    rig.move_to(&alias, "accept-edits");

    let outcome = rig.call(edit(real.to_str().unwrap(), "a", "b"));
    assert_eq!(
        outcome.row.fields["locations"][0]["path"],
        json!(alias.join("f"))
    );
    assert_eq!(rig.call(glob("*")).success(), "f");
}

#[test]
fn the_prompt_shows_the_whole_command() {
    let command = format!("echo {}\n```\necho last\r", "a".repeat(9000));
    let rig = Rig::new("ask");
    let outcome = rig.answer(bash(&command), Permission::reject);
    let expected = format!("````sh\n{}\n````", command.replace('\r', "\\r"));
    assert_eq!(outcome.first_content()[0]["content"]["text"], expected);
}
