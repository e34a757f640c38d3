//! One task's work on a host.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteVec;
use parking_lot::Mutex;
use tokio::sync::MutexGuard;

use super::backend::Result;
use super::channel::Channel;
use super::far_folder::{FarFolder, Stays};
use super::process::{Activity, FarProcess};
use super::script::{self, Work};
use super::slot::Slot;
use crate::changes::{WorkingCopy, blocking};
use crate::config::HostConfig;
use crate::workspace::needs_no_quotes;

const MAX_TRIES: u32 = 3;

/// A copy, and its folder on a host.
pub(crate) struct Remote {
    /// The copy's top folder here.
    root: PathBuf,
    /// Locked during each transfer.
    folder: tokio::sync::Mutex<FarFolder>,
    activity: Arc<Mutex<Activity>>,
    news: Arc<Mutex<Vec<String>>>,
    /// Dropped last, so that the next task finds the copy and the place free.
    pub(crate) slot: Slot,
}

impl Remote {
    /// Contacts nobody yet.
    pub(crate) async fn new(slot: Slot, copy: Arc<WorkingCopy>, stays: Stays) -> Result<Arc<Self>> {
        let (root, parent) = (copy.folder.root.clone(), slot.host.config.folder.clone());
        let folder = blocking(move || FarFolder::new(copy, parent, stays)).await?;
        Ok(Arc::new(Self {
            root,
            news: Arc::clone(&folder.news),
            folder: folder.into(),
            activity: Arc::default(),
            slot,
        }))
    }

