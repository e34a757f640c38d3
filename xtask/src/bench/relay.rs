//! Start-up, idle memory, throughput and delay, beside the other agents.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::pool::{numbered, numbered_answer, run_turn, said};
use super::{Bench, against_target, heading, millis, process, quantile, row};
use crate::editor::{Editor, Session};
use crate::model::step::{self, text};
use crate::model::{Api, MockModel};
use crate::peers::Peer;
use crate::scratch::Scratch;

const BURST_DELTAS: usize = 20_000;
const PACED_DELTAS: usize = 300;
const PACE: Duration = Duration::from_millis(10);
/// How long an agent gets to finish starting before its memory counts as idle.
const SETTLING: Duration = Duration::from_secs(1);

/// Start-up in ms, idle memory in MB, deltas a second, and the p99 delay in ms.
type Figures = [f64; 4];

pub(super) fn run(bench: &Bench, packages: &Path) -> Result<()> {
    heading(&[
        "Agent",
        "Spawn to `session/new` reply",
        "Idle memory",
        "Deltas a second",
        "Delay, p99",
    ])?;
    let mut ours = [0.0, 0.0, f64::MAX, 0.0];
    for api in [Api::OpenAiResponses, Api::Anthropic, Api::OpenAiChat] {
        let command =
            |scratch: &Scratch, model: &MockModel| bench.command(scratch, model, "auto", |_| ());
        let figures @ [start, memory, rate, delay] = bench.medians(|| measure(api, command))?;
        print(&format!("acp-server, `{}`", api.name()), figures)?;
        let [a, b, c, d] = ours;
        ours = [start.max(a), memory.max(b), rate.min(c), delay.max(d)];
    }
    let mut best = [f64::MAX, f64::MAX, 0.0, f64::MAX];
    for peer in Peer::ALL {
        let command = |scratch: &Scratch, model: &MockModel| {
            let launch = peer.prepare(packages, scratch, model)?;
            let mut command = scratch.command(launch.program);
            command.args(launch.args).envs(launch.env);
            Ok(command)
        };
        let theirs = bench.medians(|| measure(peer.api(), command));
        let theirs @ [start, memory, rate, delay] = theirs.context(peer.name())?;
        print(peer.name(), theirs)?;
        let [a, b, c, d] = best;
        best = [start.min(a), memory.min(b), rate.max(c), delay.min(d)];
    }
    let [ceiling] = bench.medians(|| Ok([bare_copy()?]))?;
    row(&[
        "A bare copy of the stream",
        "",
        "",
        &format!("{ceiling:.0}"),
        "",
    ])?;

    let lead = |ratio: f64, target: f64| {
        against_target(&format!("{ratio:.1}× (target {target}×)"), ratio >= target)
    };
    row(&[
        "Our worst against the best peer",
        &lead(best[0] / ours[0], 30.0),
        &lead(best[1] / ours[1], 12.0),
        &lead(ours[2] / best[2], 10.0),
        &lead(best[3] / ours[3], 1.0),
    ])
}

fn print(name: &str, [start, memory, rate, delay]: Figures) -> Result<()> {
    row(&[
        name,
        &format!("{start:.1} ms"),
        &format!("{memory:.1} MB"),
        &format!("{rate:.0}"),
        &format!("{delay:.2} ms"),
    ])
}

/// One process in a new home: it opens a session, idles, relays a burst, and then a paced stream.
fn measure(api: Api, command: impl Fn(&Scratch, &MockModel) -> Result<Command>) -> Result<Figures> {
    let (scratch, (model, sent)) = (Scratch::new()?, model(api));
    let mut command = command(&scratch, &model)?;
    let began = Instant::now();
    let editor = Editor::start_for_benchmark(&mut command, &[]);
    let session = editor.new_session(&scratch.workspace());
    let start = millis(began.elapsed());

    thread::sleep(SETTLING);
    let memory = process::tree_memory(editor.pid())?;

    let arrivals = relay(&session, BURST_DELTAS)?;
    let rate = BURST_DELTAS as f64 / (arrivals[BURST_DELTAS - 1] - sent.try_recv()?).as_secs_f64();

    let arrivals = relay(&session, PACED_DELTAS)?;
    let sends: Vec<_> = sent.try_iter().collect();
    ensure!(sends.len() == PACED_DELTAS, "the model was called twice");
    let delays = arrivals.into_iter().zip(sends);
    let delay = quantile(delays.map(|(to, from)| millis(to - from)).collect(), 0.99);
    Ok([start, memory, rate, delay])
}

/// Runs a turn, and gives the time at which each delta of its answer arrived.
fn relay(session: &Session, count: usize) -> Result<Vec<Instant>> {
    let deltas = numbered(count);
    let (mut text, mut arrivals) = (String::new(), Vec::new());
    let mut start = None;
    run_turn(session, |params| {
        text.push_str(said(params).unwrap_or_default());
        // A peer may say something of its own first.
        start = start.or_else(|| text.find(&deltas[0]));
        let arrived = start.map_or(0, |start| (text.len() - start) / deltas[0].len());
        arrivals.resize(arrived.min(count), Instant::now());
    });
    let is_whole = text.contains(&deltas.concat());
    ensure!(is_whole, "of {count} deltas, some did not arrive in order");
    Ok(arrivals)
}

/// Answers with the burst, and from its second turn on with the paced stream.
/// Tells when it starts the burst, and when it sends each paced delta.
fn model(api: Api) -> (MockModel, Receiver<Instant>) {
    let (sent, times) = mpsc::channel();
    let note_time = step::run(move || sent.send(Instant::now()).unwrap_or_default());
    let pause = step::run(|| thread::sleep(PACE));
    let burst = Mutex::new(Some(vec![
        note_time.clone(),
        numbered_answer(api, BURST_DELTAS),
    ]));
    // The empty delta sends the headers and opens the message, outside the measured time.
    let mut paced = vec![text(""), pause.clone()];
    for delta in numbered(PACED_DELTAS) {
        paced.extend([note_time.clone(), text(&delta), pause.clone()]);
    }
    let model = MockModel::unscripted(api, move |request| {
        // Peers also ask for titles and the like, with no tools.
        if request.tools().next().is_none() {
            return vec![text("Title")];
        }
        let burst = burst.lock().ok().and_then(|mut burst| burst.take());
        burst.unwrap_or_else(|| paced.clone())
    });
    (model, times)
}

/// Deltas a second for a thread that only copies the burst from its socket into a pipe.
fn bare_copy() -> Result<f64> {
    let (model, sent) = model(Api::OpenAiChat);
    let mut socket = TcpStream::connect(model.address())?;
    let (mut reader, mut writer) = io::pipe()?;
    let body = r#"{"tools":[{}]}"#;
    let (length, key) = (body.len(), MockModel::KEY);
    write!(
        socket,
        "POST /v1/chat/completions HTTP/1.1\r\nauthorization: Bearer {key}\r\n\
         content-length: {length}\r\n\r\n{body}"
    )?;
    thread::spawn(move || io::copy(&mut socket, &mut writer));
    let mut copy = String::new();
    reader.read_to_string(&mut copy)?;
    let took = sent.try_recv()?.elapsed();
    ensure!(copy.contains("[DONE]"), "the copy is cut short");
    Ok(BURST_DELTAS as f64 / took.as_secs_f64())
}
