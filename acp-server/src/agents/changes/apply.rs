//! `task_apply`: lands a kept change by the same steps as a task's own.

use session_manager::PastChild;

use super::land::{Landing, land};
use super::project::Settings;
use super::{check, copy};
use crate::agents::Context;
use crate::changes::{Result, State, Verdict, blocking};
use crate::text::display::{code_block, name_list};
use crate::tools::task::TaskResult;

pub(in crate::agents) async fn apply(child: &PastChild, cx: &Context) -> TaskResult {
    let _waiting = cx.scope.waiting();
    let label = &child.label;
    match try_apply(child, cx).await {
        Ok(change) => TaskResult::applied(format!("`{label}`: {change}"), true),
        Err(error) => {
            let text = format!("Nothing of `{label}` was applied, because {error}");
            TaskResult::applied(text, false)
        }
    }
}

async fn try_apply(child: &PastChild, cx: &Context) -> Result<String> {
    let changes = super::of_session(cx).await?.of_agent(&child.id).all;
    let mut record = match changes.into_iter().next_back().map(|it| it.record) {
        Some(record) if record.is_pending() && !record.is_empty() => record,
        // What the user has undone comes back only by their own command.
        Some(record) => {
            return Err(
                format!("it has no kept change. Its last one: {}", record.describe()).into(),
            );
        }
        None => return Err("it has changed no file.".to_owned().into()),
    };
    let Some(isolated) = record.isolated.clone() else {
        return Err("it has no kept change.".to_owned().into());
    };
    if !isolated.unresolved.is_empty() {
        let names = name_list(&isolated.unresolved);
        return Err(format!("it has conflict markers in {names}. Give it a follow-up.").into());
    }
    // Only a check needs the agent's host, and the project's setup.
    let host =
        (cx.services.pool.host_of(&child.agent, cx.host())).filter(|_| record.check.is_some());
    if let Some(check) = &record.check {
        check::ask_early(check, host.as_deref(), cx).await?;
    }
    cx.release_host();
    let (mut inside, mut settings) = (cx.clone(), Settings::find(cx).await?);
    settings.project.setup.take_if(|_| record.check.is_none());
    let place = check::unless_stopped(copy::enter(None, host.as_ref(), &settings, &mut inside), cx)
        .await??;
    record.check_project(&place.source.project)?;
    let passed = record
        .check
        .as_ref()
        .filter(|it| it.verdict == Verdict::Passed);
    let (checked, state) = (passed.map(|_| isolated.step.after), record.state);
    record.reason.clear();
    let why = match land(&place, &mut record, checked, &inside).await? {
        Landing::Landed => return Ok(record.describe()),
        Landing::Rejected => return Err("the user rejected it.".to_owned().into()),
        Landing::Refused(refusal) if refusal.is_conflict() => {
            (record.state, record.reason) = (
                State::Conflict,
                format!("It did not land, because {refusal}."),
            );
            format!("{refusal}. A follow-up gets the merged files, to resolve.")
        }
        Landing::Refused(refusal) => return Err(format!("{refusal}.").into()),
        Landing::CheckFailed(output) => format!("its check fails:\n\n{}", code_block("", &output)),
    };
    let data = cx.services.changes.data.clone();
    blocking(move || record.update(&data, state)).await?;
    Err(why.into())
}
