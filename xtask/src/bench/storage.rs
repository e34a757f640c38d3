//! Loading a long session, and listing many.

use std::io::Write;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde_json::json;

use super::agent::{Agent, delegating, numbered, said};
use super::{Bench, heading, judged, millis, process, row};
use crate::model::{Api, Model};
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
    let pair = |word: &String| Api::chat_thought(word) + &Api::Chat.delta(word);
    let answer = words.iter().map(pair).collect::<String>() + &Api::Chat.close("");
    let model = delegating("child", 1, move |_, it| it.write_all(answer.as_bytes()))?;
    let scratch = Scratch::new()?;
    let mut recorder = bench.open(&scratch, &model, "native")?;
    let mut recorded = 0;
    for events in [10_000, 100_000] {
        while recorded < events {
            recorder.prompt(|_| ())?;
            recorded += EVENTS_PER_TURN;
        }
        let [time, memory] = bench.medians(|| {
            let mut agent = reopen(bench, &scratch, &model)?;
            agent.session = recorder.session.clone();
            let (mut heard, began) = (0, Instant::now());
            agent.call("session/load", agent.place.clone(), |params| {
                heard += usize::from(said(params).is_some_and(|text| text.starts_with('w')));
            })?;
            let time = millis(began.elapsed());
            ensure!(
                heard == events / 2,
                "{heard} deltas of {events} events came"
            );
            Ok([time, process::peak_memory(agent.client.pid())?])
        })?;
        row(&[
            &format!("Load {events} events"),
            &format!("{time:.0} ms, {memory:.1} MB at the peak"),
            &judged("under 1 s", time < 1000.0),
        ])?;
    }
    Ok(())
}

fn list(bench: &Bench) -> Result<()> {
    let answer = Api::Chat.answer(&numbered(1));
    let model = Model::serve(move |_, socket| socket.write_all(answer.as_bytes()))?;
    let scratch = Scratch::new()?;
    let mut agent = reopen(bench, &scratch, &model)?;
    for _ in 0..SESSIONS {
        agent = agent.with_session()?;
        agent.prompt(|_| ())?;
        agent.call("session/close", json!({}), |_| ())?;
    }
    let [time] = bench.medians(|| {
        let mut agent = reopen(bench, &scratch, &model)?;
        let (filter, began) = (json!({"cwd": scratch.project()}), Instant::now());
        let page = agent.client.request("session/list", filter, |_| None)?;
        ensure!(page["nextCursor"].is_string(), "the list is short");
        Ok([millis(began.elapsed())])
    })?;
    row(&[
        &format!("List among {SESSIONS} sessions, in a new process"),
        &format!("{time:.1} ms"),
        &judged("under 50 ms", time < 50.0),
    ])
}

fn reopen(bench: &Bench, scratch: &Scratch, model: &Model) -> Result<Agent> {
    Agent::start(
        &mut bench.command(scratch, model, "native")?,
        scratch,
        "native",
    )
}
