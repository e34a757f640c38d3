//! `run` and `demo`, off a terminal.

use serde_json::Value;
use tests::{
    Api, BlockingCommand, Editor, Finish, Process, Setup, Signal, TestDirs, finish, http_error,
    text, write,
};

use crate::support::{assert_contains, assert_lacks, calls_then_done, lead_delegates, setup};

in_every_api!(run_prints_the_answer_and_reports_progress_apart);

pub(crate) fn start(dirs: &TestDirs, args: &[&str]) -> Process {
    Process::spawn(dirs.command().current_dir(dirs.workspace()).args(args))
}

fn run_prints_the_answer_and_reports_progress_apart(api: Api) {
    let (model, dirs) = Setup::new(api).prepare();
    lead_delegates(&model);
    model.reply("worker", [text("Did it.")]);

    let exit = start(&dirs, &["run", "Get it done"]).exit();

    assert_eq!(
        (exit.code, exit.stdout.as_str()),
        (Some(0), "Done.\n"),
        "{exit:?}"
    );
    assert_contains(&exit.stderr, "worker");
    assert_contains(&exit.stderr, "do the job");
    assert_lacks(&exit.stderr, "\u{1b}");
    assert_eq!(model.last_request("lead").user_text(), "Get it done");
}

#[test]
fn run_reports_tokens_for_each_child_and_in_all() {
    let (model, dirs) = setup().prepare();
    lead_delegates(&model);
    model.reply("worker", [text("Did it.")]);
    let exit = start(&dirs, &["run", "Go", "--json"]).exit();

    let report: Value = serde_json::from_str(&exit.stdout).unwrap();
    let input = |agent: &Value| agent["usage"]["input_tokens"].as_u64().unwrap();
    // The mock reports the same for each call: the worker's one, and the lead's two.
    assert_eq!(input(&report), 3 * input(&report["subagents"][0]));
    assert_contains(&exit.stderr, " tokens)");

    model.reply("lead", [text("Hi.")]);
    assert_contains(
        &start(&dirs, &["run", "Hi"]).exit().stderr,
        " tokens in all",
    );
}

#[test]
fn run_takes_a_file_and_an_agent() {
    let (model, dirs) = setup().prepare();
    let config = dirs.root().join("home/.config/acp-server/agents.yml");
    std::fs::rename(config, dirs.path("pool.yml")).unwrap();
    model.reply("worker", [text("The worker.")]);

    let exit = start(
        &dirs,
        &["run", "Hi", "--config", "pool.yml", "--agent", "worker"],
    )
    .exit();

    assert_eq!(exit.stdout, "The worker.\n", "{exit:?}");
}

#[test]
fn run_fails_when_the_turn_fails() {
    let (model, dirs) = setup().prepare();
    model.reply("lead", [http_error(400, &[], "This model is retired")]);

    let exit = start(&dirs, &["run", "Hi"]).exit();

    assert_eq!((exit.code, exit.stdout.as_str()), (Some(1), ""), "{exit:?}");
    assert_contains(&exit.stderr, "This model is retired");
}

#[test]
fn run_fails_when_the_answer_is_cut_short() {
    let (model, dirs) = setup().prepare();
    model.reply("lead", [text("Half a"), finish(Finish::MaxTokens)]);

    let exit = start(&dirs, &["run", "Hi"]).exit();

    assert_eq!(
        (exit.code, exit.stdout.as_str()),
        (Some(1), "Half a\n"),
        "{exit:?}"
    );
}

#[test]
fn run_without_a_model_says_what_to_set() {
    let exit = start(&TestDirs::default(), &["run", "Hi"]).exit();
    assert_eq!(exit.code, Some(1), "{exit:?}");
    assert_contains(&exit.stderr, "ACP_SERVER_MODEL");
    assert_lacks(&exit.stderr, "restart");
}

#[test]
fn a_slip_gets_advice_and_starts_no_server() {
    let dirs = TestDirs::default();
    for (args, advice) in [
        (&["dmeo"][..], "`acp-server demo`?"),
        (&["--data-dir", "d", "dmeo"], "`acp-server demo`?"),
        (&["rnu", "hi"], "`acp-server run`?"),
        (&["rnu", "hi", "--json"], "`acp-server run`?"),
        (&["session", "list"], "`acp-server sessions`?"),
        (&["fix the bug"], "acp-server run 'fix the bug'"),
        (&["fix", "the", "bug"], "acp-server run \"PROMPT\""),
        (
            &["run", "fix", "the", "bug"],
            "acp-server run 'fix the bug'",
        ),
        (&["--agent", "worker", "run", "hi"], "put --agent after"),
    ] {
        let exit = start(&dirs, args).exit();
        assert_eq!((exit.code, exit.stdout.as_str()), (Some(2), ""), "{exit:?}");
        assert_contains(&exit.stderr, advice);
    }
}

#[test]
fn an_editor_that_names_a_missing_file_hears_of_it() {
    let dirs = TestDirs::default();
    for args in [&["gone.yml"][..], &["/no such/pool"], &["serve", "gone"]] {
        let editor = Editor::start(dirs.command().args(args), &[]);
        let error = editor.new_session(&dirs.workspace()).prompt("Hi").error();
        assert_contains(&error.message, "no such file");
    }
}

