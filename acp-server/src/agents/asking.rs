//! Asks the user about another program, for as long as the policy leaves the request open.

use acp_schema::PermissionOptionKind::{self, AllowAlways, AllowOnce, RejectAlways, RejectOnce};
use acp_schema::{
    PermissionOption, PermissionOptionId, ToolCall, ToolCallId, ToolCallUpdateFields, ToolKind,
};

use super::Context;
use super::row::row_end;
use crate::permissions::{Decision, Grant};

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

/// Asks in a row of its own whether the program `name` may start.
pub(super) async fn ask_to_start(
    name: &str,
    warning: String,
    decide: impl Fn() -> Decision,
    cx: &Context,
) -> bool {
    let id = ToolCallId::new("start");
    let row = ToolCall::new(id.clone(), format!("Start {name}"));
    let row = row.kind(ToolKind::Other).content(vec![warning.into()]);
    cx.scope.emit(row.into()).await;
    ask_for_session(id, &Grant::Start(name.to_owned()), decide, cx).await
}

/// Asks whether what the open row `id` shows may be done throughout the session, and ends that row.
pub(super) async fn ask_for_session(
    id: ToolCallId,
    grant: &Grant,
    decide: impl Fn() -> Decision,
    cx: &Context,
) -> bool {
    let options = [
        PermissionOption::new("allow", grant.label(), AllowOnce),
        PermissionOption::new("reject", "Reject", RejectOnce),
    ];
    let choice = ask_until_decided(cx, &id, &options, || std::future::ready(decide())).await;
    let is_allowed = choice == Some("allow".into());
    cx.scope
        .emit(row_end(id, ToolCallUpdateFields::new(), !is_allowed))
        .await;
    is_allowed
}
