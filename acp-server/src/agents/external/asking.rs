//! Asks the user, for as long as the permission mode leaves the question open.

use acp_schema::PermissionOptionKind::{self, AllowAlways, AllowOnce, RejectAlways, RejectOnce};
use acp_schema::{PermissionOption, PermissionOptionId, ToolCallId};

use crate::agents::Context;

/// Withdraws the prompt once `verdict` says whether the call is allowed.
pub(super) async fn ask_until_decided<F: Future<Output = Option<bool>>>(
    cx: &Context,
    call: &ToolCallId,
    options: &[PermissionOption],
    verdict: impl Fn() -> F,
) -> Option<PermissionOptionId> {
    let decided = cx.services.permissions.decided(verdict);
    let choice = cx.ask(call, options.to_vec(), decided).await;
    choice.unwrap_or_else(|is_allowed| option_for(options, is_allowed))
}

/// The option that allows or rejects, only once if that is on offer.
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
