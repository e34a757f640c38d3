//! Whether ten times the work takes ten times the time and the bytes, in each mode.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::pool::{MODES, delegating, follows_tools, numbered, numbered_answer, run_turn, talking};
use super::{Bench, against_target, heading, millis, row};
use crate::model::{Api, MockModel, pre_encoded, step};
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
        cells.push(against_target("under 20×", worst < WORST_RATIO));
        row(&cells.iter().map(String::as_str).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn output(bench: &Bench, mode: &str, deltas: usize) -> Result<[f64; 2]> {
    one_turn(
        bench,
        mode,
        &talking(1, deltas),
        &Scratch::new()?,
        (1, deltas),
    )
}

fn children(bench: &Bench, mode: &str, count: usize) -> Result<[f64; 2]> {
    one_turn(
        bench,
        mode,
        &talking(count, 100),
        &Scratch::new()?,
        (count, 100),
    )
}

fn arguments(bench: &Bench, mode: &str, bytes: usize) -> Result<[f64; 2]> {
    let content = numbered(bytes / 8).concat();
    let write = step::write("big.txt", &content).in_fragments_of(32);
    let write = pre_encoded(Api::OpenAiChat, [write]);
    let done = numbered_answer(Api::OpenAiChat, 1);
    let model = delegating("child", 1, move |request| {
        let reply = if follows_tools(request) {
            &done
        } else {
            &write
        };
        vec![reply.clone()]
    });
    let scratch = Scratch::new()?;
    let figures = one_turn(bench, mode, &model, &scratch, (1, 1))?;
    let written = std::fs::read_to_string(scratch.workspace().join("big.txt"))?;
    ensure!(written == content, "the arguments did not arrive whole");
    Ok(figures)
}

fn history(bench: &Bench, mode: &str, turns: usize) -> Result<[f64; 2]> {
    let (scratch, model) = (Scratch::new()?, talking(1, 10));
    let (_first, session) = bench.open(&scratch, &model, mode)?;
    (0..turns).for_each(|_| run_turn(&session, |_| ()));
    let second = bench.start(&scratch, &model, mode)?;
    let session = second.session(&session.id);
    timed((turns + 1, 10), |mut count| {
        session
            .load(&scratch.workspace())
            .watch(&mut count)
            .result();
        run_turn(&session, count);
    })
}

fn one_turn(
    bench: &Bench,
    mode: &str,
    model: &MockModel,
    scratch: &Scratch,
    answers: Answers,
) -> Result<[f64; 2]> {
    let (_editor, session) = bench.open(scratch, model, mode)?;
    session.set_mode("allow-all").watch(|_| ()).result();
    timed(answers, |count| run_turn(&session, count))
}

/// How long `work` takes, and the size of the updates that it passes on.
fn timed(
    (children, deltas): Answers,
    work: impl FnOnce(&mut dyn FnMut(&Value)),
) -> Result<[f64; 2]> {
    let last_word = numbered(deltas).pop().unwrap_or_default();
    let (mut bytes, mut ends, began) = (0, 0, Instant::now());
    work(&mut |params| {
        let update = params.to_string();
        bytes += update.len();
        ends += update.matches(last_word.trim_end()).count();
    });
    let time = millis(began.elapsed());
    ensure!(
        ends >= children,
        "{ends} of {children} answers came to their end"
    );
    Ok([time, bytes as f64])
}
