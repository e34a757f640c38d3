//! Waiting for what sends no signal.

use std::thread;
use std::time::{Duration, Instant};

/// Polls until `is_done`, and says whether that came in time.
pub(crate) fn within(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + limit;
    while !is_done() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(200));
    }
    true
}
