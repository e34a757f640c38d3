//! The sessions of one connection: opening stored ones, closing, listing and deleting.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use acp_schema::{
    ForkSessionRequest, ListSessionsRequest, ListSessionsResponse, LoadSessionRequest, McpServer,
    NewSessionRequest, ResumeSessionRequest, SessionId, SessionInfo,
};
use event_converter::{Converter, DisplayMode};
use futures::future::{OptionFuture, join_all};
use parking_lot::Mutex;
use serde_json::json;
use session_manager::{SessionSetup, Sink, Store, StoreError, StoredSession};
use tokio_util::sync::DropGuard;

use super::editor::Link;
use super::error::Refusal;
use super::lead::Lead;
use super::queues::Queues;
use super::replayer::{Audience, Replayer};
use super::reply::Response;
use super::session::Session;
use crate::agents::external::lead::{Login, Seat};
use crate::config::{Config, ConfigError};
use crate::workspace::Workspace;

/// Zed 0.226 sometimes skips the children's loads if the parent's reply comes at once.
const ZED_LOAD_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Sessions {
    config: Result<Arc<Config>, String>,
    store: Store,
    pub(super) login: Arc<Login>,
    open: Mutex<HashMap<SessionId, Arc<Session>>>,
    pub(super) queues: Queues,
}

/// What the editor gives whenever it opens a session.
pub(super) struct Place {
    pub(super) workspace: Workspace,
    pub(super) mcp_servers: Vec<McpServer>,
    pub(super) link: Link,
}

/// Takes the [`Place`] out of any of the four requests that open a session.
macro_rules! place {
    ($request:ident, $link:ident) => {
        Place {
            workspace: workspace($request.cwd, $request.additional_directories)?,
            mcp_servers: $request.mcp_servers,
            link: $link,
        }
    };
}

impl Sessions {
    pub(super) fn new(config: Result<Config, ConfigError>, store: Store) -> Self {
        Self {
            login: Arc::new(
                config
                    .as_ref()
                    .map(|it| Login::new(it, store.path()))
                    .unwrap_or_default(),
            ),
            config: config.map(Arc::new).map_err(|error| error.to_string()),
            store,
            open: Mutex::default(),
            queues: Queues::default(),
        }
    }

    pub(super) fn get(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.open.lock().get(id).cloned()
    }

    pub(super) async fn why_not_open(&self, id: SessionId) -> Refusal {
        let is_child = |session: StoredSession| session.parent_id.is_some();
        if self.root_of(&id).is_some() || self.store.find(&id).await.is_ok_and(is_child) {
            return Refusal::ChildSession(id);
        }
        Refusal::UnknownSession(id)
    }

    pub(super) fn cancel(&self, id: &SessionId) {
        if !self.open.lock().values().any(|it| it.tree.cancel(id)) {
            tracing::debug!(session = %id, "a cancel names nothing that is running");
        }
    }

    pub(super) async fn create(
        self: Arc<Self>,
        request: NewSessionRequest,
        link: Link,
    ) -> Result<Response, Refusal> {
        let place = place!(request, link);
        let lead = self.lead_in(&place, None).await;
        let id = self.store.create(lead.setup(&place.workspace)).await?;
        let session = self.register(id.clone(), lead, place);
        // Any other failure waits for the first prompt, so that the user can pick another lead.
        if let Some(failure) = session.lead.open().await
            && failure.needs_login
            && self.login.is_offered()
        {
            self.delete(id).await?;
            return Err(failure.into());
        }
        Ok(session.opened(true, || ()))
    }

    pub(super) async fn load(
        self: Arc<Self>,
        request: LoadSessionRequest,
        link: Link,
        queue: impl Future<Output = DropGuard>,
    ) -> Result<Response, Refusal> {
        let _first = queue.await;
        let (id, place) = (request.session_id, place!(request, link));
        let is_zed = self.mode(&place.link) == DisplayMode::Zed;
        if let Some(root) = self.root_of(&id).filter(|_| is_zed) {
            root.presenter.load_child(&root.tree, &id).await?;
            return Ok(Response::new(json!({})));
        }
        let stored = self.find(&id).await?;
        if stored.parent_id.is_some() && is_zed {
            self.replay_alone(stored, place.link).await?;
            return Ok(Response::new(json!({})));
        }
        let session = self.reopen(stored, place).await?;
        // The history does not wait for an external lead to start.
        drop(session.lead.open());
        let restate = session.presenter.load_root(&session.tree).await?;
        if is_zed {
            tokio::time::sleep(ZED_LOAD_PAUSE).await;
        }
        *session.is_just_loaded.lock() = true;
        Ok(session.opened(false, restate))
    }

