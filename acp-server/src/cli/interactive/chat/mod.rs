//! `acp-server chat`: a conversation in the terminal's own scroll-back.
//!
//! `composer` takes the keys, `conversation` talks to the server, and `transcript` prints what
//! happens. This file is the loop that joins them, and draws the frame below the scroll-back.

mod completion;
mod composer;
mod conversation;
mod options;
mod questions;
mod transcript;

use std::io;
use std::pin::pin;
use std::process::ExitCode;

use acp_schema::ContentBlock;
use crossterm::event::{Event, EventStream, KeyEventKind};
use futures::{FutureExt, StreamExt};
use session_manager::StoreError;
use tokio::sync::mpsc;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use self::composer::{Action, Composer};
use self::conversation::Conversation;
use self::transcript::Transcript;
use super::raw_mode::{self, RawMode};
use crate::cli::args::SessionArgs;
use crate::cli::data_dir::{DataDir, is_unused};
use crate::cli::session_options::{SessionOptions, command_to_continue};
use crate::cli::sessions::lookup;
use crate::cli::sessions::transcript::block_text;
use crate::cli::signals::StopSignals;
use crate::cli::terminal::text::{fit, printable};
use crate::cli::terminal::usable_size;
use crate::cli::terminal::{Printer, Size, paint};
use crate::cli::turn::client::{self, ServerEvent};
use crate::cli::turn::{EVENT_QUEUE, TICK};
use crate::cli::{current_folder, fail, logging};

const HISTORY_LENGTH: u32 = 200;

struct Chat {
    printer: Printer,
    composer: Composer,
    conversation: Conversation,
    /// Whether the last key was a Ctrl-C with nothing left to clear or stop.
    is_leaving: bool,
}

pub(in crate::cli) async fn chat(args: SessionArgs, data_dir: &DataDir) -> ExitCode {
    if !raw_mode::is_available() {
        return fail("`chat` needs a terminal; in a script or a pipe, use `acp-server run`");
    }
    let command = command_to_continue("chat", &args, data_dir);
    match SessionOptions::read(args, data_dir).await {
        Ok(options) => run(options, &command).await.unwrap_or_else(fail),
        Err(error) => fail(error),
    }
}

async fn run(mut options: SessionOptions, command: &str) -> Result<ExitCode, String> {
    let broken = |error: io::Error| format!("cannot use the terminal: {error}");
    let mut signals = StopSignals::listen();
    let printer = Printer::start().map_err(broken)?;
    let log = printer.clone();
    logging::init(move || log.clone());
    options.print_warnings(&printer);
    let cwd = match &options.resumed {
        Some(stored) => stored.setup.cwd.clone(),
        None => current_folder()?,
    };
    let mut transcript = Transcript::new(printer.clone());
    let history = async {
        transcript.introduce(&options, &cwd).await?;
        match is_unused(&options.store) {
            true => Ok(Vec::new()),
            false => options.store.prompts(&cwd, HISTORY_LENGTH).await,
        }
    };
    let history = history
        .await
        .map_err(|error: StoreError| error.to_string())?;
    let history = history
        .iter()
        .filter_map(|it: &Vec<ContentBlock>| it.first())
        .map(block_text);
    let is_resumed = options.resumed.is_some();

    let raw_mode = RawMode::enter(false).map_err(broken)?;
    let (sender, mut events) = mpsc::channel(EVENT_QUEUE);
    let done = CancellationToken::new();
    let mut client = pin!(
        client::with_session(options, sender, async |_| {
            done.cancelled().await;
            Ok(())
        })
        .fuse()
    );
    let mut chat = Chat {
        printer: printer.clone(),
        composer: Composer::new(history.collect()),
        conversation: Conversation::new(transcript, cwd),
        is_leaving: false,
    };
    let mut ended = tokio::select! {
        ended = &mut client => Err(ended.err().unwrap_or_default()),
        code = signals.next() => Ok(ExitCode::from(code)),
        left = chat.run(&mut events, &raw_mode) => left.map(|()| ExitCode::SUCCESS).map_err(broken),
    };

    printer.frame(Vec::new());
    let session = chat.conversation.leave(is_resumed);
    let _ = printer.flush().await;
    drop(raw_mode);
    // The server ends all work and saves it. Its last events are of no use, and must not block it.
    done.cancel();
    if !futures::future::FusedFuture::is_terminated(&*client) {
        tokio::select! {
            closed = &mut client => ended = ended.and_then(|code| closed.map(|()| code)),
            _ = signals.next() => {}
            () = async { while events.recv().await.is_some() {} std::future::pending().await } => {}
        }
    }
    if let Some(id) = session {
        let line = format!("To continue: {command} --session {}", lookup::short(&id));
        printer.line(&paint(printable(&line)).dim().to_string());
    }
    let _ = printer.flush().await;
    ended
}

