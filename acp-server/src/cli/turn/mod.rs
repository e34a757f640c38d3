//! One prompt, sent to a server in this process and shown on the terminal.
//!
//! `client` turns the protocol into events, `tree` builds the state from them, `view`
//! shows the state and `permissions` asks the user. This file is the loop that joins them.

mod answer;
pub(super) mod client;
pub(super) mod draw;
pub(super) mod lines;
pub(super) mod pending;
mod permissions;
mod plan;
pub(super) mod question;
mod report;
pub(super) mod tree;
mod view;

use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use acp_schema::{PromptResponse, StopReason};
use tokio::sync::mpsc;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use self::client::ServerEvent;
use self::permissions::PermissionPrompts;
use self::report::JsonReport;
use self::tree::{AgentOutcome, Tree};
use self::view::TurnView;
use super::session_options::SessionOptions;
use super::signals::StopSignals;
use super::terminal::Printer;
use super::{fail, logging};

/// How often the tree is redrawn and the keyboard is read.
pub(super) const TICK: Duration = Duration::from_millis(80);
pub(super) const EVENT_QUEUE: usize = 64;
/// How long the last output may take after a signal, in case nobody reads it.
const LAST_OUTPUT_GRACE: Duration = Duration::from_secs(1);

/// A prompt, and the pool that is to work on it.
pub(super) struct PromptJob {
    pub(super) session: SessionOptions,
    /// The start of a command line that continues the session, if the session is stored.
    pub(super) command: Option<String>,
    pub(super) prompt: String,
}

/// The format of stdout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Text,
    Json,
}

struct TerminalTurn {
    began: Instant,
    tree: Tree,
    view: TurnView,
    permissions: PermissionPrompts,
    /// The exit code of the signal that cancelled the turn.
    signal: Option<u8>,
}

/// Runs the job to its end, or until a signal cancels it.
pub(super) async fn run(mut job: PromptJob, format: Format) -> ExitCode {
    let mut signals = StopSignals::listen();
    let printer = match Printer::start() {
        Ok(printer) => printer,
        Err(error) => return fail_to_start(&format!("cannot start: {error}"), format),
    };
    let log = printer.clone();
    logging::init(move || log.clone());
    job.session.print_warnings(&printer);

    let mut turn = TerminalTurn {
        began: Instant::now(),
        tree: Tree::new(&job.session.config.lead.name),
        view: TurnView::new(printer.clone(), format, job.command.clone()),
        permissions: PermissionPrompts::new(printer.clone()),
        signal: None,
    };
    let outcome = turn.drive(job, &mut signals).await;
    let signal = turn.signal;
    turn.finish(&outcome);

    if let Some(code) = signal {
        let _ = tokio::time::timeout(LAST_OUTPUT_GRACE, printer.flush()).await;
        return ExitCode::from(code);
    }
    tokio::select! {
        code = signals.next() => ExitCode::from(code),
        flushed = printer.flush() => match (flushed, outcome) {
            (Err(error), _) => fail(format_args!("cannot write the answer: {error}")),
            (Ok(()), Ok(StopReason::EndTurn)) => ExitCode::SUCCESS,
            (Ok(()), _) => ExitCode::FAILURE,
        },
    }
}

/// Reports that no turn could begin.
pub(super) fn fail_to_start(error: &str, format: Format) -> ExitCode {
    if format == Format::Json {
        // The error goes to stderr too, so a failure to write it here loses nothing.
        let _ = io::stdout().write_all(JsonReport::of_error(error).to_line().as_bytes());
    }
    fail(error)
}

impl TerminalTurn {
    async fn drive(&mut self, mut job: PromptJob, signals: &mut StopSignals) -> AgentOutcome {
        job.session.config.permissions.is_unattended = !self.permissions.can_ask();
        let (sender, mut events) = mpsc::channel(EVENT_QUEUE);
        let cancel = CancellationToken::new();
        let mut client = pin!(client::with_session(job.session, sender, async |session| {
            let mut response = session.prompt(vec![job.prompt.into()]);
            if let Some(response) = cancel.run_until_cancelled(&mut response).await {
                return response;
            }
            session.cancel();
            response.await
        }));
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);

        let ended = loop {
            tokio::select! {
                ended = &mut client => break ended,
                Some(event) = events.recv() => self.handle(event),
                _ = ticks.tick() => {
                    self.permissions.poll(&self.tree);
                    self.view.redraw(&self.tree, self.began.elapsed());
                }
                code = signals.next() => {
                    // A second signal means that the user will not wait for a clean end.
                    if self.signal.replace(code).is_some() {
                        break Ok(PromptResponse::new(StopReason::Cancelled));
                    }
                    cancel.cancel();
                    self.permissions.cancel_all();
                }
            }
        };
        while let Ok(event) = events.try_recv() {
            self.handle(event);
        }
        let response = ended?;
        self.tree.set_tokens(response.usage.as_ref());
        Ok(response.stop_reason)
    }

    fn handle(&mut self, event: ServerEvent) {
        match event {
            ServerEvent::Opened(session, _) => {
                self.tree.open(session.id.clone());
                self.permissions.session = Some(session);
            }
            ServerEvent::Update(message) => {
                let now = self.began.elapsed();
                if let Some((id, change)) =
                    self.tree.apply(&message.session_id, message.update, now)
                {
                    self.view.show_change(&self.tree, id, change, now);
                }
            }
            ServerEvent::Permission(request, responder) => {
                self.permissions.add(&mut self.tree, *request, *responder);
                if self.signal.is_some() {
                    self.permissions.cancel_all();
                }
            }
        }
    }

    /// Prints the result and restores the terminal.
    fn finish(mut self, outcome: &AgentOutcome) {
        let now = self.began.elapsed();
        self.permissions.cancel_all();
        self.tree.finish(outcome.clone(), now);
        self.view.finish(&self.tree, outcome, now);
    }
}
