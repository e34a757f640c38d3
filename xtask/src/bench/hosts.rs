//! What a command on a host costs, beside the same command through bare `ssh`.

use std::io::Read;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::copies::{FILES, large_repository};
use super::pool::{delegating, results_in, run_turn};
use super::{Bench, against_target, heading, millis, quantile, row};
use crate::editor::Editor;
use crate::hosts::Sshd;
use crate::model::step::{bash, edit, read, text};
use crate::monitor::Monitor;
use crate::scratch::Scratch;

const FILE: &str = "src/m0/d0/f0.rs";
/// After each edit, one that only reads, and one that also changes a file.
const COMMANDS: [&str; 2] = ["cat src/m0/d0/f0.rs", "echo >> src/m9/d199/f9999.rs"];
const ROUNDS: usize = 10;

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(&[
        &format!("A host over ssh, {FILES} files"),
        "Median",
        "Target",
    ])?;
    let scratch = large_repository(FILES)?;
    let sshd = Arc::new(Sshd::start(&scratch)?);
    let bare = bare_time(&scratch)?;
    let [first, later, reading, writing, sent] =
        bench.medians(|| two_tasks(bench, &scratch, &sshd))?;
    row(&[
        "Bare `ssh`, on a shared connection",
        &format!("{bare:.0} ms"),
        "",
    ])?;
    for (name, time) in [
        ("A command after a one-line edit", reading),
        ("The same, if it changes a file too", writing),
    ] {
        row(&[
            name,
            &format!("{time:.0} ms"),
            &against_target("at most 300 ms more", time <= bare + 300.0),
        ])?;
    }
    row(&[
        "Sent for it",
        &format!("{:.1} KB", sent / 1e3),
        &against_target("under 64 KB", sent < 64e3),
    ])?;
    row(&[
        "Until a first task starts; a later one",
        &format!("{first:.0} ms; {later:.0} ms"),
        "",
    ])
}

fn bare_time(scratch: &Scratch) -> Result<f64> {
    let ssh = |role: &str, command: &str| {
        let mut ssh = scratch.command("ssh");
        ssh.args(["-T", role, "-S", "../socket", "box", command]);
        ssh
    };
    let mut master = ssh("-oControlMaster=yes", "echo; cat");
    let mut master = master
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    master
        .stdout
        .take()
        .context("no pipe")?
        .read_exact(&mut [0])?;
    let command = format!("cd '{}' && {}", scratch.workspace().display(), COMMANDS[0]);
    let times = (0..ROUNDS).map(|_| {
        let began = Instant::now();
        let output = ssh("-oControlMaster=no", &command).output()?;
        ensure!(output.status.success(), "ssh failed: {output:?}");
        Ok(millis(began.elapsed()))
    });
    let times = times.collect::<Result<_>>();
    master.wait()?;
    Ok(quantile(times?, 0.5))
}

/// The times until each task's first model call, those of the two commands, and the bytes sent.
fn two_tasks(bench: &Bench, scratch: &Scratch, sshd: &Arc<Sshd>) -> Result<[f64; 5]> {
    scratch.sh("rm -rf ../data ../sshd/home/.cache; git checkout -q .; sync")?;
    let calls = Arc::new(Monitor::<Vec<(Instant, usize)>>::default());
    let (noted, counted) = (Arc::clone(&calls), Arc::clone(sshd));
    let model = delegating("child", 1, move |request| {
        noted.update(|it| it.push((Instant::now(), counted.received())));
        let done = results_in(request);
        let name = format!("fn f0_{}(", done / 4);
        vec![match done % 4 {
            _ if done == 4 * ROUNDS => text("Done."),
            0 => read(FILE),
            1 => edit(FILE, &name, &format!("pub {name}")),
            step => bash(COMMANDS[step - 2]),
        }]
    });
    let mut command = bench.command(scratch, &model, "native", |pool| {
        pool["hosts"]["box"] = json!({"type": "ssh", "destination": "box"});
        pool["agents"]["child"]["host"] = "box".into();
    })?;
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    session.set_mode("allow-all").result();
    let (mut starts, mut steps) = ([0.0; 2], Vec::new());
    for start in &mut starts {
        let began = Instant::now();
        run_turn(&session, |_| ());
        let calls = calls.update(std::mem::take);
        *start = millis(calls.first().context("no child started")?.0 - began);
        steps.extend(
            calls
                .windows(2)
                .map(|it| (millis(it[1].0 - it[0].0), (it[1].1 - it[0].1) as f64)),
        );
    }
    let changed = scratch.sh("git diff --numstat | cut -f 1 | xargs")?;
    ensure!(
        changed.trim() == format!("{ROUNDS} {}", 2 * ROUNDS),
        "these numbers of lines landed: {changed}"
    );
    let median = |step, of: fn(&(f64, f64)) -> f64| {
        quantile(steps.iter().skip(step).step_by(4).map(of).collect(), 0.5)
    };
    Ok([
        starts[0],
        starts[1],
        median(2, |it| it.0),
        median(3, |it| it.0),
        median(2, |it| it.1),
    ])
}
