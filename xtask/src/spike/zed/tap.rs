//! Stands between Zed and the server, records what passes, and sends the probes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::spike::probe::{self, Probe};
use crate::spike::wire::{Line, Sender, Wire};

/// A line of the file. Zed starts a tap for each thread, and they all append to it.
#[derive(Serialize, Deserialize)]
struct Record {
    process: u32,
    #[serde(flatten)]
    line: Line,
}

struct Recorder {
    file: File,
    probe: Probe,
}

impl Recorder {
    /// Records a line, and gives the text to pass on in its place.
    fn pass(&mut self, from: Sender, text: &str) -> io::Result<String> {
        let message = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        let line = Line { from, message };
        let mut onward = String::new();
        if !probe::is_answer(&line) {
            onward = format!("{text}\n");
        }
        let probes = self.probe.after(&line);
        onward.extend(probes.iter().map(|it| format!("{}\n", it.message)));
        for line in [line].into_iter().chain(probes) {
            let process = process::id();
            let record = serde_json::to_string(&Record { process, line })? + "\n";
            // One write, so that the taps' records do not mix.
            self.file.write_all(record.as_bytes())?;
        }
        Ok(onward)
    }
}

/// Runs the server on this process's stdin and stdout until it stops.
pub(super) fn relay(
    wire: &Path,
    project: PathBuf,
    program: &Path,
    args: &[OsString],
) -> Result<()> {
    let recorder = Arc::new(Mutex::new(Recorder {
        file: File::options().append(true).open(wire)?,
        probe: Probe::new(project),
    }));
    let mut server = Command::new(program)
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let input = server.stdin.take().context("stdin is not a pipe")?;
    let output = server.stdout.take().context("stdout is not a pipe")?;

    let shared = Arc::clone(&recorder);
    thread::spawn(move || copy(Sender::Client, io::stdin().lock(), input, &shared));
    copy(
        Sender::Server,
        BufReader::new(output),
        io::stdout(),
        &recorder,
    )?;
    server.wait()?;
    Ok(())
}

fn copy(
    from: Sender,
    source: impl BufRead,
    mut sink: impl Write,
    recorder: &Mutex<Recorder>,
) -> io::Result<()> {
    for text in source.lines() {
        let mut recorder = recorder.lock().unwrap_or_else(PoisonError::into_inner);
        let onward = recorder.pass(from, &text?)?;
        // A full pipe must not hold up the other direction.
        drop(recorder);
        sink.write_all(onward.as_bytes())?;
        sink.flush()?;
    }
    Ok(())
}

/// What has been recorded so far: a wire for each server process, oldest first.
pub(super) fn read(path: &Path) -> Vec<Wire> {
    let bytes = fs::read(path).unwrap_or_default();
    let mut wires: Vec<(u32, Wire)> = Vec::new();
    // The last record may be half written.
    let records = serde_json::Deserializer::from_slice(&bytes).into_iter();
    for Record { process, line } in records.map_while(Result::ok) {
        match wires.iter_mut().find(|(id, _)| *id == process) {
            Some((_, wire)) => wire.0.push(line),
            None => wires.push((process, Wire(vec![line]))),
        }
    }
    wires.into_iter().map(|(_, wire)| wire).collect()
}

pub(super) fn first_to_call<'a>(wires: &'a [Wire], method: &str) -> Option<&'a Wire> {
    wires.iter().find(|wire| wire.call(method).is_some())
}

#[test]
fn the_probes_reach_the_client_once_and_their_answers_go_no_further() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut recorder = Recorder {
        file: file.reopen().unwrap(),
        probe: Probe::new("project".into()),
    };
    let call =
        |method, id| format!(r#"{{"method":"session/{method}","params":{{"sessionId":"{id}"}}}}"#);
    let passed = [
        (Sender::Server, call("update", "replayed")),
        (Sender::Client, call("prompt", "root")),
        (Sender::Server, call("update", "root")),
        (Sender::Server, call("update", "child")),
        (Sender::Server, call("update", "child")),
        (
            Sender::Client,
            r#"{"id":"probe/open","error":{}}"#.to_owned(),
        ),
        (Sender::Server, "not JSON".to_owned()),
    ]
    .map(|(from, text)| recorder.pass(from, &text).unwrap().lines().count());
    assert_eq!(passed, [1, 1, 1, 3, 1, 0, 1]);

    recorder.file.write_all(br#"{"process":"#).unwrap();
    assert_eq!(read(file.path())[0].0.len(), 9);
}
