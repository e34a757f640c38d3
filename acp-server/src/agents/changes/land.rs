//! Merges a saved change, checks the result, asks the user, and writes the files.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use acp_schema::{
    Diff, ToolCallContent, ToolCallId, ToolCallLocation, ToolCallStatus, ToolCallUpdateFields,
    ToolKind,
};

use super::check::{self, stopped, unless_stopped};
use super::copy::{self, Prepared};
use super::rows::{self, MAX_SHOWN_BYTES, shown_patch};
use crate::agents::Context;
use crate::agents::asking::{ask_until_decided, options_for};
use crate::changes::{Merge, Record, Refusal, Result, State, Tree, Verdict, blocking};
use crate::editor::files::is_unsaved;
use crate::permissions::{Action, Actor, Decision, Grant, PermissionMode, Permissions};
use crate::text::display::{code_span, counted, literal, name_list};
use crate::tools::path_warning;
use crate::workspace::Target;

/// How often a change is merged while the user keeps editing its files.
pub(super) const MAX_MERGES: u32 = 3;
/// Each file that the editor is asked about opens a buffer there.
const MAX_BUFFERS: usize = 500;
const MAX_LOCATIONS: usize = 20;

/// How a landing has ended. After an error, too, nothing has landed.
pub(super) enum Landing {
    Landed,
    Rejected,
    Refused(Refusal),
    /// The check fails on the merged files, which the copy now has. This is its output.
    CheckFailed(String),
}

/// `checked` are the files on which the check has passed. `cx` works in the copy.
pub(super) async fn land(
    place: &Prepared,
    record: &mut Record,
    mut checked: Option<Tree>,
    cx: &Context,
) -> Result<Landing> {
    let (mut approved, mut edited, mut row) = (HashSet::new(), 0, None);
    let ending = async {
        let (questions, mut turn_to_ask) = (&cx.services.changes.landing_questions, None);
        loop {
            let queue = unless_stopped(cx.services.changes.landing_queue.lock(), cx).await?;
            copy::withhold(&place.source.project, cx).await?;
            let merge = match merge(place, record).await? {
                Ok(merge) => merge,
                Err(refusal) => return Ok(Landing::Refused(refusal)),
            };
            if let Some(output) = check_merged(place, record, &merge, &mut checked, cx).await? {
                return Ok(Landing::CheckFailed(output));
            }
            let targets = targets(&merge, &place.outside).await?;
            match decide(&targets, &approved, cx) {
                Decision::Deny => {
                    check_rules(&targets, &cx.services.permissions)?;
                    return Err("the session is read-only".to_owned().into());
                }
                Decision::Ask => {
                    drop(queue);
                    turn_to_ask = turn_to_ask.or_else(|| questions.try_lock().ok());
                    if turn_to_ask.is_none() {
                        turn_to_ask = Some(unless_stopped(questions.lock(), cx).await?);
                        continue;
                    }
                    if let Some(earlier) = row.take() {
                        rows::close(earlier, None, cx).await;
                    }
                    let id = row.insert(open_row(record, &merge, &targets, true, cx).await?);
                    if !ask(id, &targets, cx).await? {
                        return Ok(Landing::Rejected);
                    }
                    approved.extend(targets.into_iter().map(|it| it.real));
                    continue;
                }
                Decision::Allow if row.is_none() => {
                    row = Some(open_row(record, &merge, &targets, false, cx).await?);
                }
                Decision::Allow => {}
            }
            check_no_unsaved_files(&merge, &place.outside).await?;
            // The mode can change during any wait.
            if decide(&targets, &approved, cx) != Decision::Allow || cx.scope.stop().is_cancelled()
            {
                continue;
            }
            let landed = record.after_landing(&merge.whole, cx.turn_began);
            let records = [(record.clone(), landed.clone())];
            let parent = place.outside.copy.clone();
            let landing = blocking(move || {
                // The parent's change then has these files even if it comes to ignore them.
                if let Some(parent) = parent {
                    (merge.paths()).try_for_each(|(path, _)| parent.note_written(&path))?;
                }
                merge.land(&records)
            });
            match landing.await? {
                Ok(()) => {
                    *record = landed;
                    return Ok(Landing::Landed);
                }
                Err(Refusal::Overtaken) => {}
                Err(Refusal::Edited(_)) if edited + 1 < MAX_MERGES => edited += 1,
                Err(refusal) => return Ok(Landing::Refused(refusal)),
            }
        }
    };
    let ending: Result<Landing> = ending.await;
    if let Some(row) = row {
        let problem = match &ending {
            Ok(Landing::Landed) => None,
            Ok(Landing::Rejected) => Some("you rejected it".to_owned()),
            Ok(Landing::Refused(refusal)) => Some(refusal.to_string()),
            Ok(Landing::CheckFailed(_)) => Some("the check fails on the merged files".to_owned()),
            Err(error) => Some(error.to_string()),
        };
        rows::close(row, problem.map(|why| format!("Not landed: {why}.")), cx).await;
    }
    ending
}

