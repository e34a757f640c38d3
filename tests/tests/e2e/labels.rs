//! Labels such as `worker#2`: how they are given, kept and accepted.

use serde_json::{Value, json};
use tests::{Gate, Mode, Process, TestDirs, call, task, text, write};

use crate::external_support::last_result;
use crate::support::{
    all_results, assert_contains, calls_then_done, setup, setup_in, three_workers, worker,
};

#[test]
fn labels_count_per_agent_and_go_on_after_a_restart_and_in_a_fork() {
    let test = setup().open();
    test.model
        .always("worker", [text("Did it.")])
        .always("tester", [text("Passed.")]);
    calls_then_done(
        &test.model,
        "lead",
        [
            task("worker", "a"),
            task("tester", "b"),
            task("worker", "c"),
        ],
    );
    test.session.prompt("Go").finish();
    for title in ["`worker#1`: a", "`tester#1`: b", "`worker#2`: c"] {
        assert_eq!(test.session.transcript().row(title).status, "completed");
    }

    let (editor, reopened) = test.reopen(Mode::ToolBox);
    let fork = reopened
        .open_by("session/fork", &test.dirs.workspace())
        .result();
    let fork = editor.session(fork["sessionId"].as_str().unwrap());
    for session in [reopened, fork] {
        let again = json!({"agent": "worker", "prompt": "More", "description": "e", "session_id": "Worker#2"});
        calls_then_done(
            &test.model,
            "lead",
            [task("worker", "d"), call("task", again)],
        );
        session.prompt("Again").finish();
        session.transcript().row("`worker#3`: d");
        session.transcript().row("`worker#2`: e");
        assert_eq!(
            test.model.last_request(worker("c")).user_text(),
            "Please c\nMore"
        );
    }
}

#[test]
fn a_native_child_is_titled_by_its_label_and_can_be_cancelled_by_it() {
    let test = setup_in(Mode::Native).open();
    let workers = three_workers(&test);
    assert_eq!(
        test.session.child("two").transcript().title,
        "worker#2: two"
    );

    test.editor.session("worker#2").cancel();
    workers.gates[1].wait_until_abandoned();
    test.model.reply("lead", [text("Done.")]);
    workers.gates.iter().for_each(Gate::open);
    workers.turn.finish();

    let told = all_results(&test.model.last_request("lead"));
    assert_contains(
        &told,
        "[The user stopped this task. Do not start it again unless they ask.]\n\nlabel: worker#2",
    );
    assert_eq!(told.matches("The user stopped").count(), 1);
}

#[test]
fn the_task_tools_take_a_label_and_list_the_labels_for_a_wrong_one() {
    let test = setup().open();
    test.model.reply("worker", [text("Gold")]);
    let background = json!({"agent": "worker", "prompt": "Dig", "background": true});
    test.model.reply("lead", [call("task", background)]);
    for (tool, arguments, expected) in [
        (
            "task_wait",
            json!({"session_ids": ["worker#1"]}),
            "Gold\n\nlabel: worker#1",
        ),
        (
            "task_cancel",
            json!({"session_id": "worker#2"}),
            "Subagents: worker#1 (completed).",
        ),
        (
            "task_send",
            json!({"session_id": "worker#1", "message": "Hi"}),
            "is not running",
        ),
        (
            "task_send",
            json!({"session_id": "worker#1", "message": " "}),
            "is empty",
        ),
    ] {
        calls_then_done(&test.model, "lead", [call(tool, arguments)]);
        test.session.prompt("Go").finish();
        assert_contains(&last_result(&test), expected);
    }
}

#[test]
fn a_finished_card_gives_its_time_tokens_and_files_also_in_a_replay() {
    let test = setup()
        .limit("max_depth", 2)
        .permissions("allow-all")
        .open();
    calls_then_done(&test.model, "lead", [task("worker", "fix")]);
    calls_then_done(
        &test.model,
        "worker",
        [write("src/a.rs", "A"), task("tester", "test")],
    );
    calls_then_done(&test.model, "tester", [write("b.rs", "B")]);
    test.session.prompt("Go").finish();

    for session in [test.session.clone(), test.reopen(Mode::ToolBox).1] {
        let card = session.transcript().row("`worker#1`: fix").clone();
        let figures = card.title.split_once(" (").unwrap().1;
        let [time, tokens, files] = figures.split(", ").collect::<Vec<_>>()[..] else {
            panic!("{figures}");
        };
        assert!(time.trim_end_matches('s').parse::<f64>().is_ok(), "{time}");
        assert_eq!((tokens.ends_with(" tokens"), files), (true, "2 files)"));
        assert!(
            card.text().ends_with("Changed `b.rs`, `src/a.rs`."),
            "{}",
            card.text()
        );
    }
}

#[test]
fn a_label_on_the_command_line_must_be_of_one_session_in_this_folder() {
    let (model, dirs) = setup().prepare();
    let cli = |args: &[&str]| {
        Process::spawn(dirs.command().current_dir(dirs.workspace()).args(args)).exit()
    };
    let json = |args: &[&str]| serde_json::from_str::<Value>(&cli(args).stdout).unwrap();
    model.always("worker", [text("Did it.")]);

    let report = json(&["run", "/worker first", "--json"]);
    assert_eq!(report["subagents"][0]["label"], "worker#1");
    assert_eq!(report["subagents"][0]["agent"], "worker");
    assert_eq!(
        json(&["sessions", "show", "worker#1", "--json"])["title"],
        "first"
    );
    assert_contains(
        &cli(&["sessions", "show", "worker#2"]).stderr,
        "worker#1 (completed)",
    );

    cli(&["run", "/worker second"]);
    let id = report["session_id"].as_str().unwrap();
    let name = format!("{}/worker#1", &id[id.len() - 8..]);
    assert_contains(&cli(&["sessions", "show", "worker#1"]).stderr, &name);
    assert_eq!(
        json(&["sessions", "export", &name, "--json"])["turns"][0]["label"],
        "worker#1"
    );
}

#[test]
fn a_script_gets_a_tasks_answer_without_its_label() {
    let script = r#"[{calls: [{tool: task, args: {agent: worker, prompt: Go}}]}, {say: "{{result 1 | body}}"}]"#;
    let scripts = TestDirs::default();
    let lead = json!({"model": format!("script:{}", scripts.write("lead.yml", script).display())});
    let (model, dirs) = setup().config(|it| it["agents"]["lead"] = lead).prepare();
    model.reply("worker", [text("One.\n\nTwo.")]);
    assert_eq!(
        Process::spawn(dirs.command().args(["run", "Go"]))
            .exit()
            .stdout,
        "One.\n\nTwo.\n"
    );
}