    pub(super) async fn resume(
        self: Arc<Self>,
        request: ResumeSessionRequest,
        link: Link,
        queue: impl Future<Output = DropGuard>,
    ) -> Result<Response, Refusal> {
        let first = queue.await;
        let stored = self.find(&request.session_id).await?;
        let session = self.reopen(stored, place!(request, link)).await?;
        // A close does not wait for an external lead to start.
        drop(first);
        session.lead.open().await;
        Ok(session.opened(false, || ()))
    }

    pub(super) async fn fork(
        self: Arc<Self>,
        request: ForkSessionRequest,
        link: Link,
    ) -> Result<Response, Refusal> {
        let (source, place) = (self.find(&request.session_id).await?, place!(request, link));
        let lead = self.lead_in(&place, Some(&source.setup)).await;
        let id = self.store.fork(&source.id, lead.setup(&place.workspace));
        let session = self.register(id.await?, lead, place);
        session.presenter.hide_history();
        session.lead.open().await;
        Ok(session.opened(true, || ()))
    }

    pub(super) async fn list(
        self: Arc<Self>,
        request: ListSessionsRequest,
    ) -> Result<Response, Refusal> {
        let cwd = request.cwd.as_deref();
        cwd.map(absolute).transpose()?;
        self.open
            .lock()
            .values()
            .for_each(|it| it.repeat_commands());
        let page = self.store.list(cwd, request.cursor.as_deref()).await?;
        let sessions = page.sessions.into_iter().map(|session| {
            SessionInfo::new(session.id, session.setup.cwd)
                .additional_directories(session.setup.additional_directories)
                .title(session.title)
                .updated_at(humantime::format_rfc3339_millis(session.updated_at).to_string())
        });
        let list = ListSessionsResponse::new(sessions.collect()).next_cursor(page.next_cursor);
        Ok(Response::new(list))
    }

    /// Stops a root's work at once. For a child, this only stops showing it.
    pub(super) fn close(
        self: Arc<Self>,
        id: SessionId,
    ) -> impl Future<Output = Result<Response, Refusal>> {
        let closing = Arc::clone(&self).close_root(id.clone());
        async move {
            let (_first, saved) = closing.await;
            saved?;
            match self.root_of(&id) {
                Some(root) if !root.presenter.close_child(&id) => Err(Refusal::ChildSession(id)),
                _ => Ok(Response::new(json!({}))),
            }
        }
    }

    /// Stops the work at once, and closes the session after the requests ahead of this one.
    fn close_root(
        self: Arc<Self>,
        id: SessionId,
    ) -> impl Future<Output = (DropGuard, Result<(), StoreError>)> {
        drop(self.get(&id).map(|session| session.tree.close()));
        let queue = self.queues.join(&id);
        async move {
            let first = queue.await;
            // It stays listed while it winds up, so that a load of a child finds its root.
            let saved = OptionFuture::from(self.get(&id).map(Session::close)).await;
            self.open.lock().remove(&id);
            (first, saved.unwrap_or(Ok(())))
        }
    }

    pub(super) fn delete(
        self: Arc<Self>,
        id: SessionId,
    ) -> impl Future<Output = Result<Response, Refusal>> {
        let closing = Arc::clone(&self).close_root(id.clone());
        async move {
            // What could not be saved is about to be deleted anyway.
            let (_first, _) = closing.await;
            match self.store.delete(&id).await {
                Err(StoreError::NotFound(_)) if self.root_of(&id).is_some() => {
                    Err(Refusal::ChildSession(id))
                }
                Ok(()) | Err(StoreError::NotFound(_)) => Ok(Response::new(json!({}))),
                Err(error) => Err(error.into()),
            }
        }
    }

