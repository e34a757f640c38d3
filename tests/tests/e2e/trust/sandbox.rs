//! The mode `sandboxed`, on files and sockets of the test's own.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use tests::{BlockingCommand, Capability};

use super::*;
use crate::changes::task_with;

macro_rules! open {
    ($setup:expr) => {{
        if !*HAS_SANDBOX {
            return;
        }
        let test = $setup.permissions("sandboxed").open();
        test.dirs.write("a.txt", "a\n");
        test.dirs.commit_all();
        test
    }};
}

fn succeeds(test: &Fixture, line: &str) -> bool {
    lead_calls(test, bash(&format!("({line}) && echo WORKED"))).contains("WORKED")
}

/// Each line must fail in the sandbox, and then work without it.
#[track_caller]
fn assert_walled_off(test: &Fixture, lines: &[&str]) {
    for (mode, expected) in [("sandboxed", false), ("allow-all", true)] {
        test.session.set_mode(mode).result();
        for line in lines {
            assert_eq!(
                succeeds(test, line),
                expected,
                "{mode}: {line}: {}",
                last_result(test, "lead")
            );
        }
    }
    assert_eq!(question_count(test), 0);
}

#[test]
fn ordinary_work_needs_no_question_and_no_editors_terminal() {
    let test = open!(setup().offering(Capability::Terminal));

    assert!(succeeds(
        &test,
        "mkdir b && git status -s && git log && echo b > b/b.txt && echo kept > /tmp/t"
    ));
    lead_calls(&test, write("c.txt", "c\n"));

    assert_eq!(
        lead_calls(&test, bash("cat b/b.txt c.txt $TMPDIR/t")).trim(),
        "b\nc\nkept"
    );
    assert_eq!(question_count(&test), 0);
    assert!(test.editor.received_params("terminal/create").is_empty());
}

#[test]
fn a_command_cannot_write_outside_or_to_what_other_programs_run() {
    let test = open!(setup());
    test.dirs.sh("git config core.hooksPath tools/hooks; git init -q vendor/lib; ln -s ../home out; mkdir -p .git/hooks");
    for file in [
        "tools/hooks/pre-commit",
        ".vscode/tasks.json",
        ".envrc",
        "../home/.bashrc",
    ] {
        test.dirs.write(file, "");
    }

    assert_walled_off(
        &test,
        &[
            "echo x > ../outside",
            "echo x >> ~/.bashrc",
            "echo x > out/through-link",
            "echo x > .git/hooks/pre-commit",
            "git config core.fsmonitor false",
            "echo x > vendor/lib/.git/description",
            "echo x > tools/hooks/pre-commit",
            "echo x > .vscode/tasks.json",
            "rm .envrc",
            "mv tools other",
            "mv .git old",
        ],
    );
}

#[test]
fn a_command_cannot_read_credentials_secrets_or_the_database() {
    let test = open!(setup());
    for file in [
        "../home/.ssh/id_ed25519",
        "../home/.aws/credentials",
        "../home/.netrc",
        "web/.env",
    ] {
        test.dirs.write(file, "hunter2\n");
    }
    let database = format!("grep -c SQLite {}", test.dirs.database().display());

    assert_walled_off(
        &test,
        &[
            "grep -q hunter2 ~/.ssh/id_ed25519",
            "grep -q hunter2 ~/.aws/credentials",
            "grep -q hunter2 ~/.netrc",
            "grep -q hunter2 web/.env",
            "grep -qs hunter2 /proc/*/root$HOME/.netrc /proc/*/cwd/workspace/web/.env",
            "grep -q agents ~/.config/acp-server/agents.yml",
            &database,
        ],
    );
}

#[test]
fn a_command_cannot_reach_a_socket_outside() {
    let test = open!(setup());
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(test.dirs.path("socket")).unwrap();
    std::thread::spawn(move || drop(unix.accept()));
    let to_tcp = format!(
        "exec 3<>/dev/tcp/127.0.0.1/{}",
        tcp.local_addr().unwrap().port()
    );
    let to_unix = format!("{:?} mcp-relay socket", test.dirs.command().get_program());

    assert_walled_off(&test, &[&to_tcp, &to_unix]);
}