    pub(crate) fn host(&self) -> &Arc<HostConfig> {
        &self.slot.host.config
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// What the agent has yet to be told.
    pub(crate) fn take_news(&self) -> Vec<String> {
        std::mem::take(&mut self.news.lock())
    }

    /// Gets a place, and makes the copy's files the far files and their last commit.
    /// Gives a text that changes whenever the ignored files there may be another copy's, or gone.
    pub(crate) async fn begin(self: &Arc<Self>, setup: Option<String>) -> Result<String> {
        self.folder.lock().await.start_over(setup);
        Ok(self.send(b"push").await?.1.stamp.clone())
    }

    /// As [`Self::push`]. Says whether the far folder has become a new one since the last call.
    pub(crate) async fn push_and_see_if_new(self: &Arc<Self>) -> Result<bool> {
        Ok(std::mem::take(&mut self.send(b"push").await?.1.is_replaced))
    }

    /// Grows whenever a program fails because of the host.
    pub(crate) fn cut_offs(&self) -> u32 {
        self.activity.lock().cut_offs
    }

    /// Sends what has changed here.
    pub(crate) async fn push(self: &Arc<Self>) -> Result<()> {
        self.send(b"push").await.map(drop)
    }

    /// Sends what has changed here, and starts `work` in the place of `cwd`, a folder of the copy.
    pub(crate) async fn start(
        self: &Arc<Self>,
        work: Work<'_>,
        cwd: &Path,
        env: &[(String, String)],
    ) -> Result<FarProcess> {
        let taken = self.slot.take().await;
        let there = self.folder.lock().await.root.clone();
        let here = self.root.to_string_lossy().into_owned();
        let moved;
        let work = match work {
            Work::Command(text) if text.contains(&here) => {
                // It is not known whether the path stands inside quotes.
                if !needs_no_quotes(&there) {
                    return Err(
                        "it runs in another folder than it names; use relative paths"
                            .to_owned()
                            .into(),
                    );
                }
                moved = text.replace(&here, &there);
                Work::Command(&moved)
            }
            work => work,
        };
        let call = script::run(&work, &self.name_of(cwd).unwrap_or_default(), env)?;
        let sent = self.send(&call).await;
        let (channel, folder) = sent.inspect_err(|_| self.activity.lock().cut_offs += 1)?;
        let paths = [here, folder.root.clone()].map(|path| match work {
            Work::Command(_) => path,
            Work::Agent(_) => {
                let json = serde_json::Value::from(path).to_string();
                json[1..json.len() - 1].to_owned()
            }
        });
        let host = Arc::clone(&self.slot.host);
        Ok(FarProcess::new(
            channel,
            paths,
            &self.activity,
            (host, taken),
        ))
    }

    async fn send(self: &Arc<Self>, call: &[u8]) -> Result<(Channel, MutexGuard<'_, FarFolder>)> {
        let host = &self.slot.host;
        for tries_left in (0..MAX_TRIES).rev() {
            let unpulled = match self.has_changes() {
                true => self.pull_without_host_name(Vec::new()).await.err(),
                false => None,
            };
            let mut folder = self.folder.lock().await;
            folder
                .settle(&self.slot)
                .await
                .map_err(|it| host.blame(it))?;
            match self.in_time(folder.push(call, unpulled)).await {
                Ok(Some(channel)) => return Ok((channel, folder)),
                Ok(None) => self.activity.lock().has_changes = true,
                // A place may end at any time, and nothing has run yet.
                Err(_) if folder.is_gone() && tries_left > 0 => {}
                Err(error) => {
                    if self.activity.lock().running > 0 {
                        folder.survives(&error);
                    }
                    return Err(host.blame(error));
                }
            }
        }
        let busy =
            "a running command keeps changing a file that was edited here; stop that command";
        Err(host.blame(busy.to_owned().into()))
    }

    /// Whether a program has ended there whose changes have not come back.
    pub(crate) fn has_changes(&self) -> bool {
        self.activity.lock().has_changes
    }

    /// Brings back what may have changed there. `written` are paths in the copy that count even
    /// if they are ignored. It goes on to its end if the future is dropped.
    pub(crate) async fn pull(self: &Arc<Self>, written: &[PathBuf]) -> Result<()> {
        let written = Vec::from_iter(written.iter().filter_map(|it| self.name_of(it)));
        let pulled = self.pull_without_host_name(written).await;
        pulled.map_err(|error| self.slot.host.blame(error))
    }

    async fn pull_without_host_name(self: &Arc<Self>, written: Vec<Vec<u8>>) -> Result<()> {
        let this = Arc::clone(self);
        let pulling = tokio::spawn(async move {
            let mut folder = this.folder.lock().await;
            if !this.activity.lock().begin_pull() {
                return Ok(());
            }
            let pulled = this.in_time(folder.pull(&written)).await;
            pulled.inspect_err(|error| this.activity.lock().has_changes |= folder.survives(error))
        });
        pulling
            .await
            .unwrap_or_else(|error| Err(error.to_string().into()))
    }

    /// Fails if changes were lost and no program has started since.
    /// Gives a sentence if the change lacks files that were written there.
    pub(crate) async fn check_whole(&self) -> Result<Option<String>> {
        let folder = self.folder.lock().await;
        match folder.loss.clone() {
            Some(error) => Err(self.slot.host.blame(error)),
            None => Ok(folder.left_there()),
        }
    }

    pub(crate) async fn forget_loss(&self) {
        self.folder.lock().await.loss = None;
    }

    /// Removes the far folder.
    pub(super) async fn remove(&self) -> Result<()> {
        let folder = self.folder.lock().await;
        let removed = async { folder.open(b"remove").await?.replies.next::<1>().await };
        self.in_time(removed).await.map(drop)
    }

    async fn in_time<T>(&self, transfer: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.slot.host.time_limit;
        tokio::time::timeout(limit, transfer)
            .await
            .unwrap_or_else(|_| {
                let limit = humantime::format_duration(limit);
                Err(
                    format!("a transfer took over {limit}; check the connection, and that no option such as `-t` gives it a terminal")
                        .into(),
                )
            })
    }

    /// A path's name below the copy, with `/` between its parts.
    fn name_of(&self, path: &Path) -> Option<Vec<u8>> {
        let parts = path.strip_prefix(&self.root).ok()?.iter();
        Some(bstr::join("/", parts.map(Vec::from_os_str_lossy)))
    }
}
