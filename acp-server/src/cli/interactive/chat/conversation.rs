//! The chat's side of the session: what each submitted text becomes, and the turn that is running.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Instant;

use acp_schema::{PromptResponse, SessionConfigOption, SessionId, SessionUpdate, StopReason};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt, TryFutureExt};

use super::completion::Vocabulary;
use super::options::PICKERS;
use super::questions::Questions;
use super::transcript::{STOPPED, Transcript};
use crate::agents::slash_command;
use crate::cli::terminal::Size;
use crate::cli::terminal::text::one_line;
use crate::cli::turn::client::{Answer, ServerEvent, SessionClient};
use crate::cli::turn::pending::PendingPermission;
use crate::cli::turn::tree::{LEAD, Tree, TreeChange};
use crate::cli::turn::{draw, lines};

pub(super) struct Conversation {
    pub(super) vocabulary: Vocabulary,
    transcript: Transcript,
    /// `None` until the session is open.
    session: Option<SessionClient>,
    turn: Option<Turn>,
    /// What has to wait for the running turn to end.
    queued: VecDeque<String>,
    requests: FuturesUnordered<Answer<Answered>>,
    /// The session's usage as of its last turn. `None` before the first.
    usage: Option<String>,
}

struct Turn {
    tree: Tree,
    began: Instant,
    is_stopping: bool,
    questions: Questions,
}

enum Answered {
    Prompt(Result<PromptResponse, String>),
    /// A confirmation, or the text if the agent was idle and so did not take it.
    Steering(Result<String, String>),
    Options(Vec<SessionConfigOption>),
}

impl Conversation {
    pub(super) fn new(transcript: Transcript, cwd: PathBuf) -> Self {
        Self {
            vocabulary: Vocabulary {
                cwd,
                ..Vocabulary::default()
            },
            transcript,
            session: None,
            turn: None,
            queued: VecDeque::new(),
            requests: FuturesUnordered::new(),
            usage: None,
        }
    }

    pub(super) fn hold_questions(&mut self) {
        self.turn.iter_mut().for_each(|turn| turn.questions.hold());
    }

    pub(super) fn is_busy(&self) -> bool {
        self.turn.is_some()
    }

    /// Acts on what the user has entered. The result is text to put back into the input.
    pub(super) fn submit(&mut self, text: String) -> Option<String> {
        let prompt = self.vocabulary.prompt(&text);
        let command = slash_command::split(&prompt).map(|(name, rest)| (name.to_lowercase(), rest));
        let command = command.as_ref().map(|(name, rest)| (&**name, *rest));
        if text.trim().is_empty() {
            return None;
        }
        let Some(session) = self.session.clone() else {
            self.queued.push_back(text);
            return None;
        };
        match command {
            Some(("help", _)) => self.transcript.help(),
            Some((name, value)) if PICKERS.iter().any(|picker| picker.0 == name) => {
                match self.vocabulary.options.picker(name) {
                    None => self
                        .transcript
                        .error(&format!("this lead has no {name} to choose")),
                    Some(_) if value.is_empty() => return Some(format!("/{name} ")),
                    Some(picker) => {
                        let set = session.set_option(picker.id, value);
                        self.requests.push(set.map_ok(Answered::Options).boxed());
                    }
                }
            }
            None if let Some(turn) = self.turn.as_mut().filter(|it| it.questions.is_asking()) => {
                (turn.questions).answer(&text, &turn.tree, &session, &mut self.transcript);
            }
            None if text.trim().len() == 1
                && self.turn.as_ref().is_some_and(|it| it.questions.is_due()) =>
            {
                self.transcript
                    .note("That came before the question, and is ignored.");
            }
            Some((name, _)) if let Some(problem) = self.vocabulary.unknown_command(name) => {
                self.transcript.error(&problem);
            }
            _ if self.turn.is_none() => {
                self.transcript.typed(&text);
                self.begin_turn(&text, &session);
            }
            Some((name, _)) if !matches!(name.trim_start_matches("pool:"), "tell" | "stop") => {
                self.transcript.typed(&text);
                self.queue(text);
            }
            _ => {
                self.transcript.typed(&text);
                let steered = session.steer(&session.id, prompt.clone());
                let confirmation = match command {
                    Some((name, label)) if name.ends_with("stop") => format!("Stopped {label}."),
                    Some(_) => "The subagent reads that at its next step.".to_owned(),
                    None => "The lead reads that at its next step.".to_owned(),
                };
                let answered = |is_taken: bool| {
                    Answered::Steering(is_taken.then_some(confirmation).ok_or(text))
                };
                self.requests.push(steered.map_ok(answered).boxed());
            }
        }
        None
    }

