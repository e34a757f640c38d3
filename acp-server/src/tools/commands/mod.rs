//! What a session's commands leave behind a call: background processes, and saved output.

mod capture;
mod saved_output;

use std::collections::BTreeMap;
use std::sync::Arc;

use acp_schema::SessionId;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(super) use self::capture::Capture;
use self::saved_output::OutputFolder;
use crate::permissions::Permissions;
use crate::text::display::{code_span, literal};

/// For each agent.
const MAX_RUNNING: usize = 16;
/// Of the commands that have ended, each agent can still ask about this many.
const MAX_ENDED: usize = 32;
const MAX_LISTED: usize = 4;

/// How a command ended. The error is a sentence for the model.
pub(super) type CommandEnd = Result<(), String>;

/// Shared by all agents of a root session.
pub(crate) struct SessionCommands {
    outputs: Arc<OutputFolder>,
    /// The last id, and the commands by id.
    background: Mutex<(u32, BTreeMap<u32, Arc<BackgroundCommand>>)>,
    /// Shows the user a line for each running command.
    show: Box<dyn Fn(Vec<String>) + Send + Sync>,
}

pub(super) struct BackgroundCommand {
    pub(super) id: u32,
    owner: SessionId,
    pub(super) line: String,
    label: String,
    pub(super) started: Instant,
    pub(super) is_confined: bool,
    pub(super) stop: CancellationToken,
    /// Changes with each piece of output, and at the end.
    pub(super) state: watch::Sender<BackgroundState>,
}

pub(super) struct BackgroundState {
    /// The output that the agent has not had yet.
    pub(super) unread: Capture,
    /// Set once no process is left.
    pub(super) end: Option<CommandEnd>,
    pub(super) notes: Vec<String>,
}

impl SessionCommands {
    pub(crate) fn new(
        permissions: Arc<Permissions>,
        show: impl Fn(Vec<String>) + Send + Sync + 'static,
    ) -> Self {
        Self {
            outputs: Arc::new(OutputFolder::new(permissions)),
            background: Mutex::default(),
            show: Box::new(show),
        }
    }

    pub(super) fn capture(&self) -> Capture {
        Capture::new(Arc::clone(&self.outputs))
    }

    /// Fails if the agent may start no further command.
    pub(super) fn check_room(&self, owner: &SessionId) -> Result<(), String> {
        if self
            .of(Some(owner))
            .iter()
            .filter(|it| it.is_running())
            .count()
            < MAX_RUNNING
        {
            return Ok(());
        }
        Err(format!(
            "You have {MAX_RUNNING} commands in the background, which is the limit. End one with \
             `bash_stop`."
        ))
    }

    /// The caller runs the command until `stop` fires, and then calls [`Self::end`].
    pub(super) fn add(
        &self,
        (owner, agent): (&SessionId, &str),
        line: &str,
        is_confined: bool,
    ) -> Arc<BackgroundCommand> {
        let own = self.of(Some(owner));
        let forgotten = own
            .iter()
            .filter(|it| !it.is_running())
            .rev()
            .skip(MAX_ENDED);
        let (last_id, all) = &mut *self.background.lock();
        forgotten.for_each(|it| drop(all.remove(&it.id)));
        *last_id += 1;
        let command = Arc::new(BackgroundCommand {
            id: *last_id,
            owner: owner.clone(),
            line: line.to_owned(),
            label: format!(
                "{} · in the background — {}",
                literal(agent),
                code_span(line)
            ),
            started: Instant::now(),
            is_confined,
            stop: CancellationToken::new(),
            state: watch::Sender::new(BackgroundState {
                unread: self.capture(),
                end: None,
                notes: Vec::new(),
            }),
        });
        all.insert(command.id, Arc::clone(&command));
        self.show_running(all);
        command
    }

    pub(super) fn end(&self, command: &BackgroundCommand, end: CommandEnd, notes: Vec<String>) {
        command
            .state
            .send_modify(|state| (state.end, state.notes) = (Some(end), notes));
        self.show_running(&self.background.lock().1);
    }

    /// The error lists what the agent can name.
    pub(super) fn find(
        &self,
        owner: &SessionId,
        id: u32,
    ) -> Result<Arc<BackgroundCommand>, String> {
        let own = self.of(Some(owner));
        own.iter().find(|it| it.id == id).cloned().ok_or_else(|| {
            let running = own.iter().filter(|it| it.is_running());
            let running = running.map(|it| format!("{} ({})", it.id, code_span(&it.line)));
            let running = match &*Vec::from_iter(running).join(", ") {
                "" => "None is running".to_owned(),
                running => format!("These are running: {running}"),
            };
            format!(
                "You have no background command {id}. Each ends with its task, or when the \
                 session closes. {running}."
            )
        })
    }

    /// Ends the background commands of one agent, or else of all, and waits until they are gone.
    pub(crate) async fn stop_all(&self, owner: Option<&SessionId>) {
        for command in self.begin_to_stop(owner) {
            command.ended().await;
        }
        (self.background.lock().1).retain(|_, it| owner.is_some_and(|owner| it.owner != *owner));
    }

    /// Dropping the result ends the agent's background commands.
    pub(crate) fn guard(self: &Arc<Self>, owner: &SessionId) -> impl Send + use<> {
        StopOnDrop(Arc::clone(self), owner.clone())
    }

    /// Ends all commands, and removes their saved output.
    pub(crate) async fn close(&self) {
        self.stop_all(None).await;
        self.outputs.remove();
    }

    fn begin_to_stop(&self, owner: Option<&SessionId>) -> Vec<Arc<BackgroundCommand>> {
        let commands = self.of(owner);
        commands.iter().for_each(|it| it.stop.cancel());
        commands
    }

    fn of(&self, owner: Option<&SessionId>) -> Vec<Arc<BackgroundCommand>> {
        let (_, all) = &*self.background.lock();
        let is_own = |it: &&Arc<BackgroundCommand>| owner.is_none_or(|owner| it.owner == *owner);
        all.values().filter(is_own).cloned().collect()
    }

    fn show_running(&self, all: &BTreeMap<u32, Arc<BackgroundCommand>>) {
        let running = all.values().filter(|it| it.is_running());
        let mut lines: Vec<_> = running.map(|it| it.label.clone()).collect();
        if lines.len() > MAX_LISTED {
            let more = lines.split_off(MAX_LISTED - 1).len();
            lines.push(format!("{more} more commands in the background"));
        }
        (self.show)(lines);
    }
}

struct StopOnDrop(Arc<SessionCommands>, SessionId);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.begin_to_stop(Some(&self.1));
    }
}

impl BackgroundCommand {
    fn is_running(&self) -> bool {
        self.state.borrow().end.is_none()
    }

    pub(super) async fn ended(&self) {
        drop(self.state.subscribe().wait_for(|it| it.end.is_some()).await);
    }
}
