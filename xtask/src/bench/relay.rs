//! How fast an agent passes a model's stream on to the editor.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::pool::{numbered, numbered_answer, run_turn, said};
use super::{millis, quantile};
use crate::editor::Session;
use crate::model::step::{self, text};
use crate::model::{Api, MockModel};
use crate::monitor::Monitor;

const BURST_DELTAS: usize = 20_000;
const PACED_DELTAS: usize = 300;
const PACE: Duration = Duration::from_millis(10);

/// Answers with a burst, and from its second turn on with a paced stream.
pub(super) struct RelayModel {
    pub(super) model: MockModel,
    /// When it starts the burst, and when it sends each paced delta.
    sent: Receiver<Instant>,
    /// The size of the first request's JSON.
    first_request: Monitor<usize>,
}

impl RelayModel {
    pub(super) fn new(api: Api) -> Self {
        let (sender, sent) = mpsc::channel();
        let note_time = step::run(move || sender.send(Instant::now()).unwrap_or_default());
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
        let first_request = Monitor::default();
        let size = first_request.clone();
        let model = MockModel::unscripted(api, move |request| {
            // Peers also ask for titles and the like, with no tools.
            if request.tools().next().is_none() {
                return vec![text("Title")];
            }
            let burst = burst.lock().ok().and_then(|mut burst| burst.take());
            let burst = burst.inspect(|_| size.update(|it| *it = request.body.to_string().len()));
            burst.unwrap_or_else(|| paced.clone())
        });
        Self {
            model,
            sent,
            first_request,
        }
    }

    /// Runs both turns. Gives the deltas a second, the p99 delay in ms, and the first request in KB.
    pub(super) fn measure(&self, session: &Session) -> Result<[f64; 3]> {
        let arrivals = relay(session, BURST_DELTAS)?;
        let took = arrivals[BURST_DELTAS - 1] - self.sent.try_recv()?;

        let arrivals = relay(session, PACED_DELTAS)?;
        let sends: Vec<_> = self.sent.try_iter().collect();
        ensure!(sends.len() == PACED_DELTAS, "the model was called twice");
        let delays = arrivals.into_iter().zip(sends);
        Ok([
            BURST_DELTAS as f64 / took.as_secs_f64(),
            quantile(delays.map(|(to, from)| millis(to - from)).collect(), 0.99),
            self.first_request.read(|it| *it as f64 / 1e3),
        ])
    }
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

/// Deltas a second for a thread that only copies the burst from its socket into a pipe.
pub(super) fn bare_copy() -> Result<f64> {
    let RelayModel { model, sent, .. } = RelayModel::new(Api::OpenAiChat);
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
