//! `acp-server watch`: every running session, read from the database that all servers write.

mod detail;
mod log;
mod running;
mod screen;
mod tree;

use std::io::{self, Write};
use std::process::ExitCode;

use crossterm::event::{Event, EventStream, KeyEventKind};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use session_manager::Store;
use tokio::time::{Instant, sleep_until};

use self::running::Running;
use self::screen::{Action, Screen};
use super::raw_mode::{self, RawMode};
use crate::cli::data_dir::DataDir;
use crate::cli::output::{self, Result};
use crate::cli::sessions::control;
use crate::cli::signals::StopSignals;
use crate::cli::{fail, terminal};

pub(in crate::cli) async fn watch(data_dir: &DataDir) -> ExitCode {
    let store = match data_dir.store() {
        Ok(store) => store,
        Err(error) => return fail(error),
    };
    if !raw_mode::is_available() {
        return output::print(async |out| log::print_changes(store, out).await).await;
    }
    let mut signals = StopSignals::listen();
    tokio::select! {
        code = signals.next() => ExitCode::from(code),
        left = full_screen(store) => left.map_or_else(fail, |()| ExitCode::SUCCESS),
    }
}

async fn full_screen(store: Store) -> Result {
    let raw_mode = RawMode::enter(true)?;
    let (mut running, mut screen) = (Running::new(store.clone()), Screen::default());
    let (mut keys, mut requests) = (EventStream::new(), FuturesUnordered::new());
    let (mut drawn, mut next_poll, mut is_stale) = (Vec::new(), Instant::now(), true);
    let mut next_second = Instant::now();
    loop {
        // A running agent's time is shown in whole seconds.
        if std::mem::take(&mut is_stale) || running.is_busy() && next_second <= Instant::now() {
            next_second = Instant::now() + std::time::Duration::from_millis(900);
            draw(screen.rows(&running, terminal::size()), &mut drawn)?;
        }
        let event = tokio::select! {
            event = keys.next() => event.transpose()?,
            Some(message) = requests.next() => {
                screen.say(message);
                is_stale = true;
                continue;
            }
            () = sleep_until(next_poll) => {
                is_stale = running.update(|_, _| {}).await? | screen.expire();
                next_poll = Instant::now() + running.interval();
                continue;
            }
        };
        is_stale = true;
        let action = match event {
            None => Action::Leave,
            Some(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                screen.press(key, &running)
            }
            Some(Event::Paste(text)) => screen.paste(&text),
            Some(_) => {
                drawn.clear();
                Action::None
            }
        };
        match action {
            Action::None => {}
            Action::Leave => return Ok(()),
            Action::Suspend => {
                raw_mode.suspend()?;
                drawn.clear();
            }
            Action::Send {
                session,
                name,
                text,
            } => {
                let store = &store;
                let sent =
                    async move { control::send(store, &session, &name, text.as_deref()).await };
                requests.push(sent.map(|sent| sent.unwrap_or_else(|(refusal, _)| refusal)));
            }
        }
    }
}

/// Writes the rows that differ from those that were `drawn`.
fn draw(rows: Vec<String>, drawn: &mut Vec<String>) -> io::Result<()> {
    let changed = (1..)
        .zip(&rows)
        .filter(|(line, row)| drawn.get(line - 1) != Some(row));
    let text: String = changed
        .map(|(line, row)| format!("\x1b[{line};1H\x1b[2K{row}"))
        .collect();
    *drawn = rows;
    io::stderr().write_all(text.as_bytes())
}
