//! Whether time and memory grow no faster than the work, at ten times the usual size.

use std::io::{BufRead, BufReader};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::copies::{FILES, file_name, large_repository};
use super::pool::{delegating, follows_tools, numbered, run_turn, said, talking};
use super::{Bench, against_target, heading, millis, process, row};
use crate::editor::Editor;
use crate::model::step::{bash, text, thought};
use crate::model::{Api, Gate, MockModel, pre_encoded};
use crate::process::Process;
use crate::scratch::Scratch;

/// Work that grows with the square would give 100. This leaves room for caches and noise.
const LINEAR: f64 = 15.0;
const CONSTANT: f64 = 1.5;

/// The name and unit of each figure, with the most that it may grow.
type Rows<const N: usize> = [(&'static str, &'static str, f64); N];

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(&["Ten times the size", "Usual", "Ten times", "Growth"])?;
    let rows = [
        ("200 children in a turn", "ms", LINEAR),
        ("The memory that it adds, at the peak", "MB", LINEAR),
    ];
    compare(rows, 200, |count| bench.medians(|| children(bench, count)))?;
    let rows = [
        ("Recording a session of 10 MB", "ms", LINEAR),
        ("Loading it", "ms", LINEAR),
        ("The memory that it adds, at the peak", "MB", LINEAR),
    ];
    compare(rows, 10, |megabytes| long_session(bench, megabytes))?;
    let rows = [
        ("A first isolated task on 20,000 files", "ms", LINEAR),
        ("A later one", "ms", LINEAR),
        ("The memory that it adds, at the peak", "MB", LINEAR),
    ];
    compare(rows, FILES, |files| isolated_tasks(bench, files))?;
    let rows = [
        ("`run --continue` among 1,000 sessions", "ms", CONSTANT),
        ("`watch`, until its first line", "ms", CONSTANT),
    ];
    compare(rows, 1000, |sessions| many_sessions(bench, sessions))
}

fn compare<const N: usize>(
    rows: Rows<N>,
    usual: usize,
    measure: impl Fn(usize) -> Result<[f64; N]>,
) -> Result<()> {
    let (small, large) = (measure(usual)?, measure(10 * usual)?);
    for (at, (name, unit, most)) in rows.into_iter().enumerate() {
        let growth = large[at] / small[at];
        let verdict = against_target(&format!("{growth:.1}× (at most {most}×)"), growth <= most);
        let [small, large] = [small[at], large[at]].map(|it| format!("{it:.1} {unit}"));
        row(&[name, &small, &large, &verdict])?;
    }
    Ok(())
}

fn children(bench: &Bench, count: usize) -> Result<[f64; 2]> {
    let (scratch, model) = (Scratch::new()?, talking(count, 10));
    let limits = json!({"max_per_turn": count});
    let mut command = bench.command(&scratch, &model, "zed", |pool| pool["limits"] = limits)?;
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    let idle = process::memory(editor.pid())?;
    let (mut ends, began) = (0, Instant::now());
    run_turn(&session, |params| {
        ends += usize::from(said(params).is_some_and(|it| it.contains("w000009")))
    });
    ensure!(ends == count, "{ends} of {count} answers came to their end");
    Ok([
        millis(began.elapsed()),
        process::peak_memory(editor.pid())? - idle,
    ])
}

