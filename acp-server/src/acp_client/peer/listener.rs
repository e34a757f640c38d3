//! What a program says from a prompt up to its answer.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use super::{Call, Connection};
use crate::acp_client::error::Cause;
use crate::acp_client::wire;

/// Each item holds its share of the reader's room until it is taken.
pub(crate) type Sender = mpsc::UnboundedSender<(Heard, OwnedSemaphorePermit)>;

pub(crate) struct Listener {
    heard: mpsc::UnboundedReceiver<(Heard, OwnedSemaphorePermit)>,
    /// What ended the last run of chunks.
    ahead: Option<Heard>,
    line: Arc<Connection>,
}

pub(crate) enum Heard {
    Call(Call),
    End(Result<Value, Cause>),
}

impl Heard {
    fn as_update(&mut self) -> Option<&mut Value> {
        match self {
            Self::Call(call) if call.method == "session/update" => Some(&mut call.params),
            _ => None,
        }
    }
}

impl Listener {
    pub(crate) fn new(line: Arc<Connection>) -> (Sender, Self) {
        let (sender, heard) = mpsc::unbounded_channel();
        (
            sender,
            Self {
                heard,
                ahead: None,
                line,
            },
        )
    }

    /// Chunks of text that have already arrived come as one. Safe to drop and call again.
    pub(crate) async fn next(&mut self) -> Heard {
        let mut first = match self.ahead.take() {
            Some(heard) => heard,
            None => self.receive().await,
        };
        while let Some(run) = first.as_update()
            && let Ok((mut next, _room)) = self.heard.try_recv()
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

    async fn receive(&mut self) -> Heard {
        tokio::select! {
            biased;
            Some((heard, _room)) = self.heard.recv() => heard,
            cause = self.line.broken.wait() => match self.heard.try_recv() {
                Ok((heard, _room)) => heard,
                Err(_) => Heard::End(Err(cause.clone())),
            },
        }
    }
}
