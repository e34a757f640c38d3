//! Random trees and changes, with `git merge` as the judge.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use fastrand::Rng;

use super::*;

/// Some are the folders of others, so that files and folders replace each other.
const NAMES: &[&[u8]] = &[
    b"a.txt",
    b"b.txt",
    b"src/lib.rs",
    b"src/main.rs",
    b"src/deep/er.rs",
    b"src/deep",
    b"docs",
    b"docs/read me.md",
    b"-rf",
    b":(top)*.[ch]",
    b"line\nbreak \"quoted\"\\",
    "caf\u{e9}/\u{65e5}\u{672c}.txt".as_bytes(),
    #[cfg(target_os = "linux")]
    b"latin-\xe9",
];
const LINES: usize = 24;

fn place(root: &Path, random: &mut Rng) -> PathBuf {
    root.join(OsStr::from_bytes(random.choice(NAMES).unwrap()))
}

/// Removes whatever is at `path` or in the place of one of its folders, and makes those folders.
fn clear(path: &Path) {
    for parent in path.ancestors().skip(1) {
        if parent.symlink_metadata().is_ok_and(|it| !it.is_dir()) {
            fs::remove_file(parent).unwrap();
        }
    }
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    crate::changes::files::remove(path).unwrap();
}

fn create(root: &Path, random: &mut Rng) {
    let path = place(root, random);
    clear(&path);
    let mut text =
        |ending| String::from_iter((0..LINES).map(|_| format!("{}{ending}", random.u64(..))));
    let (unix, windows) = (text("\n"), text("\r\n"));
    match random.u8(..10) {
        0 => std::os::unix::fs::symlink(format!("../nowhere{}", random.u8(..)), &path),
        1 => fs::write(&path, [&b"\0\xff"[..], unix.as_bytes()].concat()),
        2..5 => fs::write(&path, windows),
        _ => fs::write(&path, unix),
    }
    .unwrap();
}

fn change(root: &Path, random: &mut Rng) {
    let existing = files(root)
        .into_iter()
        .filter(|(name, _)| NAMES.contains(&&name[..]));
    let Some((name, (kind, bytes))) = random.choice(Vec::from_iter(existing)) else {
        return create(root, random);
    };
    let path = root.join(OsStr::from_bytes(&name));
    match random.u8(..10) {
        0 => create(root, random),
        1 => fs::remove_file(path).unwrap(),
        2 => {
            let (aside, to) = (root.join("aside"), place(root, random));
            fs::rename(path, &aside).unwrap();
            clear(&to);
            fs::rename(aside, to).unwrap();
        }
        _ if kind == "link" => {}
        3 => {
            let mode = if kind == "program" { 0o644 } else { 0o755 };
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        _ => {
            // The size stays the same, and so may the file's time.
            let mut bytes = bytes.to_vec();
            let index = random.usize(..bytes.len());
            bytes[index] = random.alphabetic() as u8;
            fs::write(path, bytes).unwrap();
        }
    }
}

fn change_some(root: &Path, random: &mut Rng) {
    (0..random.u8(1..5)).for_each(|_| change(root, random));
}

/// What `git merge` makes of the three folders. `None` for a conflict.
fn merged_by_git(scratch: &Path, [base, ours, theirs]: [&Path; 3]) -> Option<PathBuf> {
    let judge = scratch.join("judge");
    fs::create_dir(&judge).unwrap();
    let commit = |folder: &Path| {
        let folder = folder.display();
        format!(
            "git read-tree --empty; git --work-tree='{folder}' add -A; git commit -qm x --allow-empty; git reset -q --hard; git clean -qfdx"
        )
    };
    let script = format!(
        "git init -q -b theirs; echo '* -text' > .git/info/attributes; {}; git branch ours; {}; \
         git checkout -q ours; {}; git merge -q theirs -m x >/dev/null 2>&1 || echo conflict",
        commit(base),
        commit(theirs),
        commit(ours)
    );
    sh(&judge, &script).is_empty().then_some(judge)
}

/// Whether the change landed.
fn check(seed: u64) -> bool {
    let (rig, random) = (Rig::new(), &mut Rng::with_seed(seed));
    let (root, scratch) = (&rig.root, rig.folder.path());
    (0..12).for_each(|_| create(root, random));
    sh(
        root,
        "git init -q; echo '*.log' > .gitignore; echo '* text=auto' > .gitattributes; git add -A; git commit -qm x",
    );
    change_some(root, random);
    sh(root, "git add -A; echo mine > user.log");
    change_some(root, random);
    sh(root, "cp -RP . ../base");
    let repository = contents(root, true);

    let task = rig.start();
    let mut expected = files(root);
    expected.remove(bstr::B("user.log"));
    assert_eq!(files(task.root()), expected, "seed {seed}: the copy");
    change_some(task.root(), random);
    sh(
        task.root(),
        "echo theirs > user.log; echo theirs > child.log",
    );
    change_some(root, random);
    let judged = merged_by_git(scratch, [&scratch.join("base"), root, task.root()]);
    let before = files(root);

    let landed = rig.land(&task.save());

    match (&landed, judged) {
        (Ok(landed), Some(judge)) => {
            fs::write(judge.join("user.log"), "mine\n").unwrap();
            assert_eq!(files(root), files(&judge), "seed {seed}: the landing");
            rig.undo(landed).unwrap();
        }
        (Err(Refusal::Conflict(_)), None) => {}
        (ours, judged) => panic!("seed {seed}: {ours:?}, but git gives {judged:?}"),
    }
    assert_eq!(
        files(root),
        before,
        "seed {seed}: after an undo or a conflict"
    );
    assert_eq!(contents(root, true), repository, "seed {seed}: .git");
    landed.is_ok()
}

#[test]
fn a_landing_is_gits_own_merge_an_undo_restores_every_byte_and_a_conflict_changes_nothing() {
    let cases = std::env::var("PROPTEST_CASES").map_or(80, |it| it.parse().unwrap());
    let landed = (0..cases).filter(|seed| check(*seed)).count() as u64;
    assert!(
        cases / 3 < landed && landed < cases * 9 / 10,
        "{landed} of {cases} landed"
    );
}
