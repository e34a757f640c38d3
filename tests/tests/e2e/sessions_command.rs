//! `acp-server sessions` and `run --session`.

use std::process::Stdio;

use serde_json::{Value, json};
use tests::{
    BlockingCommand, Editor, MockModel, Process, TestDirs, bash, http_error, task, text, write,
};

use crate::command_line::start;
use crate::support::{assert_contains, assert_lacks, calls_then_done, lead_delegates, setup};

#[track_caller]
pub(crate) fn output(dirs: &TestDirs, args: &[&str]) -> String {
    let exit = start(dirs, args).exit();
    assert_eq!(exit.code, Some(0), "{exit:?}");
    exit.stdout
}

#[track_caller]
pub(crate) fn parsed(dirs: &TestDirs, args: &[&str]) -> Value {
    serde_json::from_str(&output(dirs, &[args, &["--json"]].concat())).expect("JSON")
}

#[track_caller]
pub(crate) fn error(dirs: &TestDirs, args: &[&str]) -> String {
    let exit = start(dirs, args).exit();
    assert_eq!((exit.code, exit.stdout.as_str()), (Some(1), ""), "{exit:?}");
    exit.stderr
}

fn id_of(agent: &Value) -> &str {
    agent["session_id"].as_str().expect("an id")
}

fn short(id: &str) -> &str {
    &id[id.len() - 8..]
}

/// A turn in which `worker` edits and runs a command while `tester` fails. Gives its report.
fn busy_session(model: &MockModel, dirs: &TestDirs) -> Value {
    calls_then_done(
        model,
        "lead",
        [task("worker", "fix it"), task("tester", "test it")],
    );
    model
        .reply("worker", [text("Editing."), write("a.md", "```\nnew\n")])
        .reply("worker", [bash("echo output")])
        .reply("worker", [text("Fixed \u{1b}[2J:\n```\nleft open")]);
    model.reply("tester", [http_error(400, &[], "This model is retired")]);
    parsed(
        dirs,
        &["run", "Mend \u{1b}[31mit", "--permission-mode", "allow-all"],
    )
}

#[test]
fn looking_makes_no_database() {
    let dirs = TestDirs::default();

    let exit = start(&dirs, &["sessions", "list"]).exit();
    assert_eq!((exit.code, exit.stdout.as_str()), (Some(0), ""));
    assert_contains(&exit.stderr, "No sessions yet");
    assert_eq!(parsed(&dirs, &["sessions", "list"]), json!([]));
    for verb in ["show", "export", "delete"] {
        assert_contains(
            &error(&dirs, &["sessions", verb, "abcd"]),
            "no session `abcd`",
        );
    }
    assert!(!dirs.data_dir().exists());
}

#[test]
fn list_has_every_page_and_can_keep_to_the_current_folder() {
    let (model, dirs) = setup().prepare();
    let editor = Editor::start(&mut dirs.command(), &[]);
    for (number, folder) in (0..101)
        .map(|n| (n, dirs.root().to_owned()))
        .chain([(101, dirs.workspace())])
    {
        model.reply("lead", [text("Hi.")]);
        editor
            .new_session(&folder)
            .prompt(&format!("Number {number}"))
            .stop_reason();
    }

    let table = output(&dirs, &["sessions", "list"]);
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(lines.len(), 1 + 102);
    assert!(
        lines[1].ends_with("Number 101") && lines[102].ends_with("Number 0"),
        "{table}"
    );

    let here = parsed(&dirs, &["sessions", "list", "--here"]);
    assert_eq!(here.as_array().unwrap().len(), 1);
    assert_eq!(
        (&here[0]["title"], &here[0]["status"]),
        (&json!("Number 101"), &json!("completed"))
    );

    let shared_start = &id_of(&here[0])[..4];
    assert_contains(
        &error(&dirs, &["sessions", "delete", shared_start]),
        "give more of the id",
    );
    assert_contains(&error(&dirs, &["sessions", "delete", ""]), "too short");
}

#[test]
fn show_has_the_tree_with_outcomes() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);
    let (root, worker) = (id_of(&report), id_of(&report["subagents"][0]));

    let shown = output(&dirs, &["sessions", "show", short(root)]);
    let row = |start| shown.lines().find(|line| line.starts_with(start)).unwrap();
    assert_contains(row("├─ worker"), &format!("{}  completed", short(worker)));
    assert_contains(row("└─ tester"), "failed");
    assert_contains(&shown, "This model is retired");
    assert_lacks(&(shown + &output(&dirs, &["sessions", "list"])), "\u{1b}");

    let tree = parsed(&dirs, &["sessions", "show", &root[..30].to_uppercase()]);
    assert_eq!(tree["subagents"][1]["status"], "failed");
    assert_eq!(tree["usage"], report["usage"]);
    assert_eq!(
        parsed(&dirs, &["sessions", "show", short(worker)]),
        tree["subagents"][0]
    );
}

#[test]
fn markdown_keeps_each_task_whole_and_every_fence_closed() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);

    let markdown = output(&dirs, &["sessions", "export", id_of(&report)]);

    let mut rest = markdown.as_str();
    for part in [
        "### Task for worker#1: fix it",
        "> Editing.",
        "> ````diff",
        "> +```\n> +new\n> ````\n",
        "> ```sh\n> echo output\n> ```",
        "> output\n",
        "> Fixed ␛[2J:\n> ```\n> left open\n> ```\n",
        "### Task for tester#1: test it",
        "This model is retired",
        "\nDone.\n",
    ] {
        assert_contains(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
    assert_lacks(&markdown, "\u{1b}");
}

#[test]
fn json_nests_tasks_and_keeps_their_text() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);

    let export = parsed(&dirs, &["sessions", "export", id_of(&report)]);

    assert_eq!(export["version"], 1);
    assert_eq!(export["session"], parsed(&dirs, &["sessions", "list"])[0]);
    assert_eq!(export["turns"][0]["prompt"], "Mend \u{1b}[31mit");
    let task = &export["turns"][0]["entries"][0]["task"];
    let entries = task["entries"].as_array().unwrap();
    let types: Vec<_> = entries.iter().map(|entry| &entry["type"]).collect();
    assert_eq!(types, ["text", "tool_call", "tool_call", "text"]);
    assert_eq!(entries[1]["content"][0]["new_text"], "```\nnew\n");
    let alone = parsed(&dirs, &["sessions", "export", id_of(task)]);
    assert_eq!(alone["turns"], json!([task]));
}