/// Merges the change, and finds out before any check or question whether it could be written.
async fn merge(place: &Prepared, record: &Record) -> Result<Result<Merge, Refusal>> {
    let source = place.source.clone();
    let steps = Vec::from_iter(record.isolated.as_ref().map(|it| it.step.clone()));
    blocking(move || match source.merge(&steps, false)? {
        Ok(merge) => Ok(match merge.refusal()? {
            Some(refusal @ Refusal::InTheWay(_)) => Err(refusal),
            _ => Ok(merge),
        }),
        refused => Ok(refused),
    })
    .await
}

/// Runs the check unless it has passed on these very files. Gives its output if it fails.
async fn check_merged(
    place: &Prepared,
    record: &mut Record,
    merge: &Merge,
    checked: &mut Option<Tree>,
    cx: &Context,
) -> Result<Option<String>> {
    let is_unchecked = checked.as_ref() != Some(&merge.whole.after);
    let Some(check) = record.check.clone().filter(|_| is_unchecked) else {
        return Ok(None);
    };
    let (copy, files) = (Arc::clone(&place.copy), merge.whole.after.clone());
    blocking(move || copy.switch(&files)).await?;
    let failure = check::run("check of the merged files", &check, cx).await?;
    let verdict = match (&failure, &checked) {
        (None, _) => Verdict::Passed,
        (Some(_), Some(_)) => Verdict::FailedMerged,
        (Some(_), None) => Verdict::Failed,
    };
    record.check.iter_mut().for_each(|it| it.verdict = verdict);
    *checked = Some(merge.whole.after.clone());
    if failure.is_some() && record.state == State::Kept {
        let (copy, step, mut moved) =
            (Arc::clone(&place.copy), merge.whole.clone(), record.clone());
        *record = blocking(move || copy.rebase(&mut moved, &step).map(|()| moved)).await?;
    }
    Ok(failure)
}

/// Where each changed path leads, for the agent in whose files the change lands.
async fn targets(merge: &Merge, outside: &Context) -> Result<Vec<Target>> {
    let (merge, workspace) = (merge.clone(), outside.workspace.clone());
    blocking(move || {
        let targets = merge.paths().map(|(path, _)| {
            let mut target = (workspace.resolve_as_given(&path)).map_err(|it| it.to_string())?;
            // With this file, the others of the change may make up a bare repository.
            target.in_git |= path.ends_with("HEAD");
            Ok(target)
        });
        targets.collect()
    })
    .await
}

/// Fails if a `deny` rule covers one of the files.
pub(super) fn check_rules(targets: &[Target], permissions: &Permissions) -> Result<()> {
    let denial = targets.iter().find_map(|it| {
        let why = permissions.denial(Action::Change(it))?;
        Some(format!("it changes {}, and {why}", code_span(&it.name)))
    });
    denial.map_or(Ok(()), |it| Err(it.into()))
}

fn decide(targets: &[Target], approved: &HashSet<PathBuf>, cx: &Context) -> Decision {
    let decisions = targets.iter().map(|target| {
        match (cx.services.permissions).decide(Actor::ModelAgent, Action::Change(target)) {
            Decision::Ask if approved.contains(&target.real) => Decision::Allow,
            decision => decision,
        }
    });
    decisions.max().unwrap_or(Decision::Allow)
}

