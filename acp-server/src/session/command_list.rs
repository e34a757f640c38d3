//! When the editor is sent the list of slash commands.

use std::sync::Arc;
use std::time::Duration;

use super::Session;

/// Zed loses slash commands that follow a session's opening too closely.
const LIST_DELAY: Duration = Duration::from_millis(100);

/// When the editor must be sent the list.
#[derive(Default)]
pub(super) struct CommandListState {
    /// The session has opened, and the list has not been sent yet.
    pub(super) is_due: bool,
    /// The session was loaded and has had no prompt since. Zed builds a loaded thread's view
    /// seconds after the reply, and loses a list that came earlier.
    pub(super) needs_repeat: bool,
    /// The last list went out before the skills were found.
    pub(super) lacks_skills: bool,
}

impl Session {
    pub(super) fn send_commands_soon(self: &Arc<Self>) {
        self.command_list.lock().is_due = true;
        let (session, services) = (Arc::downgrade(self), Arc::clone(&self.services));
        tokio::spawn(async move {
            tokio::time::sleep(LIST_DELAY).await;
            let has_skills = !services.skills().await.all.is_empty();
            let Some(session) = session.upgrade() else {
                return;
            };
            let mut state = session.command_list.lock();
            state.is_due |= has_skills && state.lacks_skills;
            drop(state);
            session.send_due_commands();
        });
    }

    /// A prompt shows that the editor is ready for the list.
    pub(super) fn send_commands_at_prompt(&self) {
        self.send_due_commands();
        self.repeat_commands();
        self.command_list.lock().needs_repeat = false;
    }

    pub(super) fn repeat_commands(&self) {
        let needs_repeat = self.command_list.lock().needs_repeat;
        if needs_repeat {
            self.send_commands();
        }
    }

    fn send_due_commands(&self) {
        let is_due = std::mem::take(&mut self.command_list.lock().is_due);
        if is_due {
            self.send_commands();
        }
    }
}
