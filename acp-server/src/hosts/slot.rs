//! A host's `max_concurrent`.
//!
//! A task keeps its slot from its start to its end. Once it has delegated, it takes one only for
//! each command, so that a parent never holds the slot that its child waits for.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::backend::{Backend, HostError, Queue, Waiting};
use crate::config::HostConfig;

/// One host, as one session uses it.
pub(super) struct Host {
    pub(super) config: Arc<HostConfig>,
    pub(super) backend: Arc<dyn Backend>,
    pub(super) slots: Arc<Semaphore>,
    pub(super) time_limit: Duration,
}

impl Host {
    pub(super) fn blame(&self, error: HostError) -> HostError {
        format!("on the host `{}`, {error}", self.config.name).into()
    }
}

/// The slot is taken while any clone of this exists.
pub(super) type Taken = Option<Arc<OwnedSemaphorePermit>>;

/// One task's claim on a host.
pub(crate) struct Slot {
    pub(super) host: Arc<Host>,
    pub(super) queue: Queue,
    current: tokio::sync::Mutex<Weak<OwnedSemaphorePermit>>,
    kept: parking_lot::Mutex<Taken>,
}

impl Slot {
    pub(super) fn new(host: Arc<Host>, queue: Queue) -> Self {
        Self {
            host,
            queue,
            current: tokio::sync::Mutex::default(),
            kept: parking_lot::Mutex::default(),
        }
    }

    /// Waits for the slot, and holds it until [`Self::release`].
    pub(crate) async fn keep(&self) {
        let taken = self.take().await;
        *self.kept.lock() = taken;
    }

    pub(crate) fn release(&self) {
        self.kept.lock().take();
    }

    pub(super) async fn take(&self) -> Taken {
        let mut current = self.current.lock().await;
        if let Some(taken) = current.upgrade() {
            return Some(taken);
        }
        let (slots, waiting) = (Arc::clone(&self.host.slots), Waiting(&self.queue));
        if let Some(most) = self
            .host
            .config
            .max_concurrent
            .filter(|_| slots.available_permits() == 0)
        {
            waiting.because(Some(format!("max_concurrent is {most}")));
        }
        // The semaphore is never closed.
        let taken = Arc::new(slots.acquire_owned().await.ok()?);
        *current = Arc::downgrade(&taken);
        Some(taken)
    }
}
