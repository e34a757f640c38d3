//! The steps through which a test controls and observes a reply in flight.

use std::io::{self, ErrorKind};
use std::time::Duration;

use super::http::Connection;
use super::step::{Action, Step};
use crate::monitor::Monitor;

/// Holds replies at a step until the test opens it.
#[derive(Debug, Clone)]
pub struct Gate(Monitor<GateState>);

#[derive(Debug, Default)]
struct GateState {
    open: bool,
    /// For each reply that came here, whether its connection has closed.
    closed: Vec<bool>,
}

impl Gate {
    /// A gate that nothing passes yet.
    pub fn closed() -> Self {
        Self(Monitor::default())
    }

    /// The step at which a reply waits. As a first step, it holds the HTTP headers back too.
    pub fn wait_here(&self) -> Step {
        Step(Action::Wait(self.clone()))
    }

    /// Lets all replies pass, from now on.
    pub fn open(&self) {
        self.0.update(|gate| gate.open = true);
    }

    /// Waits until this many replies have come to the gate.
    #[track_caller]
    pub fn wait_for_arrivals(&self, count: usize) {
        let what = format!("{count} replies to reach the gate");
        self.0.wait_until(&what, |gate| gate.closed.len() >= count);
    }

    /// Waits until a reply has come to the closed gate and the server has hung up on all that did.
    #[track_caller]
    pub fn wait_until_abandoned(&self) {
        self.0
            .wait_until("the server to hang up on the model", |gate| {
                !gate.open && !gate.closed.is_empty() && !gate.closed.contains(&false)
            });
    }

    pub(super) fn pass(&self, connection: &Connection) -> io::Result<()> {
        let index = self.0.update(|gate| {
            gate.closed.push(false);
            gate.closed.len() - 1
        });
        let state = self.0.clone();
        connection.on_close(move || state.update(|gate| gate.closed[index] = true))?;
        self.0.park_while(|gate| !gate.open && !gate.closed[index]);
        if self.0.read(|gate| gate.closed[index]) {
            return Err(ErrorKind::ConnectionAborted.into());
        }
        Ok(())
    }
}

/// Streams numbered lines as fast as the server takes them, until it is stopped.
#[derive(Debug, Clone)]
pub struct Flood {
    line_bytes: usize,
    max_lines: usize,
    state: Monitor<FloodState>,
}

#[derive(Debug, Default)]
struct FloodState {
    lines: usize,
    blocked_for: Duration,
    stopped: bool,
    abandoned: bool,
}

impl Default for Flood {
    /// 32 MiB: more than socket buffers hold, so a server that takes it all has no bound.
    fn default() -> Self {
        Self {
            max_lines: 8 * 1024,
            ..Self::endless(4096)
        }
    }
}

impl Flood {
    /// A flood with no limit, in lines of this size.
    pub(crate) fn endless(line_bytes: usize) -> Self {
        Self {
            line_bytes,
            max_lines: usize::MAX,
            state: Monitor::default(),
        }
    }

    /// The step that floods.
    pub fn step(&self) -> Step {
        Step(Action::Flood(self.clone()))
    }

    /// Waits until the server has taken nothing for this long.
    #[track_caller]
    pub fn wait_until_blocked_for(&self, duration: Duration) {
        self.state
            .wait_until("the server to stop reading the model", |flood| {
                assert!(
                    flood.lines < self.max_lines,
                    "the server buffered the whole flood"
                );
                assert!(!flood.abandoned, "the server hung up on the model");
                flood.blocked_for >= duration
            });
    }

    /// Waits until the server has hung up.
    #[track_caller]
    pub fn wait_until_abandoned(&self) {
        self.state
            .wait_until("the server to hang up on the model", |flood| {
                flood.abandoned
            });
    }

    /// Lets the reply go on to its next step, and returns the whole text of the flood.
    pub fn stop(&self) -> String {
        let lines = self.state.update(|flood| {
            flood.stopped = true;
            flood.lines
        });
        (0..lines).map(|it| self.line(it)).collect()
    }

    fn line(&self, number: usize) -> String {
        format!("{number:07} {}\n", "~".repeat(self.line_bytes - 9))
    }

    pub(super) fn send(
        &self,
        connection: &mut Connection,
        mut encode: impl FnMut(&str) -> String,
    ) -> io::Result<()> {
        while let Some(number) = self.next_line() {
            let blocked = |duration| self.state.update(|flood| flood.blocked_for = duration);
            connection
                .send_watched(&encode(&self.line(number)), blocked)
                .inspect_err(|_| self.state.update(|flood| flood.abandoned = true))?;
        }
        Ok(())
    }

    fn next_line(&self) -> Option<usize> {
        self.state.update(|flood| {
            if flood.stopped || flood.lines == self.max_lines {
                return None;
            }
            flood.lines += 1;
            Some(flood.lines - 1)
        })
    }
}
