//! Whether ten times the work takes ten times the time and the bytes, in each mode.

use std::io::Write;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::agent::{Agent, MODES, delegating, follows_tools, numbered};
use super::{Bench, heading, judged, millis, row};
use crate::model::{Api, Model};
use crate::scratch::Scratch;

/// Quadratic work would give 100. This leaves room for caches and noise.
const WORST_RATIO: f64 = 20.0;

/// Measures time and bytes at a size, in a mode.
type Measure = fn(&Bench, &str, usize) -> Result<[f64; 2]>;

/// How many children answer, and with how many deltas each.
type Answers = (usize, usize);

const SUBJECTS: [(&str, usize, Measure); 4] = [
    ("A child's deltas", 20_000, output),
    ("Children", 50, children),
    ("Bytes of a tool call's arguments", 400_000, arguments),
    ("Earlier turns, loaded and continued", 40, history),
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(
        &[
            &["Time / bytes for ten times the…"],
            &MODES[..],
            &["Target"],
        ]
        .concat(),
    )?;
    for (subject, size, measure) in SUBJECTS {
        let mut cells = vec![format!("{subject}, from {size}")];
        let mut worst = 0.0_f64;
        for mode in MODES {
            let at = |size| bench.medians(|| measure(bench, mode, size)).context(mode);
            let ([time, bytes], [more_time, more_bytes]) = (at(size)?, at(size * 10)?);
            let (time, bytes) = (more_time / time, more_bytes / bytes);
            cells.push(format!("{time:.1}× / {bytes:.1}×"));
            worst = worst.max(time).max(bytes);
        }
        cells.push(judged("under 20×", worst < WORST_RATIO));
        row(&cells.iter().map(String::as_str).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn output(bench: &Bench, mode: &str, deltas: usize) -> Result<[f64; 2]> {
    one_turn(
        bench,
        mode,
        &talking(1, deltas)?,
        &Scratch::new()?,
        (1, deltas),
    )
}

fn children(bench: &Bench, mode: &str, count: usize) -> Result<[f64; 2]> {
    one_turn(
        bench,
        mode,
        &talking(count, 100)?,
        &Scratch::new()?,
        (count, 100),
    )
}

fn arguments(bench: &Bench, mode: &str, bytes: usize) -> Result<[f64; 2]> {
    let content = numbered(bytes / 8).concat();
    let write = Api::chat_calls("write", [json!({"path": "big.txt", "content": content})]);
    let done = Api::Chat.answer(&numbered(1));
    let model = delegating("child", 1, move |request, socket| {
        let reply = if follows_tools(request) {
            &done
        } else {
            &write
        };
        socket.write_all(reply.as_bytes())
    })?;
    let scratch = Scratch::new()?;
    let figures = one_turn(bench, mode, &model, &scratch, (1, 1))?;
    let written = std::fs::read_to_string(scratch.project().join("big.txt"))?;
    ensure!(written == content, "the arguments did not arrive whole");
    Ok(figures)
}

fn history(bench: &Bench, mode: &str, turns: usize) -> Result<[f64; 2]> {
    let (scratch, model) = (Scratch::new()?, talking(1, 10)?);
    let mut first = bench.open(&scratch, &model, mode)?;
    (0..turns).try_for_each(|_| first.prompt(|_| ()))?;
    let mut second = Agent::start(&mut bench.command(&scratch, &model, mode)?, &scratch, mode)?;
    second.session = first.session;
    timed((turns + 1, 10), |mut count| {
        second.call("session/load", second.place.clone(), &mut count)?;
        second.prompt(count)
    })
}

fn talking(children: usize, deltas: usize) -> Result<Model> {
    let answer = Api::Chat.answer(&numbered(deltas));
    let reply = move |_: &_, socket: &mut std::net::TcpStream| socket.write_all(answer.as_bytes());
    Ok(delegating("child", children, reply)?)
}

fn one_turn(
    bench: &Bench,
    mode: &str,
    model: &Model,
    scratch: &Scratch,
    answers: Answers,
) -> Result<[f64; 2]> {
    let mut agent = bench.open(scratch, model, mode)?;
    agent.call("session/set_mode", json!({"modeId": "allow-all"}), |_| ())?;
    timed(answers, |count| agent.prompt(count))
}

/// How long `work` takes, and the size of the updates that it passes on.
fn timed(
    (children, deltas): Answers,
    work: impl FnOnce(&mut dyn FnMut(&Value)) -> Result<()>,
) -> Result<[f64; 2]> {
    let last_word = numbered(deltas).pop().unwrap_or_default();
    let (mut bytes, mut ends, began) = (0, 0, Instant::now());
    work(&mut |params| {
        let update = params.to_string();
        bytes += update.len();
        ends += update.matches(last_word.trim_end()).count();
    })?;
    let time = millis(began.elapsed());
    ensure!(
        ends >= children,
        "{ends} of {children} answers came to their end"
    );
    Ok([time, bytes as f64])
}
