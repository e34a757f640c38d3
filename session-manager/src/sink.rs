//! Where a session's events go.

use event_converter::AgentEvent;
use futures::future::BoxFuture;

/// Takes the events of one session tree. A closure is a sink that is never behind.
pub trait Sink: Send + Sync + 'static {
    /// While the sink is behind, a future that ends when it has room again.
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }

    /// Takes an event, without blocking and without calling back into the tree.
    ///
    /// This may be called while the sink is behind, but only for starts and
    /// ends of work, whose number the [`Limits`](crate::Limits) bound, and for
    /// the last events of an agent that is being stopped.
    fn accept(&self, event: AgentEvent);

    /// Takes a stored event that this sink has not had, such as one that
    /// another process added. They all come before a turn's first event.
    fn accept_missed(&self, _event: AgentEvent) {}
}

impl<F: Fn(AgentEvent) + Send + Sync + 'static> Sink for F {
    fn accept(&self, event: AgentEvent) {
        self(event);
    }
}
