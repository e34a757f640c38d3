//! Many subagents, an editor that stops reading, a cancel, and a long life.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::agent::{Agent, MODES, delegating, numbered, said};
use super::{Bench, heading, judged, millis, process, row};
use crate::model::{Api, Model};
use crate::scratch::Scratch;

/// For how long a flood must have been stuck to count as held back.
const STUCK: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) fn run(bench: &Bench) -> Result<()> {
    heading(&[
        "Under load, the worst of the five modes",
        "Median",
        "Target",
    ])?;
    let [memory, time] = worst(bench, |mode| crowd(bench, mode))?;
    row(&[
        "256 subagents at once, 1,000 deltas each",
        &format!("{memory:.1} MB, {time:.0} ms"),
        &judged("under 128 MB", memory < 128.0),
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
            &judged("under 48 MB", memory < 48.0),
        ])?;
    }
    let [time] = worst(bench, |mode| cancel(bench, mode))?;
    row(&[
        "Reply to a cancel with 64 subagents running",
        &format!("{time:.1} ms"),
        &judged("within 100 ms", time <= 100.0),
    ])?;
    long_life(bench)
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
fn crowd(bench: &Bench, mode: &str) -> Result<[f64; 2]> {
    const CHILDREN: usize = 256;
    let deltas = numbered(1000);
    let (answer, all_here) = (Api::Chat.answer(&deltas), Barrier::new(CHILDREN));
    let model = delegating("child", CHILDREN, move |_, socket| {
        all_here.wait();
        socket.write_all(answer.as_bytes())
    })?;
    let scratch = Scratch::new()?;
    let mut agent = bench.open(&scratch, &model, mode)?;

    let (mut texts, began) = (HashMap::<String, String>::new(), Instant::now());
    agent.prompt(|params| {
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
    })?;
    let time = millis(began.elapsed());

    let mut counts = vec![0; deltas.len()];
    for word in texts.values().flat_map(|text| text.split('w')) {
        let number = word
            .get(..6)
            .and_then(|digits| digits.parse::<usize>().ok());
        number.into_iter().for_each(|number| counts[number] += 1);
    }
    let expected = CHILDREN * if mode == "zed" { 2 } else { 1 };
    let is_whole = counts.iter().all(|count| *count == expected);
    ensure!(is_whole, "a delta was lost or repeated");
    Ok([process::peak_memory(agent.client.pid())?, time])
}

/// What a flood has run into.
#[derive(Debug, PartialEq)]
enum Flood {
    Stuck,
    HungUpOn,
}

/// Peak memory, and how long a cancel takes to end the flood while nothing is read.
fn stall(bench: &Bench, mode: &str, agent: Option<&str>) -> Result<[f64; 2]> {
    let (tell, news) = mpsc::channel();
    let pour = move |_: &_, socket: &mut _| flood(socket, &tell);
    let model = match agent {
        Some(agent) => delegating(agent, 1, pour),
        None => Model::serve(pour),
    };
    let scratch = Scratch::new()?;
    let mut agent = bench.open(&scratch, &model?, mode)?;
    let prompt = agent.start_prompt();
    let first = news.recv_timeout(PATIENCE).ok();
    ensure!(first == Some(Flood::Stuck), "the flood was not held back");

    let began = Instant::now();
    agent.cancel();
    while news.recv_timeout(PATIENCE)? == Flood::Stuck {
        ensure!(began.elapsed() < PATIENCE, "the cancel stopped nothing");
    }
    let time = millis(began.elapsed());
    let pid = agent.client.pid();
    agent.confirm_cancelled(prompt)?;
    Ok([process::peak_memory(pid)?, time])
}

fn flood(socket: &mut TcpStream, tell: &Sender<Flood>) -> io::Result<()> {
    let frames: String = numbered(100)
        .iter()
        .map(|word| Api::Chat.delta(&word.repeat(16)))
        .collect();
    socket.set_write_timeout(Some(STUCK))?;
    let mut sent = 0;
    loop {
        match socket.write(&frames.as_bytes()[sent..]) {
            Ok(count) => sent = (sent + count) % frames.len(),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                drop(tell.send(Flood::Stuck))
            }
            Err(error) => {
                tell.send(Flood::HungUpOn).ok();
                return Err(error);
            }
        }
    }
}

/// The time from the cancel to the reply, while each child streams 100 deltas a second.
fn cancel(bench: &Bench, mode: &str) -> Result<[f64; 1]> {
    const CHILDREN: usize = 64;
    let (started, starts) = mpsc::channel();
    let model = delegating("child", CHILDREN, move |_, socket| {
        for count in 0.. {
            socket.write_all(Api::Chat.delta("word ").as_bytes())?;
            std::thread::sleep(Duration::from_millis(10));
            if count == 20 {
                started.send(()).ok();
            }
        }
        Ok(())
    })?;
    let scratch = Scratch::new()?;
    let mut agent = bench.open(&scratch, &model, mode)?;
    let prompt = agent.start_prompt();
    let (mut running, began) = (0, Instant::now());
    while running < CHILDREN {
        ensure!(
            began.elapsed() < PATIENCE,
            "only {running} children started"
        );
        running += starts.try_iter().count();
        // `legacy` mode holds unfinished paragraphs back, so there may be nothing to read.
        agent
            .client
            .request("_bench/ping", serde_json::json!({}), |_| None)
            .ok();
        std::thread::sleep(Duration::from_millis(5));
    }
    let began = Instant::now();
    agent.cancel();
    agent.confirm_cancelled(prompt)?;
    Ok([millis(began.elapsed())])
}

fn long_life(bench: &Bench) -> Result<()> {
    let answer = Arc::new(Api::Chat.answer(&numbered(10)));
    let model = delegating("child", 1, move |_, it| it.write_all(answer.as_bytes()))?;
    let scratch = Scratch::new()?;
    // Without a window, the conversation itself would grow without end.
    let window =
        |pool: &mut serde_json::Value| pool["agents"]["lead"]["context_window"] = 32_768.into();
    let mut command = bench.command_with(&scratch, &model, "zed", window)?;
    let mut agent = Agent::start(&mut command, &scratch, "zed")?.with_session()?;
    let pid = agent.client.pid();
    heading(&[
        "Turns with a delegation",
        "Memory",
        "Threads",
        "Descriptors",
    ])?;
    for turn in 1..=1000 {
        agent.prompt(|_| ())?;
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
