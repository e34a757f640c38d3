//! Other machines: keeps a far folder in step with a copy, and runs programs there.
//!
//! Invariants:
//! - Each channel starts a plain `sh`. All else goes over its stdin, so no command line has a
//!   secret, and no text is quoted for more than one shell.
//! - A transfer counts only once its receiver has confirmed the hashes.
//! - A far process ends when its channel closes.

mod backend;
mod channel;
mod exec;
mod far_folder;
mod kubernetes;
mod process;
mod relay;
mod remote;
mod script;
mod slot;
mod ssh;
mod trial;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub(crate) use self::backend::HostError;
use self::backend::{Backend, Programs, Queue};
pub(crate) use self::process::{FarEnd, FarProcess};
pub(crate) use self::remote::Remote;
pub(crate) use self::script::Work;
use self::slot::Host;
pub(crate) use self::slot::Slot;
pub(crate) use self::trial::{check, try_on};
use crate::config::{HostConfig, HostKind};

/// The hosts that one root session uses. None is contacted before a task needs it.
#[derive(Default)]
pub(crate) struct Hosts {
    session: String,
    programs: Programs,
    /// The longest that one transfer may take.
    time_limit: Duration,
    by_name: Mutex<HashMap<String, Arc<Host>>>,
}

impl Hosts {
    pub(crate) fn new(session: &str, key_variables: &[String], time_limit: Duration) -> Self {
        Self {
            session: session.to_owned(),
            programs: Programs::withholding(key_variables),
            time_limit,
            by_name: Mutex::default(),
        }
    }

    /// A task's claim on a host. `queue` says why the task waits, whenever it does.
    pub(crate) fn slot(&self, config: &Arc<HostConfig>, queue: Queue) -> Slot {
        let mut by_name = self.by_name.lock();
        let host = by_name.entry(config.name.clone()).or_insert_with(|| {
            let slots = config.max_concurrent.map(|it| it as usize);
            Arc::new(Host {
                config: Arc::clone(config),
                backend: self.backend(config),
                slots: Arc::new(Semaphore::new(slots.unwrap_or(Semaphore::MAX_PERMITS))),
                time_limit: self.time_limit,
            })
        });
        Slot::new(Arc::clone(host), queue)
    }

    fn backend(&self, config: &HostConfig) -> Arc<dyn Backend> {
        let programs = self.programs.clone();
        match &config.kind {
            HostKind::Ssh { destination } => Arc::new(ssh::Ssh::new(destination, programs)),
            HostKind::Exec { program, args } => Arc::new(exec::Exec::new(program, args, programs)),
            HostKind::Kubernetes(cluster) => {
                Arc::new(kubernetes::Cluster::new(cluster, &self.session, programs))
            }
        }
    }

    /// Closes the connections, and deletes the Jobs.
    pub(crate) async fn close(&self) {
        let hosts = std::mem::take(&mut *self.by_name.lock());
        futures::future::join_all(hosts.values().map(|it| it.backend.close())).await;
    }
}
