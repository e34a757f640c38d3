//! State that threads share and tests wait on.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Only a failing test waits this long, so it is generous enough for a busy machine.
/// It is shorter than the server's own time-outs, which must not make a test pass.
const USUAL_DEADLINE: Duration = Duration::from_secs(20);

thread_local! {
    static DEADLINE: Cell<Duration> = const { Cell::new(USUAL_DEADLINE) };
}

/// How long this thread's test waits for anything.
pub fn deadline() -> Duration {
    DEADLINE.get()
}

/// Changes this thread's deadlines while it lives.
#[derive(Debug)]
#[must_use = "the deadlines change back once this is dropped"]
pub struct Deadline(Duration);

impl Deadline {
    /// Every wait may last this long.
    pub(crate) fn of(limit: Duration) -> Self {
        Self(DEADLINE.replace(limit))
    }

    /// Ten times the usual, for input that costs a debug build many seconds.
    pub fn long() -> Self {
        Self::of(USUAL_DEADLINE * 10)
    }
}

impl Drop for Deadline {
    fn drop(&mut self) {
        DEADLINE.set(self.0);
    }
}

/// A value whose changes wake those who wait for them.
#[derive(Debug, Default)]
pub struct Monitor<T>(Arc<(Mutex<T>, Condvar)>);

impl<T> Clone for Monitor<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> Monitor<T> {
    /// For a value that has no default.
    pub fn new(value: T) -> Self {
        Self(Arc::new((Mutex::new(value), Condvar::new())))
    }

    /// Ignores poisoning, because a failed test still prints this state.
    fn lock(&self) -> MutexGuard<'_, T> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Looks at the value.
    pub fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.lock())
    }

    /// Changes the value, and wakes every waiting thread.
    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.lock());
        self.0.1.notify_all();
        result
    }

    /// Waits until `find` gives something, and fails the test at the deadline.
    #[track_caller]
    pub fn wait_for<R>(&self, what: &str, find: impl FnMut(&T) -> Option<R>) -> R {
        match self.try_wait_for(find) {
            Some(found) => found,
            None => panic!("waited {:?} for {what}", deadline()),
        }
    }

    /// Waits until `holds`, and fails the test at the deadline.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut(&T) -> bool) {
        self.wait_for(what, |state| holds(state).then_some(()));
    }

    /// Waits until `find` gives something, or gives up at the deadline.
    pub(crate) fn try_wait_for<R>(&self, find: impl FnMut(&T) -> Option<R>) -> Option<R> {
        self.wait_at_most(deadline(), find)
    }

    /// Waits until `find` gives something, or gives up after `limit`.
    pub(crate) fn wait_at_most<R>(
        &self,
        limit: Duration,
        mut find: impl FnMut(&T) -> Option<R>,
    ) -> Option<R> {
        let deadline = Instant::now() + limit;
        let mut state = self.lock();
        loop {
            if let Some(found) = find(&state) {
                return Some(found);
            }
            let left = deadline.checked_duration_since(Instant::now())?;
            let woken = self.0.1.wait_timeout(state, left);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Waits with no deadline, for background threads, which no test joins.
    pub(crate) fn park_while(&self, mut holds: impl FnMut(&T) -> bool) {
        drop(self.0.1.wait_while(self.lock(), |state| holds(state)));
    }
}

/// Runs `work`, and turns the panic of a failed wait or check into an error.
pub(crate) fn catch_failure<T>(work: impl FnOnce() -> T) -> anyhow::Result<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        anyhow::anyhow!("{}", message.unwrap_or("a panic with no message"))
    })
}
