//! What the converter hands back.

use acp_schema::{SessionId, SessionNotification, ToolCallId};

/// One result of a conversion.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Output {
    /// A `session/update` to send, in this order.
    Notify(Box<SessionNotification>),
    /// An event that was ignored; worth a line in the log.
    Anomaly(Anomaly),
}

/// Why an event was ignored.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Anomaly {
    /// No spawn has named this child.
    #[error("an event names the unknown child `{0}`")]
    UnknownChild(SessionId),
    /// The child's task had ended.
    #[error("an event of `{0}` came after its task had ended")]
    LateEvent(SessionId),
    /// The delegation has its card already.
    #[error("the task of `{0}` was announced again")]
    RepeatedSpawn(SessionId),
    /// The id is empty, is the root's, or belongs to another parent's child.
    #[error("`{0}` cannot be the id of a child of this session")]
    InvalidChildId(SessionId),
    /// The call was never started, or has ended.
    #[error("an event of `{session}` names the tool call `{call}`, which is not open")]
    UnknownToolCall {
        /// The agent that sent the event.
        session: SessionId,
        /// The id as that agent gave it.
        call: ToolCallId,
    },
}
