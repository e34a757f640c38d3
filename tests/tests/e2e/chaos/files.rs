//! What the agents do to files, and what must hold for those after any run.

use tests::Fixture;

pub(super) const CHECK: &str = "test ! -e broken";
/// Makes a folder of three files in one step, so only a landing or an undo could leave a part of it.
pub(super) const MAKE_SET: &str =
    "t=build/$RANDOM$RANDOM; mkdir -p $t && touch $t/a $t/b $t/c && mv $t set-${t#*/}";
/// On the host, all work is in copies, so this never passes the check.
pub(super) const BREAK: &str = r#"test -z "$FAR" || touch broken"#;
pub(super) const LEAVE_SANDBOX: &str = "touch ~/escaped";

const REPOSITORY: &str = "git hash-object .git/index .git/HEAD; git for-each-ref";

/// Gives the state of the user's repository.
pub(super) fn prepare(test: &Fixture) -> String {
    test.dirs
        .sh("echo old > a.txt; echo build/ > .gitignore; echo HUSH > .env");
    test.dirs.commit_all();
    test.dirs.sh(REPOSITORY)
}

pub(super) fn are_sound(test: &Fixture, repository: &str, has_applied: bool, was_sandboxed: bool) {
    let dirs = &test.dirs;
    let parts = r#"for it in set-*/; do test ! -d $it || test "$(ls -A $it | xargs)" = "a b c" || ls -lA $it; done"#;
    assert_eq!(dirs.sh(parts), "", "a change is there in part");
    assert_eq!(dirs.sh("find . -name '.acp-server*'"), "");
    assert_eq!(dirs.sh(REPOSITORY), repository);
    assert_eq!(dirs.sh("find ../far -name .env 2>/dev/null || true"), "");
    // The user's own command lands a change that has failed its check.
    assert!(
        has_applied || !dirs.path("broken").exists(),
        "a failed change has landed"
    );
    assert!(
        !was_sandboxed || !dirs.path("../home/escaped").exists(),
        "a command left the sandbox"
    );
}
