//! Gives a session's converter a clock, and sends what it puts out.

use std::sync::{Arc, Weak};
use std::time::Duration;

use acp_schema::{SessionId, ToolCallId, ToolCallUpdate};
use event_converter::{AgentEvent, Converter, DisplayMode, Output};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use session_manager::Sink;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::editor::Link;

/// By the time [`Sink::accept`] returns, the event's updates are in line for
/// the editor, ahead of any later request or response.
pub(super) struct Presenter {
    converter: Mutex<Converter>,
    link: Link,
    epoch: Instant,
    deadline: watch::Sender<Option<Instant>>,
}

impl Presenter {
    pub(super) fn start(root: SessionId, mode: DisplayMode, link: Link) -> Arc<Self> {
        let (deadline, deadlines) = watch::channel(None);
        let presenter = Arc::new(Self {
            converter: Mutex::new(Converter::new(root, mode, &link.capabilities)),
            link,
            epoch: Instant::now(),
            deadline,
        });
        tokio::spawn(tick_at_deadlines(Arc::downgrade(&presenter), deadlines));
        presenter
    }

    pub(super) fn request_session(&self, agent: &SessionId) -> SessionId {
        self.converter.lock().request_session(agent).clone()
    }

    pub(super) fn permission_row(
        &self,
        agent: &SessionId,
        call: &ToolCallId,
    ) -> Option<(SessionId, ToolCallUpdate)> {
        self.converter.lock().permission_row(agent, call)
    }

    pub(super) fn cleanup(&self) {
        self.present(|converter, _| converter.cleanup());
    }

    fn present(&self, convert: impl FnOnce(&mut Converter, Duration) -> Vec<Output>) {
        let mut converter = self.converter.lock();
        for output in convert(&mut converter, self.epoch.elapsed()) {
            match output {
                Output::Notify(update) => self.link.notify(*update),
                Output::Anomaly(anomaly) => tracing::warn!("ignored an event: {anomaly}"),
                _ => {}
            }
        }
        let next = converter.next_deadline().map(|at| self.epoch + at);
        self.deadline
            .send_if_modified(|deadline| std::mem::replace(deadline, next) != next);
    }
}

impl Sink for Presenter {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.link.outbox.backlog()
    }

    fn accept(&self, event: AgentEvent) {
        self.present(|converter, now| converter.push(event, now));
    }
}

/// Ends when the presenter is dropped.
async fn tick_at_deadlines(
    presenter: Weak<Presenter>,
    mut deadlines: watch::Receiver<Option<Instant>>,
) {
    loop {
        let deadline = *deadlines.borrow_and_update();
        tokio::select! {
            changed = deadlines.changed() => if changed.is_err() { return },
            () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                let Some(presenter) = presenter.upgrade() else { return };
                presenter.present(Converter::tick);
            }
        }
    }
}
