//! Hosts that fail, and work that is stopped.

use tests::{BlockingCommand, call, write};

use super::*;
use crate::support::incompressible;

/// Passes the first `$1` bytes on, with no buffer.
const CUT: &str = "cut() { dd bs=1 count=$1 2>/dev/null; }";

#[test]
fn a_host_that_cannot_be_used_fails_the_task_with_the_cause_and_the_fix() {
    let test = allowing_all(json!({}));
    test.dirs.write("large", &incompressible(100_000));
    let no_git =
        "mkdir -p bin; ln -sf $(command -v sh setsid) $(command -v setsid) bin; PATH=$PWD/bin";
    for (fault, expected) in [
        (no_git, ["it has no git", "install git there"]),
        (
            "touch file; HOME=$PWD/file",
            ["cannot be made", "a `folder` that can be written"],
        ),
        (
            "echo 'No such container' >&2; exit 1",
            ["(No such container)", "reach sh`"],
        ),
        (
            &format!("{CUT}; cut 30000 | \"$@\"; exit 0"),
            ["a transfer was cut short", "try again"],
        ),
    ] {
        reach_with(&test.dirs, fault);

        let result = lead_calls(&test, task_with("work", json!({})));

        assert_contains(&result, "it was not started: on the host `box`, ");
        expected
            .iter()
            .for_each(|part| assert_contains(&result, part));
    }
    reach_with(&test.dirs, "echo 'Welcome!'; echo 'No mail.' >&2");
    work(&test, [bash("wc -c < large")]);
    let size = test.dirs.path("large").metadata().unwrap().len();
    assert_eq!(results::<1>(&test)[0].trim(), size.to_string());
}

