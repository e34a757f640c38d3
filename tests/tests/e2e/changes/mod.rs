//! Isolated tasks: their copies, checks and landings, and undo.

mod checks;
mod commands;
mod follow_ups;
mod in_place;
mod kills;
mod landing;
mod paths;
mod races;

use serde_json::{Value, json};
use tests::{Fixture, Gate, Part, Route, Setup, Step, TestDirs, call, text};

use crate::support::{assert_contains, assert_lacks, calls_then_done, setup, worker};

/// `notes.txt`, whose lines are far enough apart to be merged.
const NOTES: &str = "one\n.\n.\n.\ntwo\n.\n.\n.\nthree\n";

/// Opens a session on a repository that has `notes.txt`.
fn open(setup: Setup) -> Fixture {
    let test = setup.open();
    test.dirs.write("notes.txt", NOTES);
    test.dirs.write(".gitignore", "*.log\nbuild/\n");
    test.dirs.commit_all();
    test
}

fn allowing_all() -> Fixture {
    open(setup().permissions("allow-all"))
}

/// A setup in which the workspace has these settings under `projects`.
fn project(setup: Setup, settings: Value) -> Setup {
    setup.config(|config| config["projects"] = json!({"../../../workspace": settings}))
}

/// A call of `task` for `worker`, with further arguments.
pub(crate) fn task_with(job: &str, more: Value) -> Step {
    let mut arguments =
        json!({"agent": "worker", "description": job, "prompt": format!("Please {job}")});
    (arguments.as_object_mut().unwrap()).extend(more.as_object().cloned().unwrap());
    call("task", arguments)
}

fn isolated(job: &str) -> Step {
    task_with(job, json!({"isolation": "worktree"}))
}

fn checked(job: &str, check: &str) -> Step {
    task_with(job, json!({"isolation": "worktree", "check": check}))
}

fn follow_up(job: &str) -> Step {
    task_with(job, json!({"session_id": "worker#1"}))
}

fn shout(word: &str) -> Step {
    tests::edit("notes.txt", word, &word.to_uppercase())
}

/// Scripts an agent that makes these calls, and says "Done." once the gate is open.
fn held(test: &Fixture, agent: impl Into<Route> + Clone, calls: impl Into<Vec<Step>>) -> Gate {
    let gate = Gate::closed();
    test.model.reply(agent.clone(), calls);
    test.model.reply(agent, [gate.wait_here(), text("Done.")]);
    gate
}

/// Runs a turn in which the lead makes one call, and gives that call's result.
#[track_caller]
pub(crate) fn lead_calls(test: &Fixture, call: Step) -> String {
    calls_then_done(&test.model, "lead", [call]);
    test.session.prompt("Go").finish();
    last_result(test, "lead")
}

/// Runs a turn in which `worker` makes these calls in a copy, and gives the lead's result.
#[track_caller]
fn work_isolated(test: &Fixture, calls: impl Into<Vec<Step>>) -> String {
    calls_then_done(&test.model, "worker", calls);
    lead_calls(test, isolated("work"))
}

#[track_caller]
pub(crate) fn last_result(test: &Fixture, agent: &str) -> String {
    let parts = test.model.last_request(agent).parts.into_iter().rev();
    let mut results = parts.filter_map(|part| match part {
        Part::Result { text, .. } => Some(text),
        _ => None,
    });
    results.next().expect("a result")
}

/// What a slash command answers.
#[track_caller]
pub(crate) fn command(test: &Fixture, line: &str) -> String {
    let before = test.session.transcript().text.len();
    test.session.prompt(line).finish();
    test.session.transcript().text[before..].to_owned()
}

/// Why a slash command fails.
#[track_caller]
pub(crate) fn refusal(test: &Fixture, line: &str) -> String {
    test.session.prompt(line).error().message
}

#[track_caller]
fn notes(test: &Fixture) -> String {
    test.dirs
        .read("notes.txt")
        .unwrap()
        .replace(".\n", "")
        .replace('\n', " ")
}

pub(crate) fn question_count(test: &Fixture) -> usize {
    (test.editor.received_params("session/request_permission")).len()
}

#[track_caller]
fn wait_for_card(test: &Fixture, state: &str) {
    let has_state = |it: &tests::Transcript| {
        it.rows
            .iter()
            .any(|row| row.title.ends_with(&format!(", {state})")))
    };
    test.session.wait_until(state, has_state);
}

fn child(test: &Fixture, label: &str) -> String {
    format!("{}/{label}", test.session.id)
}
