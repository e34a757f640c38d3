//! What a client needs when it loads a session, besides the replay itself.

use acp_schema::{SessionId, SessionUpdate, ToolCall, ToolCallStatus};

use crate::stage::ROOT;
use crate::{Converter, Outcome, Output};

impl Converter {
    /// Whether a spawn has named this child.
    pub fn has_child(&self, child: &SessionId) -> bool {
        self.stage.find(child).is_some_and(|agent| agent != ROOT)
    }

    /// Notes that the client has loaded a child's session, or has closed it.
    /// Requests name that session only while it is loaded.
    pub fn set_loaded(&mut self, child: &SessionId, is_loaded: bool) {
        if let Some(child) = self.stage.find(child).filter(|agent| *agent != ROOT) {
            self.stage[child].known_to_client = is_loaded;
        }
    }

    /// Ends a replay whose last turn is running elsewhere: says so, and ends
    /// every open row. If that turn's other events come later, they continue those rows.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn suspend(&mut self) -> Vec<Output> {
        // A child's history has none of the root's events, and so no prompt.
        if !self.is_mid_turn && self.stage[ROOT].running_children.is_empty() {
            return Vec::new();
        }
        // Text cannot be taken back as a row's end can, so what is held is sent for good.
        self.view.flush(&mut self.stage);
        let mut outputs = self.take_outputs();
        outputs.extend(self.suspended().take_outputs());
        outputs.extend(self.aside(
            "This turn is running elsewhere. What is stored so far is shown; \
             reopen the session to see more.",
        ));
        outputs
    }

    /// The state of every native child again, since Zed discards the states
    /// that come during a replay. For after the reply to `session/load`.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn restate(&self, is_running_here: bool) -> Vec<Output> {
        let mut copy = if is_running_here {
            self.clone()
        } else {
            self.suspended()
        };
        copy.take_outputs();
        copy.view.restate(&mut copy.stage);
        copy.take_outputs()
    }

    /// A finished row in the root's session that is no part of its history.
    #[must_use = "the client sees nothing until these are sent"]
    pub fn aside(&mut self, text: &str) -> Vec<Output> {
        self.asides += 1;
        let row = ToolCall::new(format!("aside-{}", self.asides), format!("⚠ {text}"));
        let row = row.status(ToolCallStatus::Completed);
        self.stage.send(ROOT, SessionUpdate::ToolCall(row));
        self.take_outputs()
    }

    fn suspended(&self) -> Self {
        let mut copy = self.clone();
        copy.stage.replaying = true;
        copy.complete(ROOT, Outcome::RunningElsewhere);
        copy
    }
}
