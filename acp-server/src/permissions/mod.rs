//! Decides whether an agent's action is allowed, denied, or put to the user.

mod command_scope;
mod grant;
mod mode;
mod policy;

use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) use self::grant::{Action, Grant};
pub(crate) use self::mode::PermissionMode;
pub(crate) use self::policy::{Actor, Decision, modes_that_allow};

/// The mode and the grants that a root session shares with its children.
#[derive(Debug, Default)]
pub(crate) struct Permissions {
    mode: Mutex<PermissionMode>,
    grants: Mutex<Vec<Grant>>,
    changed: Notify,
}

impl Permissions {
    pub(crate) fn new(mode: PermissionMode) -> Self {
        Self {
            mode: Mutex::new(mode),
            ..Self::default()
        }
    }

    pub(crate) fn mode(&self) -> PermissionMode {
        *self.mode.lock()
    }

    /// The new mode also applies to permission requests that are open.
    pub(crate) fn set_mode(&self, mode: PermissionMode) {
        *self.mode.lock() = mode;
        self.changed.notify_waiters();
    }

    pub(crate) fn grant(&self, grant: Grant) {
        self.grants.lock().push(grant);
        self.changed.notify_waiters();
    }

    /// The policy's decision at this moment. The mode can change during any wait.
    pub(crate) fn decide(&self, actor: Actor, action: Action<'_>) -> Decision {
        policy::decide(actor, action, self.mode(), &self.grants.lock())
    }

    /// Waits until `decide` allows or denies. It is called at once, and again after each
    /// change of the mode or the grants.
    pub(crate) async fn settled<F: Future<Output = Decision>>(
        &self,
        decide: impl Fn() -> F,
    ) -> Decision {
        loop {
            let changed = self.changed.notified();
            match decide().await {
                Decision::Ask => changed.await,
                decision => return decision,
            }
        }
    }
}
