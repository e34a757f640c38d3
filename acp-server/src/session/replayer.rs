//! Sends stored events through a converter of their own.

use std::sync::Arc;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Converter, DisplayMode, Output};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use session_manager::Sink;

use crate::editor::RawEditorRpc;

/// The sessions whose updates a replay sends.
pub(super) enum Audience {
    /// The root's, and those of the children that the mode does not leave to a load of their own.
    Everyone,
    Only(SessionId),
}

pub(super) struct Replayer {
    converter: Mutex<Converter>,
    /// `None` for all.
    only: Option<SessionId>,
    rpc: Arc<dyn RawEditorRpc>,
}

impl Replayer {
    pub(super) fn new(
        root: SessionId,
        mode: DisplayMode,
        audience: Audience,
        rpc: Arc<dyn RawEditorRpc>,
    ) -> Self {
        let converter = Converter::new(root.clone(), mode, rpc.capabilities()).with_roster();
        let only = match audience {
            Audience::Everyone => (converter.mode() == DisplayMode::Zed).then_some(root),
            Audience::Only(child) => Some(child),
        };
        Self {
            converter: Mutex::new(converter),
            only,
            rpc,
        }
    }

    /// Ends the open rows unless this process is running their work, and returns the converter.
    pub(super) fn finish(&self, is_running_here: bool) -> Converter {
        let mut converter = self.converter.lock();
        if !is_running_here {
            self.send(converter.suspend());
        }
        converter.clone()
    }

    fn send(&self, outputs: Vec<Output>) {
        for output in outputs {
            // Anomalies were logged when they happened, and a child's replay includes other agents' events.
            if let Output::Notify(update) = output
                && self.only.as_ref().is_none_or(|it| *it == update.session_id)
            {
                self.rpc.send_update(&update);
            }
        }
    }
}

impl Sink for Replayer {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.rpc.backlog()
    }

    fn accept(&self, event: AgentEvent) {
        let outputs = self.converter.lock().replay(event);
        self.send(outputs);
    }
}