/// In each turn a child says a megabyte, in events of a kilobyte.
fn long_session(bench: &Bench, megabytes: usize) -> Result<[f64; 3]> {
    let words = numbered(125_000);
    let pieces = words.chunks(125).map(<[_]>::concat).enumerate();
    // Thoughts and text take turns, so that the store cannot merge them.
    let steps = pieces.map(|(at, it)| {
        if at % 2 == 0 {
            thought(&it, "")
        } else {
            text(&it)
        }
    });
    let answer = pre_encoded(Api::OpenAiChat, steps);
    let (scratch, model) = (
        Scratch::new()?,
        delegating("child", 1, move |_| vec![answer.clone()]),
    );
    let window =
        |pool: &mut serde_json::Value| pool["agents"]["lead"]["context_window"] = 200_000.into();
    let editor =
        Editor::start_for_benchmark(&mut bench.command(&scratch, &model, "native", window)?, &[]);
    let (session, began) = (editor.new_session(&scratch.workspace()), Instant::now());
    (0..megabytes).for_each(|_| run_turn(&session, |_| ()));
    let recording = millis(began.elapsed());
    let [loading, memory] = bench.medians(|| {
        let editor = bench.start(&scratch, &model, "native")?;
        let idle = process::memory(editor.pid())?;
        let (mut bytes, began) = (0, Instant::now());
        let load = editor.session(&session.id).load(&scratch.workspace());
        load.watch(|params| {
            bytes += params["update"]["content"]["text"]
                .as_str()
                .map_or(0, str::len)
        })
        .result();
        ensure!(bytes >= megabytes * 1_000_000, "only {bytes} bytes came");
        Ok([
            millis(began.elapsed()),
            process::peak_memory(editor.pid())? - idle,
        ])
    })?;
    Ok([recording, loading, memory])
}

/// From the prompt to the end of the landing. The memory is the server's, without git's.
fn isolated_tasks(bench: &Bench, files: usize) -> Result<[f64; 3]> {
    let scratch = large_repository(files)?;
    let model = delegating("child", 1, |request| match follows_tools(request) {
        true => vec![text("Done.")],
        false => vec![bash(&format!("echo >> {}", file_name(0)))],
    });
    let mut command = bench.command(&scratch, &model, "native", |pool| {
        pool["agents"]["child"]["isolation"] = "worktree".into();
    })?;
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    session.set_mode("allow-all").result();
    let idle = process::memory(editor.pid())?;
    let task = || {
        scratch.sh("sync")?;
        let (mut failure, began) = (None, Instant::now());
        run_turn(&session, |params| {
            if params["update"]["status"] == "failed" {
                failure.get_or_insert_with(|| params.to_string());
            }
        });
        ensure!(failure.is_none(), "with {files} files: {failure:?}");
        Ok([millis(began.elapsed())])
    };
    let ([first], [later]) = (task()?, bench.medians(task)?);
    let lines = scratch.sh("git diff --numstat | cut -f 1")?;
    ensure!(
        lines.trim() == (usize::from(bench.runs) + 1).to_string(),
        "{lines} changes landed"
    );
    Ok([first, later, process::peak_memory(editor.pid())? - idle])
}

fn many_sessions(bench: &Bench, sessions: usize) -> Result<[f64; 2]> {
    // These take milliseconds, so a few runs would show mostly noise.
    let bench = &Bench {
        server: bench.server.clone(),
        runs: bench.runs.max(31),
    };
    let (scratch, gate) = (Scratch::new()?, Gate::closed());
    let held = gate.wait_here();
    let model = MockModel::unscripted(Api::OpenAiChat, move |request| {
        match &*request.user_text() {
            "Hold" => vec![held.clone()],
            _ => vec![text("Hello")],
        }
    });
    let editor = bench.store_sessions(&scratch, &model, sessions)?;
    scratch.sh("sync")?;
    let [continuing] = bench.medians(|| {
        let began = Instant::now();
        let output = scratch
            .command(&bench.server)
            .args(["run", "--continue", "Go"])
            .output()?;
        ensure!(
            output.stdout.starts_with(b"Hello"),
            "it did not answer: {output:?}"
        );
        Ok([millis(began.elapsed())])
    })?;

    let _turn = editor.new_session(&scratch.workspace()).prompt("Hold");
    gate.wait_for_arrivals(1);
    let [watching] = bench.medians(|| {
        let began = Instant::now();
        let (_watch, _stdin, stdout) =
            Process::spawn_piped(scratch.command(&bench.server).arg("watch"));
        let line = BufReader::new(stdout)
            .lines()
            .next()
            .context("`watch` ended")??;
        ensure!(line.ends_with("started: Hold"), "`watch` printed {line}");
        Ok([millis(began.elapsed())])
    })?;
    Ok([continuing, watching])
}