#[test]
fn delete_takes_a_root_with_its_subagents() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);
    let (root, worker) = (id_of(&report), id_of(&report["subagents"][0]));

    assert_contains(&error(&dirs, &["sessions", "delete", worker]), root);
    assert_contains(
        &output(&dirs, &["sessions", "delete", short(root)]),
        "2 subagents",
    );

    for id in [root, worker] {
        assert_contains(&error(&dirs, &["sessions", "show", id]), "no session");
    }
}

#[test]
fn a_session_that_runs_elsewhere_can_be_read_but_not_changed() {
    let (model, dirs) = setup().prepare();
    let command = BlockingCommand::default();
    model.reply("lead", [text("First.")]);
    let report = parsed(&dirs, &["run", "One"]);
    let id = id_of(&report);
    lead_delegates(&model);
    model.reply("worker", [command.call()]);
    let run = start(
        &dirs,
        &[
            "run",
            "Two",
            "--session",
            id,
            "--permission-mode",
            "allow-all",
        ],
    );
    command.wait_until_running();

    assert_eq!(parsed(&dirs, &["sessions", "list"])[0]["status"], "running");
    let turns = &parsed(&dirs, &["sessions", "export", id])["turns"];
    assert_eq!(
        [&turns[0]["status"], &turns[1]["status"]],
        ["completed", "running"]
    );
    for args in [
        &["sessions", "delete", id][..],
        &["run", "Three", "--session", id],
    ] {
        assert_contains(&error(&dirs, args), "running a turn elsewhere");
    }

    run.signal(tests::Signal::SIGINT);
    run.exit();
    assert_eq!(
        parsed(&dirs, &["sessions", "show", id])["status"],
        "cancelled"
    );
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);
    for args in [
        &["sessions", "export", id_of(&report)][..],
        &["completions", "zsh"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let exit = dirs
            .command()
            .args(args)
            .stdin(Stdio::null())
            .stdout(writer)
            .output()
            .unwrap();
        assert!(exit.status.success() && exit.stderr.is_empty(), "{exit:?}");
    }
}

#[test]
fn the_data_folder_can_be_named_anywhere() {
    let (model, dirs) = setup().prepare();
    model.reply("lead", [text("Hi.")]);
    let exit = start(&dirs, &["--data-dir", "my data", "run", "Hello"]).exit();
    assert_contains(
        &exit.stderr,
        "acp-server run --data-dir 'my data' --session",
    );

    for place in 0..=2 {
        let mut args = vec!["sessions", "list"];
        args.insert(place, "--data-dir=my data");
        assert_contains(&output(&dirs, &args), "Hello");
    }
    assert!(!dirs.data_dir().exists());
}

#[test]
fn run_continues_a_session_in_its_own_folder_with_its_own_lead() {
    let (model, dirs) = setup().prepare();
    model.reply("worker", [text("Noted.")]);
    let first = start(&dirs, &["run", "Remember wombats", "--agent", "worker"]).exit();
    let id = &first.stderr.split_once("--session ").unwrap().1[..8];

    calls_then_done(&model, "worker", [write("a.txt", "A")]);
    let args = [
        "run",
        "Write",
        "--session",
        id,
        "--permission-mode",
        "accept-edits",
    ];
    let exit = Process::spawn(dirs.command().args(args)).exit();

    assert_eq!(
        (exit.code, exit.stdout.as_str()),
        (Some(0), "Done.\n"),
        "{exit:?}"
    );
    assert_contains(
        &exit.stderr,
        &format!("works in {}", dirs.workspace().display()),
    );
    assert_eq!(dirs.read("a.txt").as_deref(), Some("A"));
    assert_contains(
        &format!("{:?}", model.last_request("worker")),
        "Remember wombats",
    );
    assert_eq!(parsed(&dirs, &["sessions", "show", id])["turn_count"], 2);
}

#[test]
fn run_can_hand_a_session_to_another_lead_and_shows_only_the_new_turn() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);
    model.reply("explorer", [text("Mine now.")]);

    let again = parsed(
        &dirs,
        &[
            "run",
            "Go on",
            "--session",
            id_of(&report),
            "--agent",
            "explorer",
        ],
    );

    assert_eq!(
        (&again["answer"], &again["subagents"]),
        (&json!("Mine now."), &json!([]))
    );
    assert_eq!(again["session_id"], report["session_id"]);
}

#[test]
fn run_says_why_it_cannot_continue_a_session() {
    let (model, dirs) = setup().prepare();
    let report = busy_session(&model, &dirs);
    let refusal = |id| {
        let exit = Process::spawn(dirs.command().args(["run", "Hi", "--session", id])).exit();
        assert_eq!(exit.code, Some(1), "{exit:?}");
        exit.stderr
    };

    assert_contains(&refusal("nonesuch"), "sessions list");
    assert_contains(
        &refusal(id_of(&report["subagents"][0])),
        short(id_of(&report)),
    );
    std::fs::remove_dir_all(dirs.workspace()).unwrap();
    assert_contains(&refusal(id_of(&report)), "the session's folder");
}
