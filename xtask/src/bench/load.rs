//! Many subagents, an editor that stops reading, a cancel, and many turns.

use std::collections::HashMap;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::pool::{MODES, delegating, numbered_answer, run_turn, said, talking};
use super::{Bench, against_target, heading, millis, process, row};
use crate::editor::Editor;
use crate::model::step::{self, text};
use crate::model::{Api, Flood, MockModel};
use crate::monitor::deadline;
use crate::scratch::Scratch;

/// For how long a flood must have been blocked to count as held back.
const BLOCKED: Duration = Duration::from_secs(1);

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(&[
        "Under load, the worst of the five modes",
        "Median",
        "Target",
    ])?;
    let [memory, time] = worst(bench, |mode| many_children(bench, mode))?;
    row(&[
        "256 subagents at once, 1,000 deltas each",
        &format!("{memory:.1} MB, {time:.0} ms"),
        &against_target("under 128 MB", memory < 128.0),
    ])?;
    for (source, agent) in [
        ("the lead's model", None),
        ("a child's model", Some("child")),
        ("a child process", Some("process")),
    ] {
        let [memory, time] = worst(bench, |mode| stall(bench, mode, agent))?;
        row(&[
            &format!("The editor stops reading during a flood from {source}"),
            &format!("{memory:.1} MB; a cancel stops it in {time:.1} ms"),
            &against_target("under 48 MB", memory < 48.0),
        ])?;
    }
    let [time] = worst(bench, |mode| cancel(bench, mode))?;
    row(&[
        "Reply to a cancel with 64 subagents running",
        &format!("{time:.1} ms"),
        &against_target("within 100 ms", time <= 100.0),
    ])?;
    many_turns(bench)
}

fn worst<const N: usize>(
    bench: &Bench,
    measure: impl Fn(&str) -> Result<[f64; N]>,
) -> Result<[f64; N]> {
    MODES.into_iter().try_fold([0.0_f64; N], |worst, mode| {
        let medians = bench.medians(|| measure(mode)).context(mode)?;
        Ok(std::array::from_fn(|at| worst[at].max(medians[at])))
    })
}

/// Peak memory and time. No child starts to answer until all are waiting.
fn many_children(bench: &Bench, mode: &str) -> Result<[f64; 2]> {
    const CHILDREN: usize = 256;
    const DELTAS: usize = 1000;
    let answer = numbered_answer(Api::OpenAiChat, DELTAS);
    let all_here = Barrier::new(CHILDREN);
    let model = delegating("child", CHILDREN, move |_| {
        all_here.wait();
        vec![answer.clone()]
    });
    let scratch = Scratch::new()?;
    let (editor, session) = bench.open(&scratch, &model, mode)?;

    let (mut texts, began) = (HashMap::<String, String>::new(), Instant::now());
    run_turn(&session, |params| {
        let update = &params["update"];
        let shown = match said(params) {
            Some(text) => Some((&params["sessionId"], text.to_owned())),
            // `zed` mode has the text twice, and the card's is the one that is in view.
            None if update["status"] == "completed" => {
                Some((&update["toolCallId"], update["content"].to_string()))
            }
            None => None,
        };
        if let Some((place, text)) = shown {
            *texts.entry(place.to_string()).or_default() += &text;
        }
    });
    let time = millis(began.elapsed());

    let mut counts = vec![0; DELTAS];
    for word in texts.values().flat_map(|text| text.split('w')) {
        let number = word
            .get(..6)
            .and_then(|digits| digits.parse::<usize>().ok());
        number.into_iter().for_each(|number| counts[number] += 1);
    }
    let expected = CHILDREN * if mode == "zed" { 2 } else { 1 };
    let is_whole = counts.iter().all(|count| *count == expected);
    ensure!(is_whole, "a delta was lost or repeated");
    Ok([process::peak_memory(editor.pid())?, time])
}

/// Peak memory, and how long a cancel takes to end the flood while nothing is read.
fn stall(bench: &Bench, mode: &str, agent: Option<&str>) -> Result<[f64; 2]> {
    let flood = Flood::endless(128);
    let step = flood.step();
    let reply = move |_: &_| vec![step.clone()];
    let model = match agent {
        Some(agent) => delegating(agent, 1, reply),
        None => MockModel::unscripted(Api::OpenAiChat, reply),
    };
    let scratch = Scratch::new()?;
    let (editor, session) = bench.open(&scratch, &model, mode)?;
    editor.stop_reading();
    let turn = session.prompt("Go");
    flood.wait_until_blocked_for(BLOCKED);

    let began = Instant::now();
    session.cancel();
    flood.wait_until_abandoned();
    let time = millis(began.elapsed());
    editor.resume_reading();
    let reason = turn.stop_reason();
    ensure!(reason == "cancelled", "the turn ended with {reason}");
    Ok([process::peak_memory(editor.pid())?, time])
}

/// The time from the cancel to the reply, while each child streams 100 deltas a second.
fn cancel(bench: &Bench, mode: &str) -> Result<[f64; 1]> {
    const CHILDREN: usize = 64;
    let (started, starts) = mpsc::channel();
    let paced = [
        text("word "),
        step::run(|| thread::sleep(Duration::from_millis(10))),
    ];
    // A minute of deltas, which reports its start after the first 20.
    let mut reply: Vec<_> = paced.iter().cycle().take(2 * 6000).cloned().collect();
    reply.insert(
        2 * 20,
        step::run(move || started.send(()).unwrap_or_default()),
    );
    let model = delegating("child", CHILDREN, move |_| reply.clone());
    let scratch = Scratch::new()?;
    let (_editor, session) = bench.open(&scratch, &model, mode)?;
    let turn = session.prompt("Go");
    for running in 0..CHILDREN {
        let start = starts.recv_timeout(deadline());
        start.with_context(|| format!("only {running} children started"))?;
    }
    let began = Instant::now();
    session.cancel();
    let reason = turn.stop_reason();
    ensure!(reason == "cancelled", "the turn ended with {reason}");
    Ok([millis(began.elapsed())])
}

fn many_turns(bench: &Bench) -> Result<()> {
    let model = talking(1, 10);
    let scratch = Scratch::new()?;
    // Without a window, the conversation itself would grow without end.
    let window =
        |pool: &mut serde_json::Value| pool["agents"]["lead"]["context_window"] = 32_768.into();
    let mut command = bench.command(&scratch, &model, "zed", window)?;
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    let pid = editor.pid();
    heading(&[
        "Turns with a delegation",
        "Memory",
        "Threads",
        "Descriptors",
    ])?;
    for turn in 1..=1000 {
        run_turn(&session, |_| ());
        if turn == 10 || turn % 250 == 0 {
            row(&[
                &turn.to_string(),
                &format!("{:.1} MB", process::memory(pid)?),
                &process::threads(pid)?.to_string(),
                &process::descriptors(pid)?.to_string(),
            ])?;
        }
    }
    Ok(())
}
