//! Start-up, idle memory, throughput and delay, beside the other agents.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::agent::{Agent, numbered, said};
use super::{Bench, heading, judged, millis, process, quantile, row};
use crate::model::{Api, Model};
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
    for (api, name) in [
        (Api::Responses, "openai-responses"),
        (Api::Anthropic, "anthropic"),
        (Api::Chat, "openai-chat"),
    ] {
        let command = |scratch: &Scratch, model: &Model| {
            let speak =
                |pool: &mut serde_json::Value| pool["providers"]["mock"]["api"] = name.into();
            bench.command_with(scratch, model, "auto", speak)
        };
        let figures @ [start, memory, rate, delay] = bench.medians(|| measure(api, command))?;
        print(&format!("acp-server, `{name}`"), figures)?;
        let [a, b, c, d] = ours;
        ours = [start.max(a), memory.max(b), rate.min(c), delay.max(d)];
    }
    let mut best = [f64::MAX, f64::MAX, 0.0, f64::MAX];
    for peer in Peer::ALL {
        let command = |scratch: &Scratch, model: &Model| {
            let launch = peer.prepare(packages, scratch, &model.url())?;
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
        judged(&format!("{ratio:.1}× (target {target}×)"), ratio >= target)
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
fn measure(api: Api, command: impl Fn(&Scratch, &Model) -> Result<Command>) -> Result<Figures> {
    let (scratch, (model, sent)) = (Scratch::new()?, model(api)?);
    let mut command = command(&scratch, &model)?;
    let began = Instant::now();
    let mut agent = Agent::start(&mut command, &scratch, "auto")?.with_session()?;
    let start = millis(began.elapsed());

    thread::sleep(SETTLING);
    let memory = process::tree_memory(agent.client.pid())?;

    let arrivals = relay(&mut agent, BURST_DELTAS)?;
    let rate = BURST_DELTAS as f64 / (arrivals[BURST_DELTAS - 1] - sent.try_recv()?).as_secs_f64();

    let arrivals = relay(&mut agent, PACED_DELTAS)?;
    let sends: Vec<_> = sent.try_iter().collect();
    ensure!(sends.len() == PACED_DELTAS, "the model was called twice");
    let delays = arrivals.into_iter().zip(sends);
    let delay = quantile(delays.map(|(to, from)| millis(to - from)).collect(), 0.99);

    // Some peers do not exit by themselves; dropping the client then ends them.
    agent.client.with_patience(SETTLING).finish().ok();
    Ok([start, memory, rate, delay])
}

/// Runs a turn, and gives the time at which each delta of its answer arrived.
fn relay(agent: &mut Agent, count: usize) -> Result<Vec<Instant>> {
    let deltas = numbered(count);
    let (mut text, mut arrivals) = (String::new(), Vec::new());
    let mut start = None;
    agent.prompt(|params| {
        text.push_str(said(params).unwrap_or_default());
        // A peer may say something of its own first.
        start = start.or_else(|| text.find(&deltas[0]));
        let arrived = start.map_or(0, |start| (text.len() - start) / deltas[0].len());
        arrivals.resize(arrived.min(count), Instant::now());
    })?;
    let is_whole = text.contains(&deltas.concat());
    ensure!(is_whole, "of {count} deltas, some did not arrive in order");
    Ok(arrivals)
}

/// Answers with the burst, and from its second turn on with the paced stream.
/// Tells when it starts the burst, and when it sends each paced delta.
fn model(api: Api) -> io::Result<(Model, Receiver<Instant>)> {
    let (sent, times) = mpsc::channel();
    let burst = std::sync::Mutex::new(Some(api.answer(&numbered(BURST_DELTAS))));
    let model = Model::serve(move |request, socket| {
        // Peers also ask for titles and the like, with no tools.
        if request.body["tools"][0].is_null() {
            return socket.write_all(api.answer(&["Title".to_owned()]).as_bytes());
        }
        if let Some(burst) = burst.lock().ok().and_then(|mut burst| burst.take()) {
            sent.send(Instant::now()).ok();
            return socket.write_all(burst.as_bytes());
        }
        let deltas = numbered(PACED_DELTAS);
        socket.write_all(api.open().as_bytes())?;
        for frame in deltas.iter().map(|delta| api.delta(delta)) {
            thread::sleep(PACE);
            sent.send(Instant::now()).ok();
            socket.write_all(frame.as_bytes())?;
        }
        thread::sleep(PACE);
        socket.write_all(api.close(&deltas.concat()).as_bytes())
    })?;
    Ok((model, times))
}

/// Deltas a second for a thread that only copies the burst from its socket into a pipe.
fn bare_copy() -> Result<f64> {
    let (model, sent) = model(Api::Chat)?;
    let mut socket = TcpStream::connect(model.address())?;
    let (mut reader, mut writer) = io::pipe()?;
    let body = r#"{"tools":[{}]}"#;
    let length = body.len();
    write!(
        socket,
        "POST /completions HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{body}"
    )?;
    thread::spawn(move || io::copy(&mut socket, &mut writer));
    let mut copy = String::new();
    reader.read_to_string(&mut copy)?;
    let took = sent.try_recv()?.elapsed();
    ensure!(copy.contains("[DONE]"), "the copy is cut short");
    Ok(BURST_DELTAS as f64 / took.as_secs_f64())
}