    /// Stops the turn. Returns whether there was one to stop.
    pub(super) fn stop(&mut self) -> bool {
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.is_stopping) else {
            return false;
        };
        turn.is_stopping = true;
        // An answer that overtook the cancel would let the agent go on, so none is sent yet.
        turn.questions.hide();
        self.transcript.release();
        for text in self.queued.drain(..) {
            self.transcript
                .note(&format!("Not sent: {}", one_line(&text)));
        }
        self.session.iter().for_each(SessionClient::cancel);
        true
    }

    /// Stops any work, and returns the session if it has something to continue.
    pub(super) fn leave(&mut self, is_resumed: bool) -> Option<SessionId> {
        self.stop();
        self.transcript.end_text();
        let is_used = is_resumed || self.turn.is_some() || self.usage.is_some();
        self.session.take().filter(|_| is_used).map(|it| it.id)
    }

    pub(super) fn handle(&mut self, event: ServerEvent) {
        match (event, &mut self.turn) {
            (ServerEvent::Opened(session, options), _) => {
                (self.session, self.vocabulary.options.0) = (Some(session), options);
                for text in std::mem::take(&mut self.queued) {
                    self.submit(text);
                }
            }
            (ServerEvent::Permission(request, responder), Some(turn)) => {
                let request = PendingPermission::new(&mut turn.tree, *request, *responder);
                turn.questions.add(request);
            }
            (ServerEvent::Permission(..), None) => {}
            (ServerEvent::Update(message), _) => self.update(&message.session_id, message.update),
        }
    }

    /// Waits for the answer to one request, and acts on it. Safe to drop.
    pub(super) async fn next_answer(&mut self) {
        match self.requests.next().await {
            None => std::future::pending().await,
            Some(Err(error)) => self.transcript.error(&error.message),
            Some(Ok(Answered::Options(options))) => self.vocabulary.options.0 = options,
            Some(Ok(Answered::Steering(Ok(confirmation)))) => self.transcript.note(&confirmation),
            Some(Ok(Answered::Steering(Err(text)))) => self.queue(text),
            Some(Ok(Answered::Prompt(response))) => self.end_turn(response),
        }
        if let (None, Some(session)) = (&self.turn, self.session.clone())
            && let Some(text) = self.queued.pop_front()
        {
            self.begin_turn(&text, &session);
        }
    }

    /// A question must not come up under a draft, which would be taken for its answer.
    pub(super) fn ask_next(&mut self, has_draft: bool) {
        if let Some(turn) = &mut self.turn {
            let may_ask = !has_draft && !turn.is_stopping;
            (turn.questions).ask_next(may_ask, &turn.tree, &mut self.transcript);
        }
    }

    /// The rows above the input.
    pub(super) fn rows(&mut self, size: Size) -> Vec<String> {
        let part = |height| Size { height, ..size };
        let mut rows = Vec::new();
        match &self.turn {
            Some(turn) if let Some(question) = turn.questions.rows(&turn.tree, size.width) => {
                rows = question
            }
            Some(turn) => {
                rows = self.transcript.open_rows(part(size.height / 2));
                rows.push(String::new());
                let room = size.height.saturating_sub(rows.len() + 1);
                rows.extend(draw::tree(&turn.tree, turn.began.elapsed(), part(room)));
                rows.push(String::new());
            }
            None => rows.push(String::new()),
        }
        rows.truncate(size.height);
        rows
    }

    /// The line below the input.
    pub(super) fn hint(&self) -> String {
        let state = self.turn.as_ref().map(|turn| match turn {
            _ if turn.is_stopping => "Stopping…".to_owned(),
            _ if turn.questions.is_due() => "A question waits for an empty input".to_owned(),
            _ if !self.queued.is_empty() => {
                format!("Esc stops · {} to send after this turn", self.queued.len())
            }
            _ => "Esc stops".to_owned(),
        });
        let options = ["mode", "agent", "model"].map(|name| self.vocabulary.options.current(name));
        let parts = [state.as_deref()]
            .into_iter()
            .chain(options)
            .chain([self.usage.as_deref()]);
        let parts: Vec<_> = parts.flatten().filter(|part| !part.is_empty()).collect();
        one_line(&parts.join(" · "))
    }

    fn queue(&mut self, text: String) {
        if self.turn.is_some() {
            self.transcript.note("That is sent when this turn ends.");
        }
        self.queued.push_back(text);
    }

    fn begin_turn(&mut self, text: &str, session: &SessionClient) {
        let mut tree = Tree::new(self.vocabulary.options.current("agent").unwrap_or("lead"));
        tree.open(session.id.clone());
        self.turn = Some(Turn {
            tree,
            began: Instant::now(),
            is_stopping: false,
            questions: Questions::default(),
        });
        let response = session.prompt(self.vocabulary.prompt(text));
        let answered = response.map(|it| Ok(Answered::Prompt(it.map_err(|error| error.message))));
        self.requests.push(answered.boxed());
    }

    fn update(&mut self, session: &SessionId, update: SessionUpdate) {
        match (update, &mut self.turn) {
            (SessionUpdate::AvailableCommandsUpdate(it), _) => {
                self.vocabulary.commands = it.available_commands
            }
            (SessionUpdate::ConfigOptionUpdate(it), _) => {
                self.vocabulary.options.0 = it.config_options
            }
            (_, None) => {}
            (update, Some(Turn { tree, began, .. })) => {
                let Some((id, change)) = tree.apply(session, update, began.elapsed()) else {
                    return;
                };
                match &change {
                    TreeChange::Text(text) if id == LEAD => self.transcript.say(text),
                    _ if id == LEAD => self.transcript.end_text(),
                    TreeChange::Started => {
                        let child = tree.agent(id);
                        (self.vocabulary.labels)
                            .insert(child.label.clone(), child.description.clone());
                    }
                    _ => {}
                }
                if lines::needs_own_line(&change) {
                    let line = lines::line_for(tree, id, &change, began.elapsed());
                    line.iter().for_each(|line| self.transcript.line(line));
                    if let TreeChange::CallEnded(call) = &change {
                        self.transcript.effect_of(call);
                    }
                }
            }
        }
    }

    fn end_turn(&mut self, response: Result<PromptResponse, String>) {
        let Some(Turn {
            mut tree,
            began,
            questions,
            ..
        }) = self.turn.take()
        else {
            return;
        };
        questions.cancel_all();
        self.transcript.release();
        self.transcript.end_text();
        tree.set_tokens(response.as_ref().ok().and_then(|it| it.usage.as_ref()));
        let outcome = response.map(|response| response.stop_reason);
        tree.finish(outcome.clone(), began.elapsed());
        let lead = tree.agent(LEAD);
        self.usage = Some((lead.usage.summary().or(self.usage.take())).unwrap_or_default());
        if !lead.children.is_empty() {
            let size = Size {
                height: usize::MAX,
                ..crate::cli::terminal::usable_size()
            };
            self.transcript
                .line(&draw::tree(&tree, began.elapsed(), size).join("\n"));
        }
        match outcome {
            Ok(StopReason::EndTurn) => {}
            Ok(StopReason::Cancelled) => self.transcript.note(STOPPED),
            Ok(reason) => self
                .transcript
                .error(&lines::stop_message(&lead.label, reason)),
            Err(error) => self.transcript.error(&error),
        }
    }
}