impl Chat {
    /// Returns when the user leaves.
    async fn run(
        &mut self,
        events: &mut mpsc::Receiver<ServerEvent>,
        raw_mode: &RawMode,
    ) -> io::Result<()> {
        let mut keys = EventStream::new();
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            self.conversation.ask_next(!self.composer.input.is_empty());
            self.draw();
            // Text can come far faster than a frame should be drawn.
            let key = loop {
                let is_busy = self.conversation.is_busy();
                tokio::select! {
                    biased;
                    key = keys.next() => break Some(key),
                    _ = ticks.tick(), if is_busy => break None,
                    Some(event) = events.recv() => {
                        self.conversation.handle(event);
                        if !is_busy {
                            break None;
                        }
                    }
                    () = self.conversation.next_answer() => break None,
                }
            };
            let action = match key.map(Option::transpose).transpose()? {
                Some(None) => return Ok(()),
                Some(Some(Event::Key(key))) if key.kind != KeyEventKind::Release => {
                    self.composer.press(key, &self.conversation.vocabulary)
                }
                Some(Some(Event::Paste(text))) => self.composer.paste(&text),
                _ => continue,
            };
            self.conversation.hold_questions();
            if !self.act(action, raw_mode).await? {
                return Ok(());
            }
        }
    }

    /// Returns whether the chat goes on.
    async fn act(&mut self, action: Action, raw_mode: &RawMode) -> io::Result<bool> {
        let was_leaving = std::mem::take(&mut self.is_leaving);
        match action {
            Action::None => {}
            Action::Submit(text) if matches!(text.trim(), "/exit" | "/quit") => return Ok(false),
            Action::Submit(text) => {
                if let Some(draft) = self.conversation.submit(text) {
                    self.composer.input.replace(&draft);
                }
            }
            Action::Stop => _ = self.conversation.stop(),
            Action::Interrupt if self.conversation.stop() => {}
            Action::Interrupt if !was_leaving => self.is_leaving = true,
            Action::Interrupt | Action::Leave => return Ok(false),
            Action::Suspend => {
                self.printer.frame(Vec::new());
                self.printer.flush().await?;
                raw_mode.suspend()?;
            }
        }
        Ok(true)
    }

    /// From the top: the text that is streaming, the tree, the input, and completions or a hint.
    fn draw(&mut self) {
        let Size { width, height } = usable_size();
        let part = |height| Size { width, height };
        let prompt = format!("{} ", paint('›').cyan().bold());
        let (input, mut cursor) = self.composer.input.rows(&prompt, part(height / 3));
        let mut below = self
            .composer
            .completions(&self.conversation.vocabulary, height / 3);
        if below.is_empty() {
            let hint = match self.is_leaving {
                true => "Press Ctrl-C again to leave".to_owned(),
                false => self.conversation.hint(),
            };
            below.push(paint(hint).dim().to_string());
        }
        below.truncate(height.saturating_sub(input.len()));
        let room = height.saturating_sub(input.len() + below.len());
        let mut frame = self.conversation.rows(part(room));
        cursor.row += frame.len();
        frame.extend(input);
        frame.extend(below.iter().map(|line| fit(line, width).into_owned()));
        self.printer.frame_with_cursor(frame, cursor);
    }
}
