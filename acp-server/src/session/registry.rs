//! The sessions of one connection: opening, closing, listing and deleting them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::{Converter, DisplayMode};
use futures::future::{OptionFuture, join_all};
use parking_lot::Mutex;
use session_manager::{Page, SessionSetup, Sink, Store, StoreError, StoredSession};
use tokio_util::sync::DropGuard;

use super::lead::Lead;
use super::lead_choice::{SessionConfig, stored_setup};
use super::replayer::{Audience, Replayer};
use super::request_order::RequestOrder;
use super::{ConfigSource, OpenParams, RequestError, Session, kept_permissions};
use crate::acp_client::AgentError;
use crate::agents::external::lead::Login;
use crate::agents::{factory, labels};
use crate::editor::RawEditorRpc;
use crate::permissions::StoredPermissions;

/// Zed 0.226 sometimes skips the children's loads if the parent's reply comes at once.
const ZED_LOAD_PAUSE: Duration = Duration::from_millis(100);

pub(crate) struct Sessions {
    config: ConfigSource,
    store: Store,
    /// `None` unless the configured lead has logins.
    pub(crate) login: Option<Arc<Login>>,
    open: Mutex<HashMap<SessionId, Arc<Session>>>,
    order: RequestOrder,
}

/// A root session that a request has opened.
pub(crate) struct Opened {
    pub(crate) session: Arc<Session>,
    finish_load: Option<Box<dyn FnOnce() + Send>>,
}

impl Opened {
    /// Sends the updates that must follow the response.
    pub(crate) fn after_response(self) {
        if let Some(finish_load) = self.finish_load {
            finish_load();
        }
        self.session.send_commands_soon();
        self.session.watch_lead();
    }
}

impl From<Arc<Session>> for Opened {
    fn from(session: Arc<Session>) -> Self {
        Self {
            session,
            finish_load: None,
        }
    }
}

impl Sessions {
    pub(crate) fn new(config: ConfigSource, store: Store) -> Self {
        let login = config
            .initial
            .as_ref()
            .ok()
            .and_then(|config| factory::login(config, store.path()));
        Self {
            login: login.map(Arc::new),
            config,
            store,
            open: Mutex::default(),
            order: RequestOrder::default(),
        }
    }

    /// Whether the lead had no key when the server started.
    pub(crate) fn lacked_key(&self) -> bool {
        self.config.initial.as_ref().is_ok_and(|it| it.lacks_key())
    }

    /// Fails unless the lead has a key by now.
    pub(crate) async fn check_key(&self) -> Result<(), RequestError> {
        match self.config.read(|config| config.lacks_key()).await {
            Ok(false) => Ok(()),
            Ok(true) => Err(RequestError::LoginNeeded(
                "no key is saved yet; run `acp-server --login` in a terminal".to_owned(),
            )),
            Err(error) => Err(RequestError::Failed(error)),
        }
    }

    pub(crate) fn get(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.open.lock().get(id).cloned()
    }

    pub(crate) async fn why_not_open(&self, id: SessionId) -> RequestError {
        let is_child = |session: StoredSession| session.parent_id.is_some();
        if self.root_of(&id).is_some() || self.store.find(&id).await.is_ok_and(is_child) {
            return RequestError::ChildSession(id);
        }
        RequestError::UnknownSession(id)
    }

    pub(crate) fn cancel(&self, id: &SessionId) {
        if self.open.lock().values().any(|it| it.tree.cancel(id)) {
            return;
        }
        match self.with_label(id) {
            Some(root) => drop(root.live_child(&id.0).map(|child| root.tree.cancel(&child))),
            None => tracing::debug!(session = %id, "a cancel names nothing that is running"),
        }
    }

    /// The open root that is this session, or has a child with this id or label.
    pub(crate) fn containing(&self, id: &SessionId) -> Option<Arc<Session>> {
        (self.get(id).or_else(|| self.root_of(id))).or_else(|| self.with_label(id))
    }

    /// The one open root that a label can be meant for.
    fn with_label(&self, label: &SessionId) -> Option<Arc<Session>> {
        labels::split(&label.0)?;
        let mut roots: Vec<_> = self.open.lock().values().cloned().collect();
        if roots.len() > 1 {
            roots.retain(|root| root.live_child(&label.0).is_some());
        }
        roots.pop().filter(|_| roots.is_empty())
    }

