//! Copies and snapshots of a large repository, beside git's own commands.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::pool::{delegating, follows_tools, run_turn};
use super::{Bench, against_target, heading, millis, row};
use crate::editor::{Editor, Session};
use crate::model::MockModel;
use crate::model::step::{bash, text, write};
use crate::monitor::Monitor;
use crate::scratch::Scratch;

pub(super) const FILES: usize = 20_000;
/// Git rereads a file whose time lies in the same second as its index. No real task is that short.
const TASK_TIME: Duration = Duration::from_millis(1100);

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(&[&format!("Copies of {FILES} files"), "Median", "Target"])?;
    let scratch = large_repository(FILES)?;
    let [worktree, status, first, reused, snapshot] = bench.medians(|| {
        scratch.sh("rm -rf ../data ../worktree ../log; git worktree prune; sync")?;
        let worktree = timed(
            &scratch,
            &["worktree", "add", "-q", "--detach", "../worktree"],
        )?;
        scratch.sh("sync")?;
        let [first, reused, snapshot] = two_tasks(bench, &scratch)?;
        let status = timed(&scratch, &["status", "--porcelain"])?;
        Ok([worktree, status, first, reused, snapshot])
    })?;
    row(&[
        "`git worktree add`; `git status`",
        &format!("{worktree:.0} ms; {status:.0} ms"),
        "",
    ])?;
    for (name, time, target, is_met) in [
        (
            "A first copy",
            first,
            "at most 1.5 times `git worktree add`",
            first <= 1.5 * worktree,
        ),
        (
            "A reused copy",
            reused,
            "at most a third of `git worktree add`",
            reused <= worktree / 3.0,
        ),
        (
            "A snapshot",
            snapshot,
            "at most twice `git status`",
            snapshot <= 2.0 * status,
        ),
    ] {
        row(&[
            name,
            &format!("{time:.0} ms"),
            &against_target(target, is_met),
        ])?;
    }
    without_isolation(bench, &scratch)?;
    second_build(bench)
}

pub(super) fn file_name(number: usize) -> String {
    format!("src/m{}/d{}/f{number}.rs", number / 1000, number / 50)
}

/// Each file has the functions `fFILE_0` to `fFILE_59`.
pub(super) fn large_repository(files: usize) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    for number in 0..files {
        let path = scratch.workspace().join(file_name(number));
        let line = |n| format!("fn f{number}_{n}() -> usize {{ {} }}\n", number * 7919 + n);
        scratch.write(path, &String::from_iter((0..60).map(line)))?;
    }
    thread::sleep(TASK_TIME);
    scratch.commit_all()?;
    scratch.sh("git gc -q").map(|_| scratch)
}

pub(super) fn timed(scratch: &Scratch, args: &[&str]) -> Result<f64> {
    let began = Instant::now();
    let output = scratch.command("git").args(args).output()?;
    ensure!(output.status.success(), "git failed: {output:?}");
    Ok(millis(began.elapsed()))
}

