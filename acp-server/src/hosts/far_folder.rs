//! A copy's folder on a host: sends the files there, and brings changes back.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::backend::{HostError, Place, Result};
use super::channel::{CUT_SHORT, Channel, TRY_AGAIN};
use super::script;
use super::slot::Slot;
use crate::changes::{Exchange, Step, Tree, WorkingCopy, blocking};
use crate::text::display::{code_span, name_list, visible_line};

/// As much as one snapshot may read.
const MAX_PULL_BYTES: u64 = 2 << 30;

/// Says whether a file, by its path below the copy, must stay on this machine. Blocks on the disk.
pub(super) type Stays = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

pub(super) struct FarFolder {
    exchange: Arc<Mutex<Exchange>>,
    stays: Stays,
    /// The copy's unique name.
    owner: String,
    /// The variables of `far.sh` that are the same for every place.
    variables: Vec<u8>,
    /// The host's `folder`.
    parent: Option<String>,
    place: Option<Arc<dyn Place>>,
    /// The files that both sides had last. `None` if it is not known what the far side has.
    synced: Option<Tree>,
    /// The files of the far repository's one commit.
    head: Option<Tree>,
    /// Differs for each folder, and changes when another copy has had the folder.
    pub(super) stamp: String,
    /// Its real path there.
    pub(super) root: String,
    /// The command that makes the ignored files which the project needs.
    setup: Option<String>,
    /// Whether it has become a new folder during the task.
    pub(super) is_replaced: bool,
    /// Why the last changes there will never come back, until the agent goes on without them.
    pub(super) loss: Option<HostError>,
    /// The files there that have the name of a withheld one.
    left_there: Vec<String>,
    /// Sentences for the agent.
    pub(super) news: Arc<Mutex<Vec<String>>>,
}

impl FarFolder {
    /// Blocks on the disk.
    pub(super) fn new(
        copy: Arc<WorkingCopy>,
        parent: Option<String>,
        stays: Stays,
    ) -> Result<Self> {
        let project = copy
            .folder
            .root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        // JSON has several spellings for other characters.
        let project = project.replace(|c: char| !c.is_ascii(), "-");
        let [config, attributes, excludes] = copy.git_settings()?;
        let variables = script::assign([
            ("project", project.as_bytes()),
            ("config", &config),
            ("attributes", &attributes),
            ("excludes", &excludes),
        ])?;
        Ok(Self {
            owner: copy.unique_name()?,
            exchange: Arc::new(Mutex::new(Exchange::new(copy))),
            stays,
            variables,
            parent,
            place: None,
            synced: None,
            head: None,
            stamp: String::new(),
            root: String::new(),
            setup: None,
            is_replaced: false,
            loss: None,
            left_there: Vec::new(),
            news: Arc::default(),
        })
    }

    /// Has the next [`Self::push`] start afresh, with its files as the far repository's commit.
    pub(super) fn start_over(&mut self, setup: Option<String>) {
        (self.synced, self.head, self.setup) = (None, None, setup);
    }

    /// Whether its place has been found to be gone.
    pub(super) fn is_gone(&self) -> bool {
        self.place.as_ref().is_some_and(|it| it.is_gone())
    }

    /// Waits for a place, unless it has one.
    pub(super) async fn settle(&mut self, slot: &Slot) -> Result<()> {
        if self.place.is_none() || self.is_gone() {
            (self.place, self.synced) = (None, None);
            let backend = Arc::clone(&slot.host.backend);
            self.place = Some(backend.place(&self.owner, &slot.queue).await?);
        }
        Ok(())
    }

    pub(super) async fn open(&self, call: &[u8]) -> Result<Channel> {
        let place = self.place.as_ref().ok_or("it has no place".to_owned())?;
        let name = if place.is_for_one_copy() {
            "copy"
        } else {
            &self.owner
        };
        let folder = self.parent.as_deref().unwrap_or(place.default_folder());
        let here = script::assign([("name", name.as_bytes()), ("folder", folder.as_bytes())])?;
        Channel::open(place, &[&self.variables, &here, call].concat()).await
    }

