//! What a user would do in Zed, paced by what appears on the wire.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, process, thread};

use anyhow::{Result, ensure};

use super::WIRE;
use super::desktop::{Desktop, PATIENCE};
use super::settings::{self, HISTORY_KEY, NEW_THREAD_KEY};
use super::tap::first_to_call;
use crate::poll::within;
use crate::spike::evidence::Dropped;
use crate::spike::scenario::{PROMPT, SECOND_PROMPT};
use crate::tap;

const LIVE: &str = "1-live.png";
const HISTORY: &str = "2-history.png";
const REOPENED: &str = "3-reopened.png";
const CONTINUED: &str = "4-continued.png";
const TRANSCRIPT: &str = "5-transcript.png";
const FAILURE: &str = "failure.png";
pub(super) const SCREENSHOTS: [&str; 6] = [LIVE, HISTORY, REOPENED, CONTINUED, TRANSCRIPT, FAILURE];

/// Where Zed 0.226 draws the first turn's last card. Only a screenshot depends on it.
const CARD: (u32, u32) = (722, 470);

/// Ends a run in which a tool hangs.
const WHOLE_RUN: Duration = Duration::from_secs(15 * 60);

/// Plays the scenario, and prints what Zed dropped as JSON.
pub(super) fn drive(zed: &Path, scratch: &Path, out: &Path) -> Result<()> {
    ensure!(
        process::id() == 1,
        "run `cargo xtask spike --zed PATH`, which isolates this"
    );
    exit_when_abandoned(scratch.to_owned());
    let user = User {
        desktop: Desktop::start(zed, scratch, out)?,
        wire: out.join(WIRE),
        scratch,
    };
    let dropped = user.play().inspect_err(|_| {
        user.desktop.photograph(FAILURE).ok();
    })?;
    Ok(serde_json::to_writer(io::stdout(), &dropped)?)
}

/// The first process of a PID namespace gets no Ctrl-C, so it watches its parent's pipe.
fn exit_when_abandoned(scratch: PathBuf) {
    thread::spawn(move || {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        // The parent would have done this. Zed may still be writing, hence the retries.
        within(Duration::from_secs(2), || {
            fs::remove_dir_all(&scratch).is_ok()
        });
        process::exit(1);
    });
    thread::spawn(|| {
        thread::sleep(WHOLE_RUN);
        eprintln!("error: Zed was still not done after {WHOLE_RUN:?}");
        process::exit(1);
    });
}

struct User<'a> {
    desktop: Desktop,
    wire: PathBuf,
    scratch: &'a Path,
}

impl User<'_> {
    fn play(&self) -> Result<Dropped> {
        let desktop = &self.desktop;
        self.open_thread()?;
        let at_first = settings::dropped_updates(self.scratch);
        desktop.enter(PROMPT)?;
        self.await_response("session/prompt", "session/prompt")?;
        desktop.photograph(LIVE)?;
        let after_turn = settings::dropped_updates(self.scratch);

        desktop.press(HISTORY_KEY)?;
        desktop.photograph(HISTORY)?;
        desktop.press("Return")?;
        self.await_response("session/load", "session/load")?;
        // Zed lists the sessions once it has built the view, and so asked for the children.
        self.await_response("session/load", "session/list").ok();
        desktop.photograph(REOPENED)?;
        let after_reopening = settings::dropped_updates(self.scratch);

        desktop.enter(SECOND_PROMPT)?;
        self.await_response("session/load", "session/prompt")?;
        desktop.photograph(CONTINUED)?;
        // A click previews the card, and leaves the button for the whole transcript in its place.
        desktop.click(CARD)?;
        desktop.settle()?;
        desktop.click(CARD)?;
        desktop.photograph(TRANSCRIPT)?;
        Ok(Dropped {
            live: after_turn.saturating_sub(at_first),
            reopening: after_reopening.saturating_sub(after_turn),
        })
    }

    fn open_thread(&self) -> Result<()> {
        // The key does nothing until the agent panel has loaded, which no event tells.
        let has_started = || !tap::read(&self.wire).is_empty();
        let started = within(PATIENCE, || {
            self.desktop.settle().is_ok()
                && self.desktop.press(NEW_THREAD_KEY).is_ok()
                && within(Duration::from_secs(8), has_started)
        });
        ensure!(started, "Zed did not start the server");
        self.await_response("session/new", "session/new")?;
        self.desktop.settle().map(drop)
    }

    /// Waits for the response to `method`, in the first server process to be asked for `marker`.
    fn await_response(&self, marker: &str, method: &str) -> Result<()> {
        let has_come = || {
            let wires = tap::read(&self.wire);
            first_to_call(&wires, marker).is_some_and(|it| it.response_to(method).is_some())
        };
        ensure!(
            within(PATIENCE, has_come),
            "Zed sent no {method}, or got no response, within {PATIENCE:?}"
        );
        Ok(())
    }
}