    pub(crate) async fn create(
        self: Arc<Self>,
        params: OpenParams,
    ) -> Result<Opened, RequestError> {
        let (config, setup) = self.configure(&params, None).await;
        let id = self.store.create(setup).await?;
        let session = self.register(id.clone(), config, params, None);
        // Any other failure waits for the first prompt, so that the user can pick another lead.
        if let Some(error) = open_lead(&session).await
            && error.needs_login
            && self.login.as_ref().is_some_and(|login| login.is_offered())
        {
            self.delete(id).await?;
            return Err(error.into());
        }
        Ok(session.into())
    }

    /// Replays a session. The result is `None` for a child, which only `zed` mode loads.
    pub(crate) fn load(
        self: Arc<Self>,
        id: SessionId,
        params: OpenParams,
    ) -> impl Future<Output = Result<Option<Opened>, RequestError>> {
        let earlier_requests = self.order.join(&id);
        async move {
            let _first = earlier_requests.await;
            let is_zed = self.mode(&id, &*params.editor).await == DisplayMode::Zed;
            if let Some(root) = self.root_of(&id).filter(|_| is_zed) {
                root.presenter.load_child(&root.tree, &id).await?;
                return Ok(None);
            }
            let stored = self.find(&id).await?;
            if stored.parent_id.is_some() && is_zed {
                self.replay_alone(stored, params.editor).await?;
                return Ok(None);
            }
            let session = self.reopen(stored, params).await?;
            // The replay does not wait for the lead to start.
            drop(open_lead(&session));
            let finish_load = session.presenter.load_root(&session.tree).await?;
            if is_zed {
                tokio::time::sleep(ZED_LOAD_PAUSE).await;
            }
            session.command_list.lock().needs_repeat = true;
            Ok(Some(Opened {
                session,
                finish_load: Some(Box::new(finish_load)),
            }))
        }
    }

    pub(crate) fn resume(
        self: Arc<Self>,
        id: SessionId,
        params: OpenParams,
    ) -> impl Future<Output = Result<Opened, RequestError>> {
        let earlier_requests = self.order.join(&id);
        async move {
            let first = earlier_requests.await;
            let session = self.reopen(self.find(&id).await?, params).await?;
            // A close does not wait for the lead to start.
            drop(first);
            open_lead(&session).await;
            Ok(session.into())
        }
    }

    pub(crate) async fn fork(
        self: Arc<Self>,
        source: SessionId,
        params: OpenParams,
    ) -> Result<Opened, RequestError> {
        let source = self.find(&source).await?;
        let (config, setup) = self.configure(&params, Some(&source.setup)).await;
        let id = self.store.fork(&source.id, setup).await?;
        kept_permissions::forget(&self.store, &id).await?;
        let session = self.register(id, config, params, None);
        session.presenter.hide_history();
        open_lead(&session).await;
        Ok(session.into())
    }

    pub(crate) async fn list(
        &self,
        cwd: Option<&Path>,
        cursor: Option<&str>,
    ) -> Result<Page, RequestError> {
        // Zed lists the sessions once it has built a loaded thread's view.
        self.open
            .lock()
            .values()
            .for_each(|session| session.repeat_commands());
        Ok(self.store.list(cwd, cursor).await?)
    }

    /// Stops a root's work at once. For a child, this only stops showing it.
    pub(crate) fn close(
        self: Arc<Self>,
        id: SessionId,
    ) -> impl Future<Output = Result<(), RequestError>> {
        let closing = Arc::clone(&self).close_root(id.clone());
        async move {
            let (_first, saved) = closing.await;
            saved?;
            match self.root_of(&id) {
                Some(root) if !root.presenter.close_child(&id) => {
                    Err(RequestError::ChildSession(id))
                }
                _ => Ok(()),
            }
        }
    }

    /// Stops the work at once, and closes the session after the requests ahead of this one.
    fn close_root(
        self: Arc<Self>,
        id: SessionId,
    ) -> impl Future<Output = (DropGuard, Result<(), StoreError>)> {
        drop(self.get(&id).map(|session| session.tree.close()));
        let queue = self.order.join(&id);
        async move {
            let first = queue.await;
            // It stays listed while it closes, so that a load of a child finds its root.
            let saved = OptionFuture::from(self.get(&id).map(Session::close)).await;
            self.open.lock().remove(&id);
            (first, saved.unwrap_or(Ok(())))
        }
    }