#[test]
fn completions_know_every_command() {
    let dirs = TestDirs::default();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let exit = start(&dirs, &["completions", shell]).exit();
        assert_eq!(exit.code, Some(0), "{exit:?}");
        assert_contains(&exit.stdout, "export");
        assert_contains(&exit.stdout, "permission-mode");
        assert_lacks(&exit.stdout, "relay");
    }
}

#[test]
fn bash_completes_what_follows_a_command() {
    // Bash gives a completion function the program, the word to complete and the one before.
    const PRESS_TAB: &str = r#"source "$0"; COMP_WORDS=(acp-server "$@"); COMP_CWORD=$#
        _acp__server acp-server "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[*]}""#;
    let dirs = TestDirs::default();
    let script = start(&dirs, &["completions", "bash"]).exit().stdout;
    let script = dirs.write("completions.bash", &script);

    for (typed, offered) in [
        ("doc", "doctor\n"),
        ("sessions ex", "export\n"),
        ("sessions list --he", "--here --help\n"),
        ("run --permission-mode r", "read-only\n"),
    ] {
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", PRESS_TAB]).arg(&script);
        let exit = Process::spawn(bash.args(typed.split(' '))).exit();
        assert_eq!(exit.stdout, offered, "{typed}: {exit:?}");
    }
}

#[test]
fn a_full_disk_is_reported_once() {
    const ROOM: usize = 512 * 1024;
    let (model, dirs) = setup().prepare();
    model.reply("lead", [text(&crate::support::incompressible(ROOM))]);
    let mut command = dirs.command_with_file_limit(ROOM as u64);
    command.current_dir(dirs.workspace());

    let exit = Process::spawn(command.args(["run", "Go"])).exit();

    assert_eq!(exit.code, Some(1), "{}", exit.stderr);
    let reports = exit.stderr.matches("sessions.db").count();
    assert_eq!(reports, 1, "{}", exit.stderr);
}

#[test]
fn a_usage_error_exits_with_2() {
    let dirs = TestDirs::default();
    for args in [
        &["run", "Hi", "--permission-mode", "reckless"][..],
        &["--subagent-display-mode", "fancy"],
    ] {
        let exit = start(&dirs, args).exit();
        assert_eq!((exit.code, exit.stdout.as_str()), (Some(2), ""), "{exit:?}");
        assert_contains(&exit.stderr, args[args.len() - 1]);
    }
}

#[test]
fn run_with_json_prints_only_json() {
    let (model, dirs) = setup().prepare();
    lead_delegates(&model);
    model.reply("worker", [text("Did it.")]);

    let exit = start(&dirs, &["run", "Hi", "--json"]).exit();

    assert_eq!(exit.code, Some(0), "{exit:?}");
    let lines: Vec<Value> = exit
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_contains(&exit.stdout, "Done.");
    assert_contains(&lines.last().unwrap().to_string(), "end_turn");
}

#[test]
fn run_rejects_what_it_cannot_ask_unless_a_mode_allows_it() {
    let (model, dirs) = setup().prepare();

    calls_then_done(&model, "lead", [write("a.txt", "A")]);
    let exit = start(&dirs, &["run", "Write"]).exit();
    assert_eq!(dirs.read("a.txt"), None);
    assert_contains(&exit.stderr, "--permission-mode");

    calls_then_done(&model, "lead", [write("a.txt", "A")]);
    let exit = start(
        &dirs,
        &["run", "Write", "--permission-mode", "accept-edits"],
    )
    .exit();
    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_eq!(dirs.read("a.txt").as_deref(), Some("A"));
}

#[test]
fn an_interrupt_ends_the_children_and_exits_with_130() {
    let (model, dirs) = setup().prepare();
    let command = BlockingCommand::default();
    lead_delegates(&model);
    model.reply("worker", [command.call()]);
    let run = start(&dirs, &["run", "Go", "--permission-mode", "allow-all"]);
    command.wait_until_running();

    run.signal(Signal::SIGINT);

    assert_eq!(run.exit().code, Some(130));
    command.wait_until_gone();
    assert_eq!(model.requests("lead").len(), 1);
}

#[test]
fn demo_needs_nothing_and_reports_on_the_real_folder() {
    let dirs = TestDirs::default();
    dirs.write("README.md", "# Quokka\n");
    dirs.write("src/wombat.rs", "// TODO: dig\nfn main() {}\n");

    let exit = start(&dirs, &["demo"]).exit();

    assert_eq!(exit.code, Some(0), "{exit:?}");
    assert_contains(&exit.stdout, "README.md");
    assert_contains(&exit.stdout, "wombat.rs");
    assert_contains(&exit.stderr, "# check` failed");
    assert_contains(&exit.stderr, "has: tax=20  shipping=0  currency=EUR");
    assert_contains(&exit.stderr, "has: tax=20  shipping=500  currency=EUR");
    assert_contains(&(exit.stdout + &exit.stderr).to_lowercase(), "script");
    assert_eq!(dirs.sh("ls -A"), "README.md\nsrc\n");
}
