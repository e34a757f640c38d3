//! Stands between a client and the process that serves it, and records what passes.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{self, Command, ExitCode, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::{Line, Sender, Wire};

/// How a tap changes the traffic. By default it does not.
pub(crate) trait Interceptor: Send + 'static {
    /// Whether `line` goes no further.
    fn withholds(&self, _line: &Line) -> bool {
        false
    }

    /// What to send right after `line`.
    fn adds_after(&mut self, _line: &Line) -> Vec<Line> {
        Vec::new()
    }
}

impl Interceptor for () {}

/// A line of the file. Several taps may append to one.
#[derive(Serialize, Deserialize)]
struct Record {
    process: u32,
    #[serde(flatten)]
    line: Line,
}

pub(crate) struct Recorder<M> {
    file: File,
    interceptor: M,
}

impl<M: Interceptor> Recorder<M> {
    pub(crate) fn open(wire: &Path, interceptor: M) -> Result<Self> {
        let file = File::options().create(true).append(true).open(wire);
        let file = file.with_context(|| format!("cannot write {}", wire.display()))?;
        Ok(Self { file, interceptor })
    }

    /// Records a line, and gives the text to pass on in its place.
    pub(crate) fn pass(&mut self, from: Sender, text: &str) -> io::Result<String> {
        let message = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
        let line = Line { from, message };
        let mut onward = String::new();
        if !self.interceptor.withholds(&line) {
            onward = format!("{text}\n");
        }
        let added = self.interceptor.adds_after(&line);
        onward.extend(added.iter().map(|it| format!("{}\n", it.message)));
        for line in [line].into_iter().chain(added) {
            let process = process::id();
            let record = serde_json::to_string(&Record { process, line })? + "\n";
            // One write, so that the taps' records do not mix.
            self.file.write_all(record.as_bytes())?;
        }
        Ok(onward)
    }
}

/// Runs a program on this process's stdin and stdout until it stops, and fails if that does.
pub(crate) fn relay(
    recorder: Recorder<impl Interceptor>,
    program: &Path,
    args: &[OsString],
) -> Result<ExitCode> {
    let recorder = Arc::new(Mutex::new(recorder));
    let mut server = Command::new(program)
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {}", program.display()))?;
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
    Ok(ExitCode::from(u8::from(!server.wait()?.success())))
}

fn copy(
    from: Sender,
    source: impl BufRead,
    mut sink: impl Write,
    recorder: &Mutex<Recorder<impl Interceptor>>,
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

/// What has been recorded so far: a wire for each process, oldest first.
pub(crate) fn read(path: &Path) -> Vec<Wire> {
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
