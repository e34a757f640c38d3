//! Stands between Zed and the server, records what passes, and sends the probes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::spike::probe::{self, Probe};
use crate::tap::{self, Interceptor, Recorder};
use crate::wire::{Line, Wire};

impl Interceptor for Probe {
    fn withholds(&self, line: &Line) -> bool {
        probe::is_answer(line)
    }

    fn adds_after(&mut self, line: &Line) -> Vec<Line> {
        self.after(line)
    }
}

/// Runs the server on this process's stdin and stdout until it stops.
pub(super) fn relay(
    wire: &Path,
    project: PathBuf,
    program: &Path,
    args: &[OsString],
) -> Result<ExitCode> {
    tap::relay(Recorder::open(wire, Probe::new(project))?, program, args)
}

pub(super) fn first_to_call<'a>(wires: &'a [Wire], method: &str) -> Option<&'a Wire> {
    wires.iter().find(|wire| wire.call(method).is_some())
}

#[test]
fn the_probes_reach_the_client_once_and_their_answers_go_no_further() {
    use std::io::Write;

    use crate::wire::Sender;

    let mut file = tempfile::Builder::new().append(true).tempfile().unwrap();
    let mut recorder = Recorder::open(file.path(), Probe::new("project".into())).unwrap();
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

    file.write_all(br#"{"process":"#).unwrap();
    assert_eq!(tap::read(file.path())[0].0.len(), 9);
}