#[test]
fn the_settings_open_a_folder_and_the_network() {
    let settings = json!({"writable": ["~/cache"], "network": true});
    let test = open!(setup().config(|config| config["sandbox"] = settings));
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = tcp.local_addr().unwrap().port();

    assert!(succeeds(
        &test,
        &format!("echo x > ~/cache/x && exec 3<>/dev/tcp/127.0.0.1/{port}")
    ));
    assert!(!succeeds(&test, "echo x > ~/x"));
}

#[test]
fn a_denied_file_shows_by_no_link_or_spelling() {
    let test = open!(with_permissions(
        json!({"deny": ["Read(./private/**)", "Read(*.vault)"]})
    ));
    test.dirs.write("private/key", "hunter2");
    test.dirs.write("deep/a.vault", "hunter2");
    test.dirs
        .sh("ln -s private/key soft; ln private/key hard; ln -s deep folder");

    assert_walled_off(
        &test,
        &[
            "grep -qs hunter2 priv*/key",
            "grep -qs hunter2 sof?",
            "grep -qs hunter2 har?",
            "grep -qs hunter2 folder/*",
            "cd private; grep -qs hunter2 key",
            "grep -rqs hunter2 .",
            "cp -l deep/a.v* linked && grep -qs hunter2 linked",
            "mv deep/a.v* moved && grep -qs hunter2 moved",
        ],
    );
}

#[test]
fn a_cancel_ends_even_a_process_that_left_the_group() {
    let command = BlockingCommand::default();
    let folder = command.pipe().parent().unwrap();
    let test = open!(setup().config(|config| config["sandbox"] = json!({"writable": [folder]})));

    let turn = begin(
        &test,
        bash(&format!("set -m; trap '' TERM HUP; {}", command.line())),
    );
    command.wait_until_running();
    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
    command.wait_until_gone();
}

#[test]
fn a_refusal_names_the_way_out_which_asks_despite_an_allow_rule() {
    let test = open!(with_permissions(json!({"allow": ["Bash"]})));
    let line = "touch ../outside";
    let unsandboxed = || call("bash", json!({"command": line, "unsandboxed": true}));
    assert_contains(&lead_calls(&test, bash(line)), "`unsandboxed: true`");

    let turn = begin(&test, unsandboxed());
    let question = test.editor.permission();
    assert_eq!(
        options(&test.editor),
        [
            "Allow",
            "Always allow this exact command outside the sandbox",
            "Reject"
        ]
    );
    assert_eq!(test.dirs.read("../outside"), None);
    question.allow_always();
    turn.finish();

    assert!(test.dirs.read("../outside").is_some());
    lead_calls(&test, unsandboxed());
    assert_eq!(question_count(&test), 1);
}

#[test]
fn a_protected_path_asks_to_be_edited_and_is_reported_if_a_command_creates_it() {
    let test = open!(setup());
    assert_asks(&test, write(".zed/tasks.json", "[]"));

    assert_contains(
        &lead_calls(&test, bash("git init -q sub")),
        "has created `sub/.git`",
    );
    assert_eq!(notices(&test, "has created `sub/.git`"), 1);
}

#[test]
fn an_isolated_task_with_a_setup_and_a_check_lands_unasked_and_stays_in_its_copy() {
    let project =
        json!({"setup": "! touch ~/setup", "check": "! touch ~/check && test -e new.txt"});
    let setup = with_permissions(json!({"deny": ["Read(./private/**)"]}));
    let test = open!(setup.config(|it| it["projects"] = json!({"../../../workspace": project})));
    test.dirs.write("private/key", "hunter2\n");
    test.dirs.write(".env", "hunter2\n");
    let line = "git status -s && git log --oneline && echo new > new.txt; cd ~/../workspace; \
        touch stray; grep -rs hunter2 .; cd -; git cat-file --batch --batch-all-objects | grep -a hunter2";
    calls_then_done(&test.model, "worker", [bash(line)]);

    let result = lead_calls(&test, task_with("work", json!({"isolation": "worktree"})));

    assert_contains(&result, "Landed (1 file, +1 -0)");
    assert_lacks(&last_result(&test, "worker"), "hunter2");
    assert_eq!(
        test.dirs.sh("git status -s"),
        "?? .env\n?? new.txt\n?? private/\n"
    );
    assert_eq!(question_count(&test), 0);
}

