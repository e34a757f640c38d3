//! Loading a long session, and listing many.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use super::pool::{delegating, numbered, run_turn, said};
use super::{Bench, against_target, heading, millis, process, row};
use crate::model::step::{text, thought};
use crate::model::{Api, MockModel, pre_encoded};
use crate::scratch::Scratch;

const EVENTS_PER_TURN: usize = 1000;
const SESSIONS: usize = 10_000;

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(&["Storage", "Median", "Target"])?;
    load(bench)?;
    list(bench)
}

/// In `native` mode, where every stored event is an update of its own.
fn load(bench: &Bench) -> Result<()> {
    // Thoughts and text take turns, so that the store cannot merge them.
    let words = numbered(EVENTS_PER_TURN / 2);
    let pairs = words
        .iter()
        .flat_map(|word| [thought(word, ""), text(word)]);
    let answer = pre_encoded(Api::OpenAiChat, pairs);
    let model = delegating("child", 1, move |_| vec![answer.clone()]);
    let scratch = Scratch::new()?;
    let (_recorder, session) = bench.open(&scratch, &model, "native")?;
    let mut recorded = 0;
    for events in [10_000, 100_000] {
        while recorded < events {
            run_turn(&session, |_| ());
            recorded += EVENTS_PER_TURN;
        }
        let [time, memory] = bench.medians(|| {
            let editor = bench.start(&scratch, &model, "native")?;
            let (mut heard, began) = (0, Instant::now());
            let load = editor.session(&session.id).load(&scratch.workspace());
            load.watch(|params| {
                heard += usize::from(said(params).is_some_and(|text| text.starts_with('w')));
            })
            .result();
            let time = millis(began.elapsed());
            ensure!(
                heard == events / 2,
                "{heard} deltas of {events} events came"
            );
            Ok([time, process::peak_memory(editor.pid())?])
        })?;
        row(&[
            &format!("Load {events} events"),
            &format!("{time:.0} ms, {memory:.1} MB at the peak"),
            &against_target("under 1 s", time < 1000.0),
        ])?;
    }
    Ok(())
}

fn list(bench: &Bench) -> Result<()> {
    let model = MockModel::unscripted(Api::OpenAiChat, |_| vec![text("Hello")]);
    let scratch = Scratch::new()?;
    let _editor = bench.store_sessions(&scratch, &model, SESSIONS)?;
    let [time] = bench.medians(|| {
        let editor = bench.start(&scratch, &model, "native")?;
        let (filter, began) = (json!({"cwd": scratch.workspace()}), Instant::now());
        let page = editor.request("session/list", filter).result();
        ensure!(page["nextCursor"].is_string(), "the list is short");
        Ok([millis(began.elapsed())])
    })?;
    row(&[
        &format!("List among {SESSIONS} sessions, in a new process"),
        &format!("{time:.1} ms"),
        &against_target("under 50 ms", time < 50.0),
    ])
}