/// A session that allows everything, and whose server logs to the file `log`.
fn open(
    bench: &Bench,
    scratch: &Scratch,
    model: &MockModel,
    isolation: &str,
) -> Result<(Editor, Session)> {
    bench.command(scratch, model, "native", |pool| {
        pool["agents"]["child"]["isolation"] = json!(isolation)
    })?;
    let mut command = scratch.command("sh");
    command
        .args(["-c", r#"exec "$0" 2>../log"#])
        .arg(&bench.server);
    command.env("ACP_SERVER_LOG", "debug");
    // Cargo finds its toolchain through the user's home.
    let home = std::env::home_dir().unwrap_or_default();
    command.env(
        "RUSTUP_HOME",
        std::env::var_os("RUSTUP_HOME").map_or(home.join(".rustup"), Into::into),
    );
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    session.set_mode("allow-all").result();
    Ok((editor, session))
}

/// The times from a prompt to the child's first model call, and that of the last snapshot.
fn two_tasks(bench: &Bench, scratch: &Scratch) -> Result<[f64; 3]> {
    let started = Arc::new(Monitor::<Option<Instant>>::default());
    let start = Arc::clone(&started);
    let model = delegating("child", 1, move |request| {
        if follows_tools(request) {
            thread::sleep(TASK_TIME);
            return vec![text("Done.")];
        }
        start.update(|start| *start = Some(Instant::now()));
        // The next task must find neither this untracked file nor the ignored one.
        vec![bash(
            "test ! -e left.log && touch left.log && echo more >> src/m0/d0/f0.rs",
        )]
    });
    scratch.sh("echo '*.log' > .git/info/exclude")?;
    let (_editor, session) = open(bench, scratch, &model, "worktree")?;
    let mut times = [0.0; 3];
    for time in &mut times[..2] {
        let began = Instant::now();
        run_turn(&session, |_| ());
        *time = millis(started.read(|it| *it).context("no child started")? - began);
    }
    let changed = scratch.sh("git diff --numstat; git checkout -q src/m0/d0/f0.rs")?;
    ensure!(
        changed.starts_with("2\t0"),
        "not both changes landed: {changed}"
    );
    times[2] = *snapshot_times(scratch)?
        .last()
        .context("no snapshot is logged")?;
    Ok(times)
}

/// Of the workspace, in milliseconds.
fn snapshot_times(scratch: &Scratch) -> Result<Vec<f64>> {
    let log = fs::read_to_string(scratch.path("log"))?;
    let micros = log.lines().filter_map(|line| {
        let fields = line.split_once("took a snapshot micros=")?.1;
        fields.strip_suffix(" is_copy=false")?.parse::<f64>().ok()
    });
    Ok(micros.map(|it| it / 1e3).collect())
}

fn without_isolation(bench: &Bench, scratch: &Scratch) -> Result<()> {
    let model = delegating("child", 1, |request| match follows_tools(request) {
        true => vec![text("Done.")],
        false => vec![write("new.txt", "new\n")],
    });
    let (_editor, session) = open(bench, scratch, &model, "none")?;
    run_turn(&session, |_| ());
    ensure!(
        scratch.workspace().join("new.txt").exists(),
        "nothing was written"
    );
    let count = snapshot_times(scratch)?.len();
    let name = "Snapshots in a session that edits without isolation";
    row(&[
        name,
        &count.to_string(),
        &against_target("none", count == 0),
    ])
}

/// Each task changes the crate `app`, which depends on three others, and builds it.
fn second_build(bench: &Bench) -> Result<()> {
    let scratch = Scratch::new()?;
    let package = |name: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n");
    let mut manifest = package("app") + "[dependencies]\n";
    for name in ["one", "two", "three"] {
        scratch.write(format!("workspace/{name}/Cargo.toml"), &package(name))?;
        scratch.write(format!("workspace/{name}/src/lib.rs"), "")?;
        manifest += &format!("{name}.path = '{name}'\n");
    }
    scratch.write("workspace/Cargo.toml", &manifest)?;
    scratch.write("workspace/src/main.rs", "fn main() {}\n")?;
    scratch.write("workspace/.gitignore", "/target\n")?;
    scratch.commit_all()?;
    let model = delegating("child", 1, |request| match follows_tools(request) {
        true => vec![text("Done.")],
        false => vec![bash(
            "echo >> src/main.rs; cargo build --offline 2>&1 | grep -c Compiling >> compiled",
        )],
    });
    let (_editor, session) = open(bench, &scratch, &model, "worktree")?;
    (0..2).for_each(|_| run_turn(&session, |_| ()));
    let counts = scratch.sh("xargs < compiled")?;
    row(&[
        "Crates that a first and a second task compile, of four",
        &counts.trim().replace(' ', "; "),
        &against_target("the second only the changed one", counts.trim() == "4 1"),
    ])
}
