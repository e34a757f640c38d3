//! Spaces out the updates of a tool call that keeps changing.
//!
//! ACP replaces content whole, so an output that grows line by line would cost the square of its
//! size to send and to store. The more a call has cost, the longer its next update is held.

use std::time::Duration;

use acp_schema::ToolCallUpdateFields;
use tokio::time::Instant;

/// Until a call has cost this much, nothing is held. After that, each such amount adds a second.
const BYTES_PER_SECOND_OF_DELAY: usize = 32 * 1024;

#[derive(Default)]
pub(super) struct HeldUpdates {
    fields: ToolCallUpdateFields,
    sent_bytes: usize,
    not_before: Option<Instant>,
}

impl HeldUpdates {
    /// When the held changes are due, if there are any.
    pub(super) fn due(&self) -> Option<Instant> {
        (self.not_before).filter(|_| self.fields != ToolCallUpdateFields::new())
    }

    /// Adds a change, and gives all changes so far if they are due or `is_urgent`.
    pub(super) fn pass(
        &mut self,
        mut new: ToolCallUpdateFields,
        is_urgent: bool,
    ) -> Option<ToolCallUpdateFields> {
        let old = std::mem::take(&mut self.fields);
        macro_rules! keep_older {
            ($($field:ident)*) => { $(new.$field = new.$field.or(old.$field);)* };
        }
        keep_older!(content kind locations name raw_input raw_output status title);
        if !is_urgent && self.not_before.is_some_and(|at| Instant::now() < at) {
            self.fields = new;
            return None;
        }
        self.sent_bytes += serde_json::to_vec(&new).map_or(0, |json| json.len());
        let seconds = (self.sent_bytes / BYTES_PER_SECOND_OF_DELAY) as u64;
        self.not_before = Some(Instant::now() + Duration::from_secs(seconds));
        Some(new)
    }
}