    pub(crate) fn delete(
        self: Arc<Self>,
        id: SessionId,
    ) -> impl Future<Output = Result<(), RequestError>> {
        let closing = Arc::clone(&self).close_root(id.clone());
        async move {
            // What could not be saved is about to be deleted anyway.
            let (_first, _) = closing.await;
            match crate::changes::delete_session(&self.store, &id).await {
                Err(StoreError::NotFound(_)) if self.root_of(&id).is_some() => {
                    Err(RequestError::ChildSession(id))
                }
                Ok(_) | Err(StoreError::NotFound(_)) => Ok(()),
                Err(error) => Err(error.into()),
            }
        }
    }

    pub(crate) async fn close_all(&self) {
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
    async fn find(&self, id: &SessionId) -> Result<StoredSession, RequestError> {
        if let Some(session) = self.get(id).or_else(|| self.root_of(id)) {
            session.tree.save().await?;
        }
        Ok(self.store.find(id).await?)
    }

    async fn reopen(
        &self,
        stored: StoredSession,
        params: OpenParams,
    ) -> Result<Arc<Session>, RequestError> {
        if stored.parent_id.is_some() {
            return Err(RequestError::ChildSession(stored.id));
        }
        if let Some(session) = self.get(&stored.id) {
            return Ok(session);
        }
        let (config, _) = self.configure(&params, Some(&stored.setup)).await;
        // The project may have moved. The stored lead is kept, since it may be missing only temporarily.
        let mut setup = stored.setup.clone();
        setup.cwd = params.workspace.cwd().to_owned();
        setup.additional_directories = params.workspace.additional().to_vec();
        if setup != stored.setup {
            self.store.set_up(&stored.id, setup).await?;
        }
        let kept = kept_permissions::load(&self.store, &stored.id).await;
        let session = self.register(stored.id, config, params, Some(kept));
        session.presenter.hide_history();
        Ok(session)
    }

    /// If two requests open one session at the same time, both get the same `Session`.
    fn register(
        &self,
        id: SessionId,
        config: Result<SessionConfig, String>,
        params: OpenParams,
        kept: Option<StoredPermissions>,
    ) -> Arc<Session> {
        let open = || {
            let session = Arc::new(Session::new(
                id.clone(),
                self.store.clone(),
                config,
                params,
                self.login.clone(),
            ));
            kept.into_iter()
                .for_each(|it| session.services.permissions.restore(it));
            session
        };
        Arc::clone(self.open.lock().entry(id.clone()).or_insert_with(open))
    }

    /// The configuration with the workspace's agents added, and the setup to store for it.
    async fn configure(
        &self,
        params: &OpenParams,
        stored: Option<&SessionSetup>,
    ) -> (Result<SessionConfig, String>, SessionSetup) {
        let cwd = params.workspace.cwd().to_owned();
        let folders = [params.workspace.additional(), std::slice::from_ref(&cwd)].concat();
        let config = self.config.read(move |it| {
            crate::os::process::distrust(
                [folders, it.permissions.sandbox.writable.clone()].concat(),
            );
            it.in_workspace(&cwd)
        });
        let config = config.await;
        let config = config.map(|config| SessionConfig::new(config, stored));
        let setup = stored_setup(
            config.as_ref().ok().map(|config| &config.lead),
            &params.workspace,
        );
        (config, setup)
    }

    /// Replays a child whose root is not open here, and so will not go on here.
    async fn replay_alone(
        &self,
        child: StoredSession,
        editor: Arc<dyn RawEditorRpc>,
    ) -> Result<(), StoreError> {
        let mut history = self.store.history(&child.id);
        let audience = Audience::Only(child.id);
        let replayer = Replayer::new(child.root_id, DisplayMode::Zed, audience, editor);
        while let Some(page) = history.next_page().await? {
            OptionFuture::from(replayer.backlog()).await;
            page.into_iter().for_each(|it| replayer.accept(it.event));
        }
        replayer.finish(false);
        Ok(())
    }

    /// The mode in which the session `id` is shown, or would be.
    async fn mode(&self, id: &SessionId, editor: &dyn RawEditorRpc) -> DisplayMode {
        if let Some(open) = self.get(id).or_else(|| self.root_of(id)) {
            return open.presenter.read(Converter::mode);
        }
        let mode = self.config.read(|config| config.display_mode).await;
        Converter::new("", mode.unwrap_or_default(), editor.capabilities()).mode()
    }
}

/// Starts to open the lead at once, whether or not the future is awaited.
fn open_lead(session: &Session) -> impl Future<Output = Option<AgentError>> + use<> {
    let opening = OptionFuture::from(session.lead.as_ref().ok().map(Lead::open));
    async { opening.await.flatten() }
}