#[test]
fn after_a_lost_connection_the_next_command_goes_on_with_every_file() {
    let test = allowing_all(json!({}));

    work(
        &test,
        [
            bash("echo 1 > first"),
            bash("echo 2 > second; echo half; kill -9 0"),
            bash("cat first second; mkdir build; touch build/x"),
            bash(r#"echo 3 > third; rm -rf "$HOME/.cache"; kill -9 0"#),
            bash("ls"),
        ],
    );

    let [_, lost, next, gone, last] = results(&test);
    assert_contains(
        &lost,
        "half\n\n[The command was cut off: on the host `box`, the far shell ended early",
    );
    assert_eq!(next, "1\n2");
    assert_contains(
        &gone,
        "have not come back to your copy: on the host `box`, the copy's folder is gone",
    );
    assert_contains(
        &last,
        "first\nnotes.txt\nsecond\n\n[The folder on the host is a new one",
    );
    assert_eq!(test.dirs.sh("ls"), "first\nnotes.txt\nsecond\n");
}

#[test]
fn changes_that_come_back_in_part_are_not_used_until_they_come_whole() {
    let test = allowing_all(json!({}));
    reach_with(
        &test.dirs,
        &format!("{CUT}; test -e far/cut && {{ \"$@\" | cut 2000; exit 0; }}"),
    );
    let change = "echo small > a; head -c 100000 /dev/urandom > b; touch ~/cut";

    let result = work(&test, [bash("touch first"), bash(change)]);

    assert_contains(&results::<2>(&test)[1], "a transfer was cut short");
    assert_contains(&result, "its changes did not all come back");
    assert_eq!(test.dirs.sh("ls"), "notes.txt\n");
    command(&test, "/apply worker#1");
    assert_eq!(test.dirs.sh("ls; rm ../far/cut"), "first\nnotes.txt\n");

    for step in [
        bash(change),
        bash("echo nothing to send"),
        write("c", "c"),
        bash("true"),
    ] {
        test.model.reply("worker", [step]);
    }
    test.model.reply(
        "worker",
        [meanwhile(&test, "rm ../far/cut"), bash("cat a c")],
    );
    work(&test, []);
    let [_, unhindered, _, refused, whole] = results(&test);
    assert_contains(&unhindered, "nothing to send\n");
    assert_contains(
        &refused,
        "The command did not run: on the host `box`, a transfer was cut short",
    );
    assert_eq!(whole, "small\nc");
    assert_eq!(
        test.dirs.sh("cat a c; wc -c < b | xargs"),
        "small\nc100000\n"
    );
}

#[test]
fn half_a_checkout_never_comes_back_as_a_change() {
    let test = allowing_all(json!({}));
    // It compresses well, so only the checkout is past the limit.
    let large = "x".repeat(300_000);
    reach_with(
        &test.dirs,
        "test -e far/full && rm far/full && trap '' XFSZ && ulimit -f 100",
    );

    work(
        &test,
        [
            bash("touch ~/full"),
            write("large", &large),
            bash("touch ran"),
            bash("wc -c < large"),
        ],
    );

    let [.., refused, size] = results::<4>(&test);
    assert_contains(
        &refused,
        "The command did not run: on the host `box`, its disk is full",
    );
    assert_contains(&refused, "free some space");
    assert_eq!(size.trim(), "300000");
    assert_eq!(test.dirs.read("large"), Some(large));
    assert_eq!(test.dirs.read("ran"), None);
}

#[test]
fn a_cancel_ends_the_far_processes_and_keeps_what_they_had_written() {
    let (test, blocking) = (allowing_all(json!({})), BlockingCommand::default());
    test.model.reply("lead", [task_with("work", json!({}))]);
    test.model.reply(
        "worker",
        [bash(&format!("echo 1 > begun; {}", blocking.line()))],
    );
    let turn = test.session.prompt("Go");
    blocking.wait_until_running();

    test.session.cancel();

    assert_eq!(turn.result()["stopReason"], "cancelled");
    blocking.wait_until_gone();
    assert_contains(&command(&test, "/diff worker#1"), "+++ b/begun");
}

#[test]
fn a_far_process_that_ignores_signals_ends_after_a_kill_of_the_server() {
    let (test, blocking) = (allowing_all(json!({})), BlockingCommand::default());
    test.model.reply("lead", [task_with("work", json!({}))]);
    test.model.reply(
        "worker",
        [bash(&format!("trap '' TERM HUP; {}", blocking.line()))],
    );
    let _turn = test.session.prompt("Go");
    blocking.wait_until_running();

    test.editor.kill();

    blocking.wait_until_gone();
    tests::wait_until_none_left(&test.dirs);
}

#[test]
fn a_job_that_a_command_leaves_is_ended_and_a_timeout_keeps_the_files() {
    let (test, blocking) = (allowing_all(json!({})), BlockingCommand::default());
    let job = format!(
        "exec 3>'{}'; sleep 60 & echo left",
        blocking.pipe().display()
    );
    let slow = call(
        "bash",
        json!({"command": "echo so far | tee part; sleep 60", "timeout": 3}),
    );

    work(&test, [bash(&job), slow]);

    blocking.wait_until_gone();
    let [left, late] = results(&test);
    assert_contains(&left, "left\n\n[Background processes were ended");
    assert_contains(&late, "timed out after 3s (`timeout`).\nso far");
    assert_eq!(test.dirs.read("part").unwrap(), "so far\n");
}

#[test]
fn nothing_lands_if_the_last_changes_are_lost() {
    let test = allowing_all(json!({}));

    let result = work(
        &test,
        [
            bash("touch first"),
            bash(r#"touch second; rm -rf "$HOME/.cache""#),
            write("third", ""),
        ],
    );

    assert_contains(
        &result,
        "its changes did not all come back: on the host `box`, the copy's folder is gone",
    );
    assert_eq!(test.dirs.sh("ls"), "notes.txt\n");
}

#[test]
fn what_setup_has_changed_never_comes_back_as_the_agents_work() {
    let setup = on_box(setup(), json!({})).config(|config| {
        let lock = "touch ../.store/index.lock";
        config["projects"] =
            json!({"../../../workspace": {"setup": format!("touch made ~/drop; {lock}")}});
    });
    let test = open(setup.permissions("allow-all"));
    reach_with(&test.dirs, "test -e far/drop && rm far/drop && exit 1");

    work(&test, [bash("cp made mine")]);

    assert_eq!(test.dirs.sh("ls"), "mine\nnotes.txt\n");
}

#[test]
fn a_check_that_is_cut_off_runs_again_after_setup_and_never_blames_the_change() {
    for (losses, expected) in [
        (1, "Landed (1 file"),
        (2, "its host failed during the check"),
    ] {
        let setup = on_box(setup(), json!({})).config(|config| {
            let lose = format!("echo >> ~/tries; test $(wc -l < ~/tries) -gt {losses} || {{ rm -rf ~/.cache; kill -9 0; }}");
            let project = json!({"setup": "mkdir -p build", "check": format!("test -d build || exit; {lose}")});
            config["projects"] = json!({"../../../workspace": project});
        });
        let test = open(setup.permissions("allow-all"));

        let result = work(&test, [write("new", "")]);

        assert_contains(&result, expected);
        assert_lacks(&result, "starting files");
        assert_eq!(test.model.requests("worker").len(), 2);
    }
}
