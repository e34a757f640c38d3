//! One lock for each key, for tasks of this process.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

/// A key takes memory only while a task holds its lock, or waits for it.
pub(crate) struct KeyedLocks<K>(parking_lot::Mutex<BTreeMap<K, Weak<Mutex<()>>>>);

impl<K> Default for KeyedLocks<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K> KeyedLocks<K> {
    pub(crate) const fn new() -> Self {
        Self(parking_lot::Mutex::new(BTreeMap::new()))
    }

    pub(crate) async fn lock(&self, key: K) -> OwnedMutexGuard<()>
    where
        K: Ord,
    {
        let lock = {
            let mut locks = self.0.lock();
            locks.retain(|_, lock| lock.strong_count() > 0);
            let slot = locks.entry(key).or_default();
            let lock = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }
}