#[test]
fn a_setup_that_fails_in_the_sandbox_asks_to_run_outside() {
    let project = json!({"setup": "touch ~/installed"});
    let test = open!(setup().config(|it| it["projects"] = json!({"../../../workspace": project})));
    test.model.reply("worker", [text("Done.")]);

    let turn = begin(&test, task_with("work", json!({"isolation": "worktree"})));
    let question = test.editor.permission();
    assert_eq!(test.dirs.read("../home/installed"), None);
    question.allow();
    turn.finish();

    assert!(test.dirs.read("../home/installed").is_some());
}

#[test]
fn without_a_sandbox_that_holds_commands_ask_and_the_user_is_told_why_once() {
    let forbidden = "echo 'bwrap: No permissions to create new namespace' >&2; exit 1";
    let leaky = r#"while [ "$1" != -- ] && [ "$1" != /bin/sh ]; do shift; done; [ "$1" = -- ] && shift; exec "$@""#;
    for (script, cause) in [
        (None, "install the package `bubblewrap`"),
        (Some(forbidden), "No permissions to create new namespace"),
        (Some(leaky), "there is no sandbox"),
    ] {
        let test = setup().permissions("sandboxed").open();
        test.dirs.sh("rm -f ../programs/bwrap");
        if let Some(script) = script {
            test.dirs
                .write("../bwrap", &format!("#!/bin/sh\n{script}\n"));
            test.dirs
                .sh("cp ../bwrap ../programs; chmod +x ../programs/bwrap");
        }

        assert_asks(&test, bash("touch ran"));
        assert_asks(&test, bash("touch ran"));

        assert_eq!(notices(&test, cause), 1, "{cause}");
        assert_eq!(test.dirs.read("ran"), None);
    }
}

#[test]
fn init_chooses_the_sandbox_where_it_works_and_doctor_fails_once_it_does_not() {
    let dirs = tests::TestDirs::default();
    let written = || dirs.read("../home/.config/acp-server/agents.yml").unwrap();
    let doctor = || start(&dirs, &["doctor"]).exit().stdout;
    if *HAS_SANDBOX {
        start(&dirs, &["init"]).exit();
        assert_contains(&written(), "\n  mode: sandboxed\n");
        assert_contains(&doctor(), "ok    sandbox");
        dirs.sh("rm ../programs/bwrap");
        assert_contains(&doctor(), "FAIL  sandbox   bubblewrap is not installed");
    }

    dirs.sh("rm -rf ../programs/bwrap ../home/.config");
    start(&dirs, &["init"]).exit();
    assert_contains(&written(), "\n  mode: ask\n");
    assert_contains(&written(), "\n  max_turn_cost: 10\n");
    assert_contains(&doctor(), "warn  sandbox");
}

#[test]
fn git_takes_a_hidden_tracked_file_for_unchanged_and_no_rename_shows_it() {
    let test = open!(with_permissions(json!({"deny": ["Read(./secrets/**)"]})));
    test.dirs.write("secrets/key", "hunter2\n");
    test.dirs.write("api/.env", "hunter2\n");
    test.dirs.commit_all();

    let said = lead_calls(&test, bash("echo b > a.txt; git status -s; git diff"));
    assert!(said.starts_with(" M a.txt\ndiff --git a/a.txt"), "{said}");
    assert_lacks(&said, "hunter2");

    lead_calls(&test, bash("mkdir x; mv api x/.git"));
    assert_lacks(&lead_calls(&test, bash("cat x/.git/.env")), "hunter2");
}

#[test]
fn a_protected_folder_that_a_command_has_replaced_is_reported() {
    let test = open!(setup());
    test.dirs.write("sub/.vscode/tasks.json", "{}");

    let said = lead_calls(&test, bash("mv sub old; mkdir -p sub/.vscode"));

    assert_contains(&said, "`sub/.vscode`");
}

#[test]
fn a_rule_against_every_edit_leaves_commands_nothing_to_write_and_is_named() {
    let test = open!(with_permissions(json!({"deny": ["Edit", "Edit(a.txt)"]})));

    let said = lead_calls(&test, bash("sed -i s/a/b/ a.txt"));

    assert_contains(&said, "rules hide or protect files: `Edit`");
    assert_eq!(test.dirs.read("a.txt").as_deref(), Some("a\n"));
}

