//! Sends requests, notifications and updates to the editor, in order.

use std::sync::Arc;

use acp_schema::{ClientCapabilities, Error, SessionNotification};
use agent_client_protocol::{Client, ConnectionTo, UntypedMessage};
use futures::TryFutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

use super::transport::Outbox;
use crate::editor::RawEditorRpc;

pub(super) struct EditorLink {
    pub(super) client: ConnectionTo<Client>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) capabilities: Arc<ClientCapabilities>,
}

impl EditorLink {
    /// Gives the SDK a message, and keeps later updates behind it.
    fn send<T>(&self, send: impl FnOnce(&ConnectionTo<Client>) -> T) -> T {
        let sent = send(&self.client);
        self.outbox.fence(&self.client);
        sent
    }
}

impl RawEditorRpc for EditorLink {
    fn capabilities(&self) -> &ClientCapabilities {
        &self.capabilities
    }

    fn request(&self, method: &str, params: Value) -> BoxFuture<'static, Result<Value, Error>> {
        let request = self.send(|it| it.send_request(untyped(method, params)));
        let convert = |error: agent_client_protocol::Error| {
            Error::new(error.code.value(), error.message).data(error.data)
        };
        Box::pin(request.block_task().map_err(convert))
    }

    fn request_detached(&self, method: &str, params: Value) {
        self.send(|it| it.send_request(untyped(method, params)).detach());
    }

    fn notify(&self, method: &str, params: Value) {
        // This fails only when the editor is gone, and then the connection closes anyway.
        let _ = self.send(|it| it.send_notification(untyped(method, params)));
    }

    fn send_update(&self, update: &SessionNotification) -> usize {
        self.outbox.notify(update)
    }

    fn count_unsent(&self, bytes: usize) {
        self.outbox.count_unsent(bytes);
    }

    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.outbox.backlog()
    }
}

fn untyped(method: &str, params: Value) -> UntypedMessage {
    UntypedMessage {
        method: method.to_owned(),
        params,
    }
}
