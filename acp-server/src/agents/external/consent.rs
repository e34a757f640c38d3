//! Asks the user before an external subagent starts.

use crate::acp_client::process::LaunchSpec;
use crate::agents::Context;
use crate::agents::asking::ask_to_start;
use crate::os::keyed_locks::KeyedLocks;
use crate::permissions::{Action, Actor, Decision};

/// A lock for each agent, so that parallel starts ask the user once.
pub(super) type Consents = KeyedLocks<String>;

/// Nothing restricts an external agent once it runs, so starting it needs permission.
/// The error is for the parent agent.
pub(super) async fn get_consent(
    consents: &Consents,
    launch: &LaunchSpec,
    cx: &Context,
) -> Result<(), String> {
    let (name, permissions) = (&launch.name, &cx.services.permissions);
    let actor = Actor::ExternalSubagent(name, launch.agent.permission);
    let decide = || permissions.decide(actor, Action::Start(name));

    let _waiting = cx.scope.waiting();
    let _guard = consents.lock(name.clone()).await;
    let is_allowed = match decide() {
        Decision::Ask => {
            let place = launch.where_it_runs();
            let warning = format!(
                "`{}` is another program, and is not sandboxed: it can edit files and run commands{place} without asking.",
                launch.command_line(&[])
            );
            let offer = permissions.offer(actor, Action::Start(name));
            ask_to_start(name, warning, offer, decide, cx).await
        }
        decision => decision == Decision::Allow,
    };
    // The mode may have changed while the user was asked.
    match decide() {
        Decision::Deny => Err(format!(
            "the session is read-only, and `{name}` is another program that could change things, so it was not started."
        )),
        _ if !is_allowed => Err(format!(
            "the user did not let `{name}` start. Do not try to get the same effect another way."
        )),
        _ => Ok(()),
    }
}