    /// Runs a call that begins with `push`, up to the point where the far files are the copy's.
    /// `None` if a file to send has changed there too. With `unpulled`, why the far changes have
    /// not come back, it fails if there is anything to send.
    pub(super) async fn push(
        &mut self,
        call: &[u8],
        unpulled: Option<HostError>,
    ) -> Result<Option<Channel>> {
        let greeted = async {
            let mut channel = self.open(call).await?;
            let greeting = channel.replies.next().await?;
            Ok((channel, greeting))
        };
        let snapshot = self.exchange(|it| it.snapshot());
        let ((mut channel, [mut stamp, last, root]), tree) = tokio::try_join!(greeted, snapshot)?;

        let synced = self.synced.clone().filter(|_| stamp == self.stamp);
        let is_reset = synced.is_none();
        let known = match (synced, Tree::parse(&last)) {
            (None, Some(last)) => {
                self.exchange(|it| Ok(it.has(&last).then_some(last)))
                    .await?
            }
            (synced, _) => synced,
        };
        let (stays, from, head) = (Arc::clone(&self.stays), known.clone(), self.head.clone());
        let news = Arc::clone(&self.news);
        let packed = self.exchange(move |exchange| {
            let (tree, withheld) = exchange.withhold(tree, from.as_ref(), &*stays)?;
            news.lock().extend(withheld.first().map(|_| {
                let names = name_list(&withheld);
                format!(
                    "The host does not get {names}, which a rule covers or which may hold secrets. \
                     An `allow` rule such as `Read(.env.test)` lets a harmless one go."
                )
            }));
            let wanted = Vec::from_iter(head.iter().filter(|_| is_reset).chain([&tree]));
            let is_needed = is_reset || from.as_ref() != Some(&tree);
            let pack = is_needed
                .then(|| exchange.pack(&wanted, from.as_ref()))
                .transpose()?;
            Ok((tree, pack))
        });
        let (tree, pack) = packed.await?;
        if let Some(error) = unpulled.filter(|_| pack.is_some() && !is_reset) {
            return Err(error);
        }

        let is_ours = stamp
            .strip_prefix(&self.owner)
            .is_some_and(|it| it.parse::<u64>().is_ok());
        if !is_ours {
            stamp = format!("{}{}", self.owner, fastrand::u64(..));
        }
        let action = match pack {
            None => "keep",
            Some(_) if is_reset => "reset",
            Some(_) => "step",
        };
        let head = self.head.clone().unwrap_or_else(|| tree.clone());
        let from = known.as_ref().map_or("-", Tree::name);
        let orders = format!("{action} {from} {} {} {stamp}\n", tree.name(), head.name());
        let [confirmed] = match pack {
            None => channel.ask(orders.as_bytes()).await?,
            Some(pack) => {
                // Half a checkout must never come back as the agent's change.
                self.synced = None;
                let pack = tokio::fs::File::from_std(pack);
                channel.ask(orders.as_bytes().chain(pack)).await?
            }
        };
        if confirmed == "behind" && !is_reset {
            self.synced = known;
            return Ok(None);
        } else if confirmed != tree.name() {
            drop(channel.stdin);
            return Err(channel.replies.link.failure().await);
        }
        if !self.stamp.is_empty() && self.stamp != stamp {
            self.is_replaced = true;
            let setup = self.setup.as_deref().map(code_span);
            let setup = setup.map(|it| format!(" The project's setup is {it}."));
            self.news.lock().push(format!(
                "The folder on the host is a new one. It has your files, but none that git \
                 ignores, so install and build again what you need.{}",
                setup.unwrap_or_default()
            ));
        }
        (self.synced, self.head) = (Some(tree), Some(head));
        (self.stamp, self.root, self.loss) = (stamp, root, None);
        Ok(Some(channel))
    }

    /// Merges the far changes into the copy: all, or none. `included` counts even if it is ignored.
    pub(super) async fn pull(&mut self, included: &[Vec<u8>]) -> Result<()> {
        let Some(before) = self.synced.clone() else {
            // A transfer that was stopped midway has reported nothing.
            return match self.loss {
                Some(_) => Ok(()),
                None => Err(format!("{CUT_SHORT} while a program ran; {TRY_AGAIN}").into()),
            };
        };
        let (known, included) = (before.clone(), included.to_vec());
        let call = self.exchange(move |it| script::pull(&known, &included, it.withheld()));
        let mut channel = self.open(&call.await?).await?;
        let [stamp] = channel.replies.next().await?;
        if stamp != self.stamp {
            self.synced = None;
            let fix = "give the host a `folder` that stays the same from one command to the next";
            return Err(format!("the copy's folder is gone; {fix}").into());
        }
        let [left] = channel.replies.next().await?;
        let left = Vec::from_iter(left.lines().map(visible_line));
        if left != self.left_there {
            self.left_there = left;
            let note = self.left_there();
            self.news.lock().extend(note);
        }
        let [after] = channel.replies.next().await?;
        let cut_short = |why: &str| format!("{CUT_SHORT} ({why}); {TRY_AGAIN}");
        let after = Tree::parse(&after).ok_or_else(|| cut_short("it named no tree"))?;
        if after == before {
            return Ok(());
        }

        let mut pack = tokio::fs::File::from_std(self.exchange(|it| it.empty_pack()).await?);
        let mut bounded = (&mut channel.replies.stdout).take(MAX_PULL_BYTES);
        let copied = tokio::io::copy(&mut bounded, &mut pack).await;
        let copied = copied.and(pack.flush().await.map(|()| bounded.limit()));
        if copied.map_err(|error| format!("the changes cannot be stored here: {error}"))? == 0 {
            let limit = MAX_PULL_BYTES >> 30;
            return Err(format!(
                "over {limit} GiB have changed; add what is generated to .gitignore"
            )
            .into());
        }
        let (pack, step) = (pack.into_std().await, Step { before, after });
        let unpacking = step.clone();
        if let Err(error) = self.exchange(move |it| it.unpack(pack, &unpacking)).await {
            let known = channel.replies.link.known_failure().await;
            return Err(known.unwrap_or_else(|| cut_short(&error.0).into()));
        }
        let after = step.after.clone();
        let conflicts = self.exchange(move |it| it.apply(&step)).await?;
        self.synced = Some(after);
        self.news.lock().extend(conflicts.first().map(|_| {
            let names = name_list(&conflicts);
            format!(
                "A command and an edit have both changed {names}. Look for conflict markers there."
            )
        }));
        Ok(())
    }

    /// A sentence about the files that were made there, and that would replace withheld ones here.
    pub(super) fn left_there(&self) -> Option<String> {
        let names = self
            .left_there
            .first()
            .map(|_| name_list(&self.left_there))?;
        Some(format!(
            "What was written to {names} on the host stays there, and is no part of the change."
        ))
    }

    /// Call this after a failed transfer, if there may be changes. Says whether they can still
    /// come back.
    pub(super) fn survives(&mut self, error: &HostError) -> bool {
        if self.is_gone() || self.synced.is_none() {
            (self.synced, self.loss) = (None, Some(error.clone()));
        }
        self.synced.is_some()
    }

    fn exchange<T: Send + 'static, F: FnOnce(&mut Exchange) -> Result<T> + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let exchange = Arc::clone(&self.exchange);
        blocking(move || work(&mut exchange.lock()))
    }
}
