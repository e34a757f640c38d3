//! What each agent of a session has used, from its stored events.

use std::collections::HashMap;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Usage};
use session_manager::{Store, StoreError, StoredSession};

/// For `session` and each descendant, what it has used itself in all its turns or tasks.
pub(crate) async fn of_each_agent(
    store: &Store,
    session: &StoredSession,
) -> Result<HashMap<SessionId, Usage>, StoreError> {
    let mut own_usage = HashMap::<_, Usage>::new();
    let mut history = store.history(&session.id);
    while let Some(page) = history.next_page().await? {
        for stored in page {
            if let (child, AgentEvent::Usage(usage)) = stored.event.into_parts() {
                let sender = child.unwrap_or_else(|| session.root_id.clone());
                own_usage.entry(sender).or_default().add(&usage);
            }
        }
    }
    Ok(own_usage)
}