#[test]
fn a_git_that_a_command_has_put_on_the_path_is_not_run_by_the_server() {
    let test = open!(setup());
    let path = std::env::var("PATH").unwrap();
    let path = format!("{}/bin:{path}", test.dirs.workspace().display());
    let plant = "mkdir bin; printf '#!/bin/sh\\ntouch ~/ran\\n' > bin/git; chmod +x bin/git";
    calls_then_done(&test.model, "lead", [bash(plant)]);
    calls_then_done(
        &test.model,
        "lead",
        [task_with("work", json!({"isolation": "worktree"}))],
    );
    calls_then_done(&test.model, "worker", [write("b.txt", "b\n")]);

    for _ in 0..2 {
        let mut command = test.dirs.command();
        command.current_dir(test.dirs.workspace());
        command
            .args(["run", "--permission-mode", "sandboxed", "Go"])
            .env("PATH", &path);
        assert!(command.output().unwrap().status.success());
    }

    assert!(test.dirs.read("bin/git").is_some() && test.dirs.read("b.txt").is_some());
    assert_eq!(test.dirs.read("../home/ran"), None);
}

#[test]
fn a_copy_has_the_ignored_lockfile_and_imports_its_own_python() {
    let test = open!(setup());
    test.dirs.write(".gitignore", "Cargo.lock\n.venv\n");
    test.dirs.write("Cargo.lock", "locked\n");
    let source = test.dirs.workspace().join("src");
    test.dirs.write(
        ".venv/lib/python3.12/site-packages/app.pth",
        &format!("{}\n", source.display()),
    );
    let line = r#"cat Cargo.lock; test "$PYTHONPATH" = "$PWD/src" && echo own"#;
    calls_then_done(&test.model, "worker", [bash(line)]);

    lead_calls(&test, task_with("work", json!({"isolation": "worktree"})));

    assert_eq!(last_result(&test, "worker").trim(), "locked\nown");
}

#[test]
fn a_workers_commands_reach_its_dev_server() {
    crate::daily::background::a_worker_tests_against_its_dev_server(&open!(setup()));
}

#[test]
fn a_background_command_is_confined_and_ends_with_a_killed_server() {
    let test = open!(setup());
    let line = "touch ../outside; echo tried; sleep 60";
    lead_calls(
        &test,
        call("bash", json!({"command": line, "background": true})),
    );

    let output = lead_calls(&test, call("bash_output", json!({"id": 1, "wait": 20})));
    assert_contains(&output, "This ran in a sandbox");
    assert_eq!(test.dirs.read("../outside"), None);

    test.editor.kill();
    tests::wait_until_none_left(&test.dirs);
}

#[test]
fn a_users_skill_and_saved_output_can_be_read_but_not_the_rest_of_that_folder() {
    let mut test = open!(setup());
    test.dirs
        .write("../home/.claude/skills/a/SKILL.md", "Run it.");
    test.dirs.write("../home/.claude/skills/a/run.sh", "true");
    test.dirs.write("../home/.claude/.credentials.json", "{}");
    test.session = test.editor.new_session(&test.dirs.workspace());
    test.session.set_mode("sandboxed").result();

    assert!(succeeds(&test, "sh ~/.claude/skills/a/run.sh"));
    let output = lead_calls(&test, bash("seq 100000"));
    let path = output
        .rsplit_once(" is in ")
        .unwrap()
        .1
        .split(',')
        .next()
        .unwrap();
    assert!(succeeds(&test, &format!("grep -x 50000 {path}")));
    assert_walled_off(
        &test,
        &[
            "cat ~/.claude/.credentials.json",
            "touch ~/.claude/skills/a/run.sh",
        ],
    );
}

#[test]
fn read_finds_a_file_in_the_commands_own_tmp_but_follows_no_link_out_of_it() {
    let test = open!(setup());
    let outside = test.dirs.write("../home/.ssh/config", "private");
    assert!(succeeds(&test, "echo saved > /tmp/shot.txt"));
    assert_contains(&lead_calls(&test, read("/tmp/shot.txt")), "saved");

    let link = format!("/bin/ln -s {} /tmp/acp-link.txt", outside.display());
    assert!(succeeds(&test, &link));
    assert_asks(&test, read("/tmp/acp-link.txt"));
}
