//! Asks the user about an external agent, for as long as the policy leaves the request open.

use acp_schema::PermissionOptionKind::{self, AllowAlways, AllowOnce, RejectAlways, RejectOnce};
use acp_schema::{PermissionOption, PermissionOptionId, ToolCallId};

use crate::agents::Context;
use crate::permissions::Decision;

/// The user's choice, unless `decide` allows or denies the call first.
pub(super) async fn ask_until_decided<F: Future<Output = Decision>>(
    cx: &Context,
    call: &ToolCallId,
    options: &[PermissionOption],
    decide: impl Fn() -> F,
) -> Option<PermissionOptionId> {
    let settled = cx.services.permissions.settled(decide);
    let choice = cx.ask(call, options.to_vec(), settled).await;
    choice.unwrap_or_else(|decision| option_for(options, decision == Decision::Allow))
}

/// The option that allows or rejects, preferring "once" to "always".
pub(super) fn option_for(
    options: &[PermissionOption],
    is_allowed: bool,
) -> Option<PermissionOptionId> {
    let kinds = match is_allowed {
        true => [AllowOnce, AllowAlways],
        false => [RejectOnce, RejectAlways],
    };
    let of_kind = |kind: &PermissionOptionKind| options.iter().find(|option| option.kind == *kind);
    Some(kinds.iter().find_map(of_kind)?.option_id.clone())
}