/// Shows the whole diff. A question also has the verdict, and a warning for each unusual path.
async fn open_row(
    record: &Record,
    merge: &Merge,
    targets: &[Target],
    is_question: bool,
    cx: &Context,
) -> Result<ToolCallId> {
    let mut content: Vec<ToolCallContent> = Vec::new();
    if is_question {
        content.extend(
            Some(record.remarks())
                .filter(|it| !it.is_empty())
                .map(Into::into),
        );
        let warnings = targets
            .iter()
            .filter_map(|it| path_warning(Action::Change(it)));
        content.extend(warnings.take(MAX_LOCATIONS));
    }
    let (merge, shown) = (
        merge.clone(),
        Vec::from_iter(targets.iter().map(|it| it.shown.clone())),
    );
    let locations = shown
        .iter()
        .take(MAX_LOCATIONS)
        .map(ToolCallLocation::new)
        .collect();
    let diff = blocking(move || {
        Ok(match merge.texts() {
            Some(texts) => (texts.into_iter().zip(shown))
                .map(|((old, new), path)| Diff::new(path, new).old_text(old).into())
                .collect(),
            None => vec![shown_patch(&merge.patch(MAX_SHOWN_BYTES)?, MAX_SHOWN_BYTES).into()],
        })
    });
    content.extend(diff.await?);
    let fields = ToolCallUpdateFields::new()
        .kind(ToolKind::Edit)
        .status(is_question.then_some(ToolCallStatus::Pending))
        .locations(Some(locations))
        .content(content);
    let what = match targets {
        [only] => literal(&only.name),
        _ => counted(targets.len(), "file"),
    };
    Ok(rows::open(format!("Land the change to {what}"), fields, cx).await)
}

async fn ask(id: &ToolCallId, targets: &[Target], cx: &Context) -> Result<bool> {
    let (permissions, grant) = (&cx.services.permissions, Grant::WorkspaceChanges);
    let is_usual = |it| Grant::usual(Action::Change(it)).as_ref() == Some(&grant);
    let helps = permissions.mode() == PermissionMode::Ask && targets.iter().all(is_usual);
    let options = options_for("Allow", helps.then(|| grant.label()), None);
    let decision = || std::future::ready(decide(targets, &HashSet::new(), cx));
    let choice = ask_until_decided(cx, id, &options, decision).await;
    match choice.as_ref().map(|it| &*it.0) {
        Some("always") => permissions.grant(grant),
        Some("allow") => {}
        Some(_) => return Ok(false),
        None if cx.scope.stop().is_cancelled() => return Err(stopped()),
        None => return Err("the request for permission was cancelled".to_owned().into()),
    }
    Ok(true)
}

/// Fails if the editor has unsaved text for a file that the merge changes.
pub(super) async fn check_no_unsaved_files(merge: &Merge, cx: &Context) -> Result<()> {
    let editor = cx.services.user.editor(cx.scope.id());
    if !editor.reads_files() || cx.copy.is_some() {
        return Ok(());
    }
    let existing = merge
        .paths()
        .filter(|(_, exists)| *exists)
        .take(MAX_BUFFERS);
    let (paths, workspace) = (Vec::from_iter(existing), cx.workspace.clone());
    let resolve = move |(path, _): (PathBuf, _)| workspace.resolve_as_given(&path).ok();
    let targets = blocking(|| Ok(Vec::from_iter(paths.into_iter().filter_map(resolve)))).await?;
    let mut unsaved = Vec::new();
    for target in targets {
        if is_unsaved(&*editor, cx.workspace.buffers(), cx.scope.stop(), &target).await {
            unsaved.push(target.name);
        }
    }
    match &unsaved[..] {
        _ if cx.scope.stop().is_cancelled() => Err(stopped()),
        [] => Ok(()),
        names => Err(format!(
            "the editor has unsaved changes in {}; save those first",
            name_list(names)
        )
        .into()),
    }
}