    pub(super) async fn close_all(&self) {
        let sessions: Vec<_> = self.open.lock().drain().collect();
        let closed = join_all(sessions.into_iter().map(|(_, session)| session.close())).await;
        for error in closed.into_iter().filter_map(Result::err) {
            tracing::error!("the end of a session is not saved: {error}");
        }
    }

    /// The open session that has this descendant.
    fn root_of(&self, child: &SessionId) -> Option<Arc<Session>> {
        let has_child = |it: &&Arc<Session>| it.presenter.read(|shown| shown.has_child(child));
        self.open.lock().values().find(has_child).cloned()
    }

    /// The stored session, with all that this connection has added to it.
    async fn find(&self, id: &SessionId) -> Result<StoredSession, Refusal> {
        if let Some(session) = self.get(id).or_else(|| self.root_of(id)) {
            session.tree.save().await?;
        }
        Ok(self.store.find(id).await?)
    }

    async fn reopen(&self, stored: StoredSession, place: Place) -> Result<Arc<Session>, Refusal> {
        if stored.parent_id.is_some() {
            return Err(Refusal::ChildSession(stored.id));
        }
        if let Some(session) = self.get(&stored.id) {
            return Ok(session);
        }
        let lead = self.lead_in(&place, Some(&stored.setup)).await;
        // The project may have moved. The lead stays as stored, in case it is missing only for now.
        let mut setup = stored.setup.clone();
        setup.cwd = place.workspace.cwd().to_owned();
        setup.additional_directories = place.workspace.additional().to_vec();
        if setup != stored.setup {
            self.store.set_up(&stored.id, setup).await?;
        }
        let session = self.register(stored.id, lead, place);
        session.presenter.hide_history();
        Ok(session)
    }

    /// If two requests open one session at the same time, both get the first one's.
    fn register(&self, id: SessionId, lead: Lead, mut place: Place) -> Arc<Session> {
        let keys = lead.config().map(Config::key_variables);
        place.workspace = place.workspace.withholding(keys.unwrap_or_default());
        let open = || {
            let session = Session::new(id.clone(), self.store.clone(), lead, place);
            session.lead.take_seat(Seat {
                tree: session.tree.clone(),
                limits: session
                    .lead
                    .config()
                    .map(|it| it.limits)
                    .unwrap_or_default(),
                services: Arc::clone(&session.services),
                editor: Arc::new(session.link.clone()),
                login: Arc::clone(&self.login),
            });
            Arc::new(session)
        };
        Arc::clone(self.open.lock().entry(id.clone()).or_insert_with(open))
    }

    async fn lead_in(&self, place: &Place, stored: Option<&SessionSetup>) -> Lead {
        let (config, cwd) = (self.config.clone(), place.workspace.cwd().to_owned());
        let config = tokio::task::spawn_blocking(move || Ok(config?.in_workspace(&cwd))).await;
        Lead::new(
            config.unwrap_or_else(|error| Err(error.to_string())),
            stored,
        )
    }

    /// Replays a child whose root is not open here, and so will not go on here.
    async fn replay_alone(&self, child: StoredSession, link: Link) -> Result<(), StoreError> {
        let mut history = self.store.history(&child.id);
        let audience = Audience::Only(child.id);
        let replayer = Replayer::new(child.root_id, DisplayMode::Zed, audience, link);
        while let Some(page) = history.next_page().await? {
            OptionFuture::from(replayer.backlog()).await;
            page.into_iter().for_each(|it| replayer.accept(it.event));
        }
        replayer.finish(false);
        Ok(())
    }

    fn mode(&self, link: &Link) -> DisplayMode {
        let mode = self.config.as_ref().map(|config| config.display_mode);
        Converter::new("", mode.unwrap_or_default(), &link.capabilities).mode()
    }
}

fn workspace(cwd: PathBuf, additional: Vec<PathBuf>) -> Result<Workspace, Refusal> {
    let mut folders = std::iter::once(&cwd).chain(&additional);
    folders.try_for_each(|folder| absolute(folder))?;
    if !cwd.is_dir() {
        return Err(Refusal::NoFolder(cwd));
    }
    Ok(Workspace::new(cwd, additional))
}

fn absolute(path: &Path) -> Result<(), Refusal> {
    let relative = || Refusal::RelativePath(path.to_owned());
    path.is_absolute().then_some(()).ok_or_else(relative)
}
