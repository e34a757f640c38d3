//! Asks the user, for as long as the policy leaves the request open.

use acp_schema::PermissionOptionKind::{self, AllowAlways, AllowOnce, RejectAlways, RejectOnce};
use acp_schema::{
    PermissionOption, PermissionOptionId, ToolCall, ToolCallId, ToolCallUpdateFields, ToolKind,
};

use super::Context;
use super::row::row_end;
use crate::permissions::{Decision, Grant, Offer};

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

/// The id of the option that saves a rule.
pub(super) const PROJECT: &str = "project";
/// The start of its label.
pub(crate) const IN_PROJECT: &str = "Always in this project: ";

/// The options of a question of our own: `allow`, `always`, [`PROJECT`] and `reject`.
pub(super) fn options_for(
    allow: &str,
    always: Option<String>,
    rule: Option<&str>,
) -> Vec<PermissionOption> {
    let project = rule.map(|rule| format!("{IN_PROJECT}{rule}"));
    let options = [
        Some(PermissionOption::new("allow", allow, AllowOnce)),
        always.map(|label| PermissionOption::new("always", label, AllowAlways)),
        project.map(|label| PermissionOption::new(PROJECT, label, AllowAlways)),
        Some(PermissionOption::new("reject", "Reject", RejectOnce)),
    ];
    options.into_iter().flatten().collect()
}

/// Asks in a row of its own whether `name` may start.
pub(super) async fn ask_to_start(
    name: &str,
    warning: String,
    offer: Offer,
    decide: impl Fn() -> Decision,
    cx: &Context,
) -> bool {
    let id = ToolCallId::new("start");
    let row = ToolCall::new(id.clone(), format!("Start {name}"));
    let row = row.kind(ToolKind::Other).content(vec![warning.into()]);
    cx.scope.emit(row.into()).await;
    ask_for_session(id, offer, decide, cx).await
}

/// Asks whether what the open row `id` shows may be done, and ends that row.
/// A yes gives the offer's grant.
pub(super) async fn ask_for_session(
    id: ToolCallId,
    Offer { grant, rule }: Offer,
    decide: impl Fn() -> Decision,
    cx: &Context,
) -> bool {
    let label = grant.as_ref().map_or("Allow".to_owned(), Grant::label);
    let options = options_for(&label, None, rule.as_deref());
    let choice = ask_until_decided(cx, &id, &options, || std::future::ready(decide())).await;
    let (permissions, choice) = (&cx.services.permissions, choice.as_ref().map(|it| &*it.0));
    if let Some(rule) = rule.filter(|_| choice == Some(PROJECT)) {
        permissions.save_rule(rule).await;
    }
    let is_allowed = matches!(choice, Some("allow" | PROJECT));
    // What `allow-all` allows holds only as long as that mode.
    if let Some(grant) = grant.filter(|_| is_allowed && decide() == Decision::Ask) {
        permissions.grant(grant);
    }
    (cx.scope
        .emit(row_end(id, ToolCallUpdateFields::new(), !is_allowed)))
    .await;
    cx.show_warnings().await;
    is_allowed
}
