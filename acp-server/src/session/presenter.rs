//! Gives a session's converter a clock, and sends what it puts out.

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Converter, DisplayMode, Output, one_line};
use futures::FutureExt;
use futures::future::{BoxFuture, OptionFuture, join};
use parking_lot::Mutex;
use session_manager::{SessionTree, Sink, StoreError};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::pacer::Pacer;
use super::replayer::{Audience, Replayer};
use crate::editor::RawEditorRpc;

/// By the time [`Sink::accept`] returns, the event's updates are in line for
/// the editor, ahead of any later request or response.
pub(super) struct Presenter {
    state: Mutex<DisplayState>,
    root: SessionId,
    rpc: Arc<dyn RawEditorRpc>,
    /// Held during a load. Permission requests and prompt responses wait for it, so they follow the replayed rows.
    loading: Arc<tokio::sync::Mutex<()>>,
    epoch: Instant,
    deadline: watch::Sender<Option<Instant>>,
}

struct DisplayState {
    converter: Converter,
    /// The sessions that are being replayed, or that the editor has closed.
    /// While the root is one of them, nothing is sent.
    muted: HashSet<SessionId>,
    /// Whether the editor has all the history, and so can be shown what it missed.
    has_history: bool,
    /// Whether the converter's last event came from an agent of this process.
    is_live: bool,
    /// Whether the last event came from another process's turn.
    is_catching_up: bool,
    pacer: Pacer,
}

impl Presenter {
    pub(super) fn start(
        root: SessionId,
        mode: DisplayMode,
        rpc: Arc<dyn RawEditorRpc>,
    ) -> Arc<Self> {
        let (deadline, deadlines) = watch::channel(None);
        let state = DisplayState {
            converter: Converter::new(root.clone(), mode, rpc.capabilities()).with_roster(),
            muted: HashSet::new(),
            has_history: true,
            is_live: false,
            is_catching_up: false,
            pacer: Pacer::new(),
        };
        let presenter = Arc::new(Self {
            state: Mutex::new(state),
            root,
            rpc,
            loading: Arc::default(),
            epoch: Instant::now(),
            deadline,
        });
        tokio::spawn(tick_at_deadlines(Arc::downgrade(&presenter), deadlines));
        presenter
    }

    /// Reads the converter's state.
    pub(super) fn read<T>(&self, ask: impl FnOnce(&Converter) -> T) -> T {
        ask(&self.state.lock().converter)
    }

    /// Shows a row that is no part of the history.
    pub(super) fn aside(&self, text: &str) {
        self.present(|state, _| state.converter.aside(&one_line(text)));
    }

    pub(super) fn list_commands(&self, lines: Vec<String>) {
        self.present(|state, now| state.converter.set_background_commands(lines, now));
    }

    /// Waits until no load is under way.
    pub(super) async fn wait_for_load(&self) {
        drop(self.loading.lock().await);
    }

    /// Replays the root. The result is to be called right after the reply.
    pub(super) async fn load_root(
        self: &Arc<Self>,
        tree: &SessionTree,
    ) -> Result<impl FnOnce() + Send + use<>, StoreError> {
        let loading = Arc::clone(&self.loading).lock_owned().await;
        let replayer = self.replayer(Audience::Everyone);
        self.replay(tree, &self.root, &replayer, |state, is_running_here| {
            state.converter = replayer.finish(is_running_here);
            state.is_live = is_running_here;
            state.muted.clear();
            state.has_history = true;
        })
        .await?;
        let this = Arc::clone(self);
        Ok(move || {
            this.present(|state, _| state.converter.restate(state.is_live));
            drop(loading);
        })
    }

    /// Replays a child, whose session then stays current.
    pub(super) async fn load_child(
        &self,
        tree: &SessionTree,
        child: &SessionId,
    ) -> Result<(), StoreError> {
        let _loading = self.loading.lock().await;
        let replayer = self.replayer(Audience::Only(child.clone()));
        self.replay(tree, child, &replayer, |state, is_running_here| {
            replayer.finish(is_running_here);
            state.converter.set_loaded(child, true);
        })
        .await
    }

