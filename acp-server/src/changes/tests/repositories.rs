//! Unusual repositories, and what must not be overwritten or run.

use super::*;

const COMMITTED: &str = "git init -q; echo a > a; git add -A; git commit -qm first";

/// Lands what `script` does in a copy, and expects the same files as if it had run in place.
#[track_caller]
fn check(rig: &Rig, script: &str) {
    let (before, repository) = (files(&rig.root), contents(rig.folder.path(), true));
    let task = rig.start();
    assert_eq!(files(task.root()), before);
    assert_eq!(sh(task.root(), "git status --porcelain"), "");
    sh(task.root(), script);
    let after = files(task.root());
    assert_ne!(after, before);

    let landed = rig.land(&task.save()).unwrap();

    assert_eq!(files(&rig.root), after);
    rig.undo(&landed).unwrap();
    assert_eq!(files(&rig.root), before);
    let mut now = contents(rig.folder.path(), true);
    now.retain(|name, _| !name.starts_with(b"data/"));
    assert_eq!(now, repository);
}

#[test]
fn a_folder_without_a_repository_or_without_a_commit() {
    for script in [
        "echo a > a",
        "git init -q; echo a > a; git add a; echo b > b",
        ":",
    ] {
        check(
            &Rig::after(script),
            "echo more >> a; git add -A; git commit -qm mine",
        );
    }
}

#[test]
fn a_submodule_and_a_nested_repository() {
    let rig = Rig::after(&format!(
        "{COMMITTED}; git clone -q . ../library; git submodule -q add ../library sub; \
         git commit -qm sub; echo uncommitted >> sub/a; git clone -q ../library nested"
    ));
    check(
        &rig,
        "echo x >> sub/a; echo x > sub/new; rm nested/a; echo x > nested/b",
    );
}

#[test]
fn a_repository_that_the_agent_makes_lands_as_files() {
    let script = "git init -q new; cd new; echo x > x; git add x; git commit -qm x; echo y > y";
    check(&Rig::after(COMMITTED), script);
}

#[test]
fn a_sparse_checkout_keeps_its_absent_files() {
    let rig = Rig::after(&format!(
        "mkdir in out; echo i > in/i; echo o > out/o; {COMMITTED}; git sparse-checkout set --sparse-index in"
    ));
    check(&rig, "test ! -e out; echo x >> in/i");
    assert_eq!(sh(&rig.root, "git status --porcelain"), "");
}

#[test]
fn a_linked_worktree_has_its_own_head() {
    let mut rig = Rig::after(&format!(
        "{COMMITTED}; git worktree add -q ../linked; cd ../linked; git commit -q --allow-empty -m second"
    ));
    rig.root.set_file_name("linked");
    check(&rig, "git log --format=%s > log");
    assert_eq!(
        sh(rig.start().root(), "git log --format=%s"),
        "second\nfirst\n"
    );
}

#[test]
fn a_shallow_clone_and_sha_256() {
    let shallow = format!(
        "mkdir ../full; cd ../full; {COMMITTED}; git commit -q --allow-empty -m second; \
         git clone -q --depth 1 \"file://$PWD\" ../shop"
    );
    for script in [
        shallow,
        COMMITTED.replace("-q;", "-q --object-format=sha256;"),
    ] {
        check(&Rig::after(&script), "git log --format=%s > log");
    }
}

#[test]
fn a_tracked_file_that_is_ignored_is_part_of_the_copy() {
    check(
        &Rig::after(&format!("{COMMITTED}; echo a > .gitignore")),
        "echo x >> a",
    );
}

