//! A time-out whose clock can be stopped.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

/// The most that one sleep lasts, and so the most that a suspension of the process can cost.
const MAX_SLICE: Duration = Duration::from_secs(1);
/// A sleep that ends later than this means that the process did not run.
const MAX_LATENESS: Duration = Duration::from_millis(100);

/// Counts down while no [`Pause`] is held. Time in which the process is suspended does not count.
#[derive(Debug)]
pub struct Countdown {
    limit: Duration,
    state: Mutex<State>,
    resumed: Notify,
}

#[derive(Debug)]
struct State {
    /// What was left at `since`.
    left: Duration,
    since: Instant,
    pauses: usize,
}

impl State {
    fn left_now(&self) -> Duration {
        self.left.saturating_sub(self.since.elapsed())
    }
}

impl Countdown {
    /// Starts counting down from `limit`.
    pub fn new(limit: Duration) -> Self {
        let state = State {
            left: limit,
            since: Instant::now(),
            pauses: 0,
        };
        Self {
            limit,
            state: Mutex::new(state),
            resumed: Notify::new(),
        }
    }

    /// Goes back to the full limit.
    pub fn restart(&self) {
        let mut state = self.state.lock();
        state.left = self.limit;
        state.since = Instant::now();
    }

    /// Stops the clock until the result, and every other pause, is dropped.
    pub fn pause(&self) -> Pause<'_> {
        let mut state = self.state.lock();
        if state.pauses == 0 {
            state.left = state.left_now();
        }
        state.pauses += 1;
        Pause(self)
    }

    /// Ends when the time is up.
    pub async fn expired(&self) {
        loop {
            let resumed = self.resumed.notified();
            let left = {
                let state = self.state.lock();
                (state.pauses == 0).then(|| state.left_now())
            };
            match left {
                None => resumed.await,
                Some(Duration::ZERO) => return,
                // A restart or a pause only moves the end later, so neither has to wake this.
                Some(left) => self.sleep(left.min(MAX_SLICE).min(self.limit / 4)).await,
            }
        }
    }

    async fn sleep(&self, slice: Duration) {
        let end = Instant::now() + slice.max(Duration::from_millis(1));
        sleep_until(end).await;
        let late = end.elapsed();
        if late > MAX_LATENESS {
            let mut state = self.state.lock();
            state.left = state
                .left
                .saturating_add(late)
                .min(self.limit.saturating_add(state.since.elapsed()));
        }
    }

    /// The result of `work`, unless the time is up first.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = work => Some(done),
            () = self.expired() => None,
        }
    }
}

/// Keeps a [`Countdown`] stopped.
#[derive(Debug)]
#[must_use = "the clock runs again as soon as this is dropped"]
pub struct Pause<'a>(&'a Countdown);

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.pauses -= 1;
        if state.pauses == 0 {
            state.since = Instant::now();
            self.0.resumed.notify_waiters();
        }
    }
}