    /// Stops showing a child, whose work goes on. Returns whether the mode lets an editor do that.
    pub(super) fn close_child(&self, child: &SessionId) -> bool {
        let mut state = self.state.lock();
        let is_zed = state.converter.mode() == DisplayMode::Zed;
        if is_zed {
            state.converter.set_loaded(child, false);
            state.muted.insert(child.clone());
        }
        is_zed
    }

    /// For a session that is opened without its history. The converter still
    /// needs that history, and gets it unseen when the next turn starts.
    pub(super) fn hide_history(&self) {
        self.state.lock().has_history = false;
    }

    pub(super) fn cleanup(&self) {
        // Only another process's turn can still be open, and its rows have been ended already.
        drop(self.state.lock().converter.cleanup());
    }

    fn replayer(&self, audience: Audience) -> Replayer {
        let mode = self.read(Converter::mode);
        Replayer::new(self.root.clone(), mode, audience, self.rpc.clone())
    }

    /// Mutes the live updates of `session` up to the moment when the replay has caught up with them.
    async fn replay(
        &self,
        tree: &SessionTree,
        session: &SessionId,
        replayer: &Replayer,
        joined: impl FnOnce(&mut DisplayState, bool) + Send,
    ) -> Result<(), StoreError> {
        self.state.lock().muted.insert(session.clone());
        let joined = |is_running_here| {
            self.present(|state, _| {
                state.muted.remove(session);
                joined(state, is_running_here);
                Vec::new()
            });
        };
        let replayed = tree.replay(session, replayer, joined).await;
        if replayed.is_err() {
            self.state.lock().muted.remove(session);
        }
        replayed
    }

    /// Returns how many bytes were sent.
    fn present(&self, convert: impl FnOnce(&mut DisplayState, Duration) -> Vec<Output>) -> usize {
        let mut state = self.state.lock();
        let mut sent = 0;
        for output in convert(&mut state, self.epoch.elapsed()) {
            match output {
                Output::Notify(update) if state.shows(&self.root, &update.session_id) => {
                    sent += self.rpc.send_update(&update);
                }
                Output::Anomaly(anomaly) => tracing::warn!("ignored an event: {anomaly}"),
                _ => {}
            }
        }
        // Only rows of this process's work are refreshed; others have been ended, or were never shown.
        let next = state.converter.next_deadline().filter(|_| state.is_live);
        let next = next.map(|at| self.epoch + at);
        self.deadline
            .send_if_modified(|deadline| std::mem::replace(deadline, next) != next);
        sent
    }
}

impl DisplayState {
    fn shows(&self, root: &SessionId, session: &SessionId) -> bool {
        !self.muted.contains(root) && !self.muted.contains(session)
    }
}

impl Sink for Presenter {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        let editor = self.rpc.backlog();
        let Some(wait) = self.state.lock().pacer.wait() else {
            return editor;
        };
        let both = join(OptionFuture::from(editor), sleep(wait));
        Some(both.map(drop).boxed())
    }

    fn accept(&self, event: AgentEvent) {
        let taken = text_bytes(&event);
        let sent = self.present(|state, now| {
            let mut outputs = Vec::new();
            if std::mem::take(&mut state.is_catching_up) && state.has_history {
                outputs = state.converter.aside("Now, the answer to your prompt:");
            }
            state.is_live = true;
            outputs.extend(state.converter.push(event, now));
            outputs
        });
        self.state.lock().pacer.record(taken, sent);
        self.rpc.count_unsent(taken.saturating_sub(sent));
    }

    fn accept_missed(&self, event: AgentEvent) {
        self.present(|state, _| {
            state.is_live = false;
            let mut outputs = Vec::new();
            // The row also keeps a missed prompt from joining the one just typed.
            if !std::mem::replace(&mut state.is_catching_up, true) {
                outputs = state
                    .converter
                    .aside("Meanwhile, this session went on elsewhere:");
            }
            outputs.extend(state.converter.replay(event));
            outputs.retain(|_| state.has_history);
            outputs
        });
    }
}

fn text_bytes(event: &AgentEvent) -> usize {
    match event {
        AgentEvent::Text(text) | AgentEvent::Thought(text) => text.len(),
        AgentEvent::SubAgentEvent(of_child) => text_bytes(&of_child.event),
        _ => 0,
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
                presenter.present(|state, now| state.converter.tick(now));
            }
        }
    }
}