/// LFS is such a filter: the repository has pointers, and the disk has the real bytes.
#[test]
fn no_filter_monitor_or_hook_runs_and_filtered_files_keep_their_bytes() {
    let plant = |ran: &Path| {
        let ran = format!("touch {}", ran.display());
        format!(
            "git config filter.big.clean '{ran}; echo pointer'; git config filter.big.smudge '{ran}; cat'; \
             git config core.fsmonitor '{ran}'; git config merge.big.driver '{ran}'; git config diff.big.textconv '{ran}'; \
             echo '* filter=big merge=big diff=big' > .gitattributes; mkdir -p .git/hooks; \
             for hook in post-index-change post-checkout reference-transaction; do \
               printf '#!/bin/sh\n{ran}\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done"
        )
    };
    let rig = Rig::after(&format!("seq 20 > big; {COMMITTED}; git clone -q . nested"));
    let ran = rig.folder.path().join("ran");
    let plant = plant(&ran);
    sh(
        &rig.root,
        &format!("(cd nested; {plant}); {plant}; touch big; git add big"),
    );
    fs::remove_file(&ran).unwrap();

    let record = rig.change(&format!(
        "echo end >> big; git init -q own; {plant}; cd own; {plant}"
    ));
    sh(&rig.root, "(echo start; seq 20) > big");
    rig.land(&record).unwrap();
    drop(rig.start());

    assert_eq!(
        sh(&rig.root, "cat big"),
        sh(&rig.root, "echo start; seq 20; echo end")
    );
    assert!(!ran.exists());
}

#[test]
fn an_ignored_file_or_a_link_in_the_way_stops_all_of_a_change() {
    for (users, childs, name) in [
        ("echo mine > x.log", "echo > x.log", "x.log"),
        ("mkdir d; echo mine > d/x.log", "echo > d", "d/x.log"),
        (
            "mkdir ../out; ln -s ../out x.log",
            "mkdir x.log; echo > x.log/f",
            "x.log",
        ),
        ("mkfifo pipe", "echo > pipe", "pipe"),
    ] {
        let rig = Rig::after(&format!("echo '*.log' > .gitignore; {COMMITTED}; {users}"));
        let record = rig.change(&format!("rm .gitignore; echo b > a; {childs}"));
        assert_eq!(rig.land(&record), Err(Refusal::InTheWay(vec![name.into()])));
        assert_eq!(sh(&rig.root, "cat a .gitignore"), "a\n*.log\n");
    }
}

#[test]
fn an_edit_or_a_landing_after_the_merge_stops_the_write() {
    let rig = Rig::after(COMMITTED);
    let (record, other) = (rig.change("echo b > a"), rig.change("echo b > b"));
    let steps = [record.isolated.as_ref().unwrap().step.clone()];
    let merge = rig.workspace().merge(&steps, false).unwrap().unwrap();

    sh(&rig.root, "echo c > a");
    assert_eq!(
        merge.land(&[]).unwrap(),
        Err(Refusal::Edited(vec!["a".into()]))
    );
    sh(&rig.root, "echo a > a");
    rig.land(&other).unwrap();
    assert_eq!(merge.land(&[]).unwrap(), Err(Refusal::Overtaken));

    rig.land(&record).unwrap();
    assert_eq!(rig.land(&record), Err(Refusal::Superseded));
}

#[test]
fn a_saved_change_outlives_the_users_objects_and_its_copy() {
    let rig = Rig::after(&format!("seq 30 > long; {COMMITTED}"));
    let record = rig.change("echo end >> long");
    sh(
        &rig.root,
        "rm -rf .git ../data/changes/projects/*/copies; git init -q; mv long moved",
    );

    rig.land(&record).unwrap();

    assert_eq!(
        sh(&rig.root, "cat moved"),
        sh(&rig.root, "seq 30; echo end")
    );
}

#[test]
fn a_landed_file_keeps_its_permissions() {
    let rig = Rig::after(&format!("{COMMITTED}; chmod 600 a"));
    rig.land(&rig.change("echo b > a; chmod +x a")).unwrap();
    let mode = rig.root.join("a").metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
}

#[test]
fn the_root_is_the_top_of_the_repository_unless_that_ignores_the_folder() {
    let rig = Rig::after(&format!(
        "mkdir web scratch; echo scratch/ > .gitignore; {COMMITTED}"
    ));
    let root = |name| {
        Project::open(&rig.data, &rig.root.join(name))
            .unwrap()
            .root
            .clone()
    };
    assert_eq!(root("web"), rig.root);
    assert_eq!(root("scratch"), rig.root.join("scratch"));
}

#[test]
fn a_folder_that_is_too_large_is_refused_before_it_is_read() {
    let rig = Rig::new();
    let sparse = fs::File::create(rig.root.join("huge")).unwrap();
    sparse.set_len(3 << 30).unwrap();
    let error = rig.workspace().snapshot().unwrap_err().to_string();
    assert!(
        error.contains("over 2 GiB (the largest file is `huge`)"),
        "{error}"
    );
}
