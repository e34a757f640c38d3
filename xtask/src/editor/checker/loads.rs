//! What a load makes the editor forget, and which children it leaves unloaded.
//!
//! Live updates may still be on their way when the editor asks for a load.
//! So a session is emptied when its replay starts, and not when that is asked for.

use serde_json::Value;

use super::{Checker, SentRequest, Transcript};

/// The `messageId`s of a root's first prompt and of a child's first task.
const FIRST_MESSAGES: [&str; 2] = ["prompt-1", "task-0"];

pub(super) fn named_child(card: &Value) -> Option<&str> {
    card["_meta"]["subagent_session_info"]["session_id"].as_str()
}

impl SentRequest {
    fn is_loading(&self, session: &str) -> bool {
        self.method == "session/load" && self.session == session && self.response.is_none()
    }
}

impl Checker {
    pub(super) fn has_content(&self, session: &str) -> bool {
        let shown = self.sessions.get(session);
        shown.is_some_and(|it| !it.text.is_empty() || !it.rows.is_empty())
    }

    /// Whether this is the first block of the first message of a session that is being loaded.
    pub(super) fn starts_replay(&self, session: &str, update: &Value) -> bool {
        let id = &update["messageId"];
        let shown = self.sessions.get(session);
        let first_block = || shown?.updates.iter().find(|it| it["messageId"] == *id);
        update["sessionUpdate"] == "user_message_chunk"
            && FIRST_MESSAGES.iter().any(|first| id == first)
            && self.requests.iter().any(|it| it.is_loading(session))
            && first_block().is_none_or(|first| first == update)
    }

    /// Empties a session. A root's descendants go too, so the replay must announce them again.
    pub(super) fn start_over(&mut self, session: &str) {
        let ids = self.sessions.keys();
        let descendants = ids.filter(|it| *it != session && self.root_of(it) == session);
        for id in descendants.cloned().collect::<Vec<_>>() {
            self.empty(&id);
            if self.offers("/subagents") {
                self.sessions.remove(&id);
            } else {
                self.unload(&id);
            }
        }
        self.empty(session);
        self.open(session.to_owned());
        self.elsewhere.remove(session);
        let mut loads = self.requests.iter_mut();
        if let Some(load) = loads.find(|it| it.is_loading(session) && it.awaits_replay) {
            load.awaits_replay = false;
        }
    }

    /// Forgets all of a session but its parent. No request may name it.
    pub(super) fn empty(&mut self, session: &str) {
        let shown = self.shown(session);
        *shown = Transcript {
            parent: shown.parent.take(),
            ..Transcript::default()
        };
        self.addressable.remove(session);
    }

    pub(super) fn unload(&mut self, child: &str) {
        self.unloaded.insert(child.to_owned());
        self.has_missed_cards = true;
    }

    /// Whether the update is for an unloaded child. Any child that it names is unloaded too.
    pub(super) fn drops(&mut self, session: &str, update: &Value) -> bool {
        let is_unheard_of = self.has_missed_cards && !self.sessions.contains_key(session);
        if !is_unheard_of && !self.unloaded.contains(session) {
            return false;
        }
        if let Some(child) = named_child(update).filter(|it| !self.addressable.contains(*it)) {
            self.unload(child);
        }
        true
    }
}
