//! A transport that reports when its peer disconnects.

use rmcp::service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage};
use rmcp::transport::Transport;
use tokio_util::sync::CancellationToken;

/// Fires `closed` as soon as the input ends. rmcp alone would let calls run on for seconds.
pub(super) struct CloseWatcher<T> {
    pub(super) transport: T,
    pub(super) closed: CancellationToken,
}

impl<R: ServiceRole, T: Transport<R>> Transport<R> for CloseWatcher<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<R>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<R>> {
        let message = self.transport.receive().await;
        if message.is_none() {
            self.closed.cancel();
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
