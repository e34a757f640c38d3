//! Carries out a `task` call, for any kind of caller.

use std::sync::Arc;

use event_converter::Outcome;
use session_manager::{Child, Task};

use super::{Context, Pool};
use crate::tools::task::TaskArguments;

/// Starts the child. The error tells the calling model what to do instead.
pub(super) fn start(caller: &str, arguments: TaskArguments, cx: &Context) -> Result<Child, String> {
    let delegates = cx.setting.pool.delegates_of(caller);
    let wanted = arguments.agent.trim();
    let exact = delegates.iter().find(|agent| agent.name == wanted);
    let Some(agent) = exact.or_else(|| {
        delegates
            .iter()
            .find(|a| a.name.eq_ignore_ascii_case(wanted))
    }) else {
        let names: Vec<_> = delegates.iter().map(|agent| agent.name.as_str()).collect();
        let names = names.join(", ");
        return Err(format!(
            "There is no agent `{wanted}` to delegate to. Choose one of: {names}."
        ));
    };

    let task = Task::new(&agent.name, arguments.description(), &arguments.prompt);
    let (agent, setting) = (Arc::clone(agent), Arc::clone(&cx.setting));
    let child = cx
        .scope
        .spawn(task, async move |scope| match Pool::start(&agent) {
            Ok(mut agent) => {
                let cx = Context { scope, setting };
                agent.prompt(vec![arguments.prompt.into()], &cx).await
            }
            Err(reason) => Outcome::Failed(reason),
        });
    child.map_err(|error| format!("The task was not started: {error}."))
}
