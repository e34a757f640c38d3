//! The messages that an agent sends between a prompt and its response.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::{Connection, RpcCall};
use crate::acp_client::error::RequestFailure;
use crate::acp_client::wire;

/// Each item holds its share of the read-ahead limit until it is received.
pub(crate) type Sender = mpsc::UnboundedSender<(PromptMessage, OwnedSemaphorePermit)>;

pub(crate) struct PromptListener {
    message: mpsc::UnboundedReceiver<(PromptMessage, OwnedSemaphorePermit)>,
    /// The message that was received while joining chunks, and was not one of them.
    ahead: Option<PromptMessage>,
    connection: Arc<Connection>,
}

pub(crate) enum PromptMessage {
    Call(RpcCall),
    End(Result<Value, RequestFailure>),
}

impl PromptMessage {
    fn as_update(&mut self) -> Option<&mut Value> {
        match self {
            Self::Call(call) if call.method == "session/update" => Some(&mut call.params),
            _ => None,
        }
    }
}

impl PromptListener {
    pub(super) fn new(connection: Arc<Connection>) -> (Sender, Self) {
        let (sender, message) = mpsc::unbounded_channel();
        (
            sender,
            Self {
                message,
                ahead: None,
                connection,
            },
        )
    }

    /// Chunks of text that have already arrived come as one. Safe to drop and call again.
    pub(crate) async fn next(&mut self) -> PromptMessage {
        let mut first = match self.ahead.take() {
            Some(message) => message,
            None => self.receive().await,
        };
        while let Some(run) = first.as_update()
            && let Ok((mut next, _room)) = self.message.try_recv()
        {
            if !next
                .as_update()
                .is_some_and(|it| wire::join_chunks(run, it))
            {
                self.ahead = Some(next);
                break;
            }
        }
        first
    }

    async fn receive(&mut self) -> PromptMessage {
        tokio::select! {
            biased;
            Some((message, _room)) = self.message.recv() => message,
            cause = self.connection.broken.wait() => match self.message.try_recv() {
                Ok((message, _room)) => message,
                Err(_) => PromptMessage::End(Err(cause.clone())),
            },
        }
    }
}
