//! Rules from the user's file and from Claude Code's settings.

use super::*;
use crate::changes::task_with;

fn grep(pattern: &str, path: &str) -> Step {
    call("grep", json!({"pattern": pattern, "path": path}))
}

#[test]
fn an_allowed_command_runs_and_one_more_asks() {
    let test =
        with_permissions(json!({"allow": ["Bash(echo *)"], "ask": ["Bash(echo push *)"]})).open();

    assert_contains(&lead_calls(&test, bash("echo a && echo b")), "a\nb");
    assert_asks(&test, bash("echo a && ls"));
    assert_asks(&test, bash("echo push it"));
}

#[test]
fn a_denied_file_shows_through_no_file_tool_even_in_allow_all() {
    let test =
        with_permissions(json!({"mode": "allow-all", "deny": ["Read(./private/**)"]})).open();
    test.dirs.write("private/key", "hunter2\n");
    test.dirs.sh("ln -s private/key soft; ln private/key hard; ln -s private folder; ln -s soft AGENTS.md; mkdir a");
    let absolute = test.dirs.path("private/key").display().to_string();

    for path in [
        "private/key",
        "./a/../private//key",
        "soft",
        "hard",
        "folder/key",
        "~/../workspace/soft",
        &absolute,
    ] {
        for call in [
            read(path),
            grep("h", path),
            tests::edit(path, "hunter", "x"),
            write(path, ""),
        ] {
            assert_contains(
                &lead_calls(&test, call),
                "the user's rule `Read(./private/**)` denies it",
            );
        }
    }
    assert_contains(&lead_calls(&test, grep("hunter", ".")), "No matches.");
    assert_lacks(
        &lead_calls(&test, call("glob", json!({"pattern": "**"}))),
        "key",
    );

    let request = test.model.last_request("lead");
    assert_lacks(
        &format!("{} {:?}", request.system(), request.parts),
        "hunter2",
    );
    assert_eq!(test.dirs.read("private/key").unwrap(), "hunter2\n");
}

#[test]
fn a_secret_asks_and_is_left_out_of_a_search_until_it_is_allowed() {
    let test = setup().open();
    test.dirs.write(".env", "KEY=hunter2\n");
    test.dirs.write(".env.example", "KEY=\n");

    assert_asks(&test, read(".env"));
    let found = lead_calls(&test, grep("KEY", "."));
    assert_eq!(
        found,
        ".env.example:1:KEY=\n\n[Left out, as secret or by the user's rules: 1 file.]"
    );

    let turn = begin(&test, read(".env"));
    test.editor.permission().allow_always();
    turn.finish();
    assert_contains(&lead_calls(&test, grep("KEY", ".")), "hunter2");
}

#[test]
fn a_script_still_reads_a_secret_with_a_warning_unless_a_rule_says_otherwise() {
    for (section, is_read) in [
        (json!({}), true),
        (json!({"ask": ["Read(.env)"]}), false),
        (json!({"mode": "sandboxed"}), false),
    ] {
        let (model, dirs) = with_permissions(section).prepare();
        dirs.write(".env", "KEY=hunter2\n");
        calls_then_done(&model, "lead", [read(".env")]);

        let exit = start(&dirs, &["run", "Go"]).exit();

        assert_eq!(
            format!("{:?}", model.last_request("lead").parts).contains("hunter2"),
            is_read
        );
        assert_eq!(
            exit.stderr.contains("was read with nobody to ask"),
            is_read,
            "{exit:?}"
        );
    }
}

#[test]
fn claude_codes_deny_and_ask_apply_and_its_allow_does_not() {
    let test = setup().permissions("accept-edits").open();
    let project =
        r#"{"permissions": {"allow": ["Bash"], "deny": ["Edit(/migrations/**)", "Reed(x)"]}}"#;
    test.dirs
        .write(".claude/settings.json", &format!("\u{feff}{project}\r\n"));
    test.dirs.write(
        "../home/.claude/settings.json",
        r#"{"permissions": {"ask": ["Read(*.csv)"]}}"#,
    );
    test.dirs.write("people.csv", "");

    assert_contains(
        &lead_calls(&test, write("migrations/1.sql", "")),
        "denies it",
    );
    assert_asks(&test, bash("ls"));
    assert_asks(&test, read("people.csv"));
    assert_asks(&test, tests::edit(".claude/settings.json", "deny", "x"));

    assert_eq!(notices(&test, "settings.json:1"), 1);
}

#[test]
fn a_rule_that_cannot_be_read_in_the_users_file_is_an_error_with_its_line() {
    let dirs = tests::TestDirs::default();
    dirs.configure("permissions:\n  deny:\n    - Read(./a)\n    - Bash(rm *\n");

    let exit = start(&dirs, &["run", "Go"]).exit();

    assert_eq!(exit.code, Some(1));
    assert_contains(
        &exit.stderr,
        "agents.yml:4: the rule `Bash(rm *` has no `)`",
    );
}

#[test]
fn a_change_to_a_denied_path_does_not_land_and_cannot_be_applied() {
    let test =
        with_permissions(json!({"mode": "allow-all", "deny": ["Edit(./migrations/**)"]})).open();
    calls_then_done(
        &test.model,
        "worker",
        [
            write("migrations/1.sql", ""),
            bash("mkdir migrations; touch migrations/2.sql"),
        ],
    );
    let why =
        "it changes `migrations/2.sql`, and the user's rule `Edit(./migrations/**)` denies it";

    assert_contains(
        &lead_calls(&test, task_with("work", json!({"isolation": "worktree"}))),
        why,
    );
    assert_contains(&test.session.prompt("/apply worker#1").error().message, why);
    let child = format!("{}/worker#1", test.session.id);
    assert_contains(
        &crate::sessions_command::error(&test.dirs, &["sessions", "apply", &child]),
        why,
    );
    assert!(!test.dirs.path("migrations").exists());
}

#[test]
fn an_agent_rule_refuses_a_task_or_asks_first() {
    let test =
        with_permissions(json!({"deny": ["Agent(tester)"], "ask": ["Agent(worker)"]})).open();

    assert_contains(
        &lead_calls(&test, tests::task("tester", "test")),
        "`Agent(tester)` denies it",
    );
    assert_asks(&test, tests::task("worker", "work"));
    assert!(test.model.requests("worker").is_empty());
}

#[test]
fn deny_sees_a_command_behind_a_shell_or_asks_and_a_switched_off_tool_denies_no_file() {
    let deny = ["Bash(touch *)", "NotebookEdit", "Grep"];
    let test = with_permissions(json!({"deny": deny}))
        .permissions("allow-all")
        .open();

    for line in ["bash --norc -c 'touch f'", "bash -c -- 'touch f'"] {
        assert_contains(&lead_calls(&test, bash(line)), "denies it");
    }
    for line in [
        "X=touch; timeout 5 $X f",
        "bash <<E\ntouch f\nE",
        "# c \\\ntouch f",
    ] {
        assert_asks(&test, bash(line));
    }
    lead_calls(&test, write("a.txt", "text\n"));

    assert_contains(&lead_calls(&test, read("a.txt")), "text");
    assert_eq!(test.dirs.read("f"), None);
}
