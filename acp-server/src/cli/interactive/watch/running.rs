//! The sessions that are running, each with its latest turn.

use std::time::{Duration, SystemTime};

use session_manager::{History, Store, StoreError, StoredEvent, StoredSession};

use crate::cli::data_dir::is_unused;
use crate::cli::sessions::transcript::{StoredTurn, TranscriptBuilder};

const BUSY_INTERVAL: Duration = Duration::from_millis(200);
const IDLE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a session stays in view after its turn has ended.
const LINGER: Duration = Duration::from_secs(10 * 60);

pub(super) struct Running {
    store: Store,
    began: SystemTime,
    /// Oldest first.
    pub(super) sessions: Vec<Watched>,
}

pub(super) struct Watched {
    pub(super) session: StoredSession,
    history: History,
    builder: TranscriptBuilder,
    ended: Option<StoredTurn>,
}

impl Watched {
    pub(super) fn turn(&self) -> Option<&StoredTurn> {
        self.builder.unfinished.as_ref().or(self.ended.as_ref())
    }

    /// Returns whether there was a new event.
    async fn read_on(
        &mut self,
        visit: &mut impl FnMut(&StoredSession, &StoredEvent),
    ) -> Result<bool, StoreError> {
        let mut has_changed = false;
        self.history.read_on();
        while let Some(page) = self.history.next_page().await? {
            for stored in page {
                visit(&self.session, &stored);
                self.ended = self.builder.push(stored.event, stored.at);
                has_changed = true;
            }
        }
        Ok(has_changed)
    }
}

impl Running {
    pub(super) fn new(store: Store) -> Self {
        Self {
            store,
            began: SystemTime::now(),
            sessions: Vec::new(),
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.sessions.iter().any(|it| it.session.is_running)
    }

    /// How long to wait before the next [`update`](Self::update).
    pub(super) fn interval(&self) -> Duration {
        if self.is_busy() {
            BUSY_INTERVAL
        } else {
            IDLE_INTERVAL
        }
    }

    /// Reads what is new, and gives each event to `visit`. Returns whether anything has changed.
    pub(super) async fn update(
        &mut self,
        mut visit: impl FnMut(&StoredSession, &StoredEvent),
    ) -> Result<bool, StoreError> {
        if is_unused(&self.store) {
            return Ok(false);
        }
        // A session whose process died has its end at its last event, which may be long ago.
        let running = self.sessions.iter().filter(|it| it.session.is_running);
        let since = self.began.max(SystemTime::now() - LINGER);
        let since = running
            .map(|it| it.session.updated_at)
            .fold(since, SystemTime::min);
        let active = self.store.active_since(since).await?;

        let mut earlier = std::mem::take(&mut self.sessions);
        let mut has_changed = false;
        for session in active {
            let known = earlier.iter().position(|it| it.session.id == session.id);
            let mut watched = match known.map(|index| earlier.remove(index)) {
                Some(watched) if watched.session == session && !session.is_running => {
                    self.sessions.push(watched);
                    continue;
                }
                Some(watched) => Watched { session, ..watched },
                None if !session.is_running && session.updated_at < self.began => continue,
                None => Watched {
                    history: self.store.history(&session.id),
                    builder: TranscriptBuilder::new(&session.id, &session.setup.agent, &session.id),
                    ended: None,
                    session,
                },
            };
            let read = async {
                if known.is_none() {
                    watched.history.skip_to_latest_turn().await?;
                }
                watched.read_on(&mut visit).await
            };
            match read.await {
                // It was deleted meanwhile.
                Err(StoreError::NotFound(_)) => has_changed = true,
                read => {
                    has_changed |= read?;
                    self.sessions.push(watched);
                }
            }
        }
        Ok(has_changed || !earlier.is_empty())
    }
}
