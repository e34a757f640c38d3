//! What the server does before a child works, each time that it is done, and at its task's end.

use std::sync::Arc;

use event_converter::AgentEvent;
use futures::future::OptionFuture;
use tokio_util::task::AbortOnDropHandle;

use super::copy::{self, Prepared};
use super::land::{Landing, land};
use super::project::Settings;
use super::race::{self, Race};
use super::{check, edits};
use crate::agents::Context;
use crate::changes::{
    ChangeNote, Check, Record, Result, State, TOPIC, Verdict, WorkingCopy, blocking, tidy,
};
use crate::config::HostConfig;
use crate::text::cut::cut_middle;
use crate::text::display::{code_block, code_span, name_list, visible_path};
use crate::tools::task::APPLY;

/// How much of a failed check's output the parent gets.
const MAX_OUTPUT_BYTES: usize = 3000;

pub(in crate::agents) struct TaskTerms {
    pub(in crate::agents) is_isolated: bool,
    /// The call's own check.
    pub(in crate::agents) check: Option<String>,
    pub(in crate::agents) race: Option<Arc<Race>>,
    pub(in crate::agents) is_follow_up: bool,
}

pub(in crate::agents) enum Judgement {
    Done,
    /// With this prompt, or else with the messages that have come.
    TryAgain(Option<String>),
}

#[derive(Default)]
pub(in crate::agents) struct ChangeTask {
    /// For a task without a copy, only its `check` and `reason` are used.
    record: Record,
    isolation: Option<(Prepared, Settings)>,
    /// Whether the check is the project's, which a task that changes nothing does not need.
    has_default_check: bool,
    race: Option<(Arc<Race>, AbortOnDropHandle<()>)>,
    retries: u32,
    /// The output of the last check, if that failed.
    failure: Option<String>,
}

impl ChangeTask {
    /// For an isolated task, this moves `cx` into a copy.
    pub(in crate::agents) async fn begin(terms: TaskTerms, cx: &mut Context) -> Result<Self> {
        let mut task = Self::default();
        if !terms.is_isolated && terms.check.is_none() {
            return Ok(task);
        }
        if let Some(race) = terms.race {
            // The winner's further work is an ordinary task.
            if !terms.is_follow_up || race.winner(cx).await?.as_ref() != Some(cx.scope.id()) {
                task.race = Some((Arc::clone(&race), race.stop_when_won(cx)));
            }
        }
        let settings = Settings::find(cx).await?;
        let own = terms.check.map(|command| (command, &settings.cwd));
        task.has_default_check = own.is_none();
        let default = (settings.project.check.clone()).zip(Some(&settings.project.folder));
        let check = own.or(default).map(|(command, folder)| Check {
            command,
            folder: folder.clone(),
            verdict: Verdict::NotRun,
        });
        let host = match terms.is_isolated {
            true => cx.services.pool.host_of(&cx.agent, cx.host()),
            false => cx.host().cloned(),
        };
        if let Some(check) = &check {
            check::ask_early(check, host.as_deref(), cx).await?;
        }
        task.record.check = check;
        if terms.is_isolated {
            task.isolate(settings, host.as_ref(), terms.is_follow_up, cx)
                .await?;
        }
        Ok(task)
    }

    async fn isolate(
        &mut self,
        settings: Settings,
        host: Option<&Arc<HostConfig>>,
        is_follow_up: bool,
        cx: &mut Context,
    ) -> Result<()> {
        let last = match is_follow_up {
            true => last_record(cx).await?,
            false => None,
        };
        let number = last
            .as_ref()
            .and_then(|it| Some(it.isolated.as_ref()?.copy));
        let place = copy::enter(number, host, &settings, cx).await?;
        let (copy, base, turn) = (Arc::clone(&place.copy), place.base.clone(), cx.turn_began);
        let (data, check) = (cx.services.changes.data.clone(), self.record.check.take());
        let race = self.race.as_ref().map(|(race, _)| race.id.clone());
        let is_nested = place.source.is_copy();
        self.record = blocking(move || {
            // Its work may have been saved, or applied, while this task waited for the copy.
            let last = last
                .map(|it| Record::load_saved(&data, &it.id))
                .transpose()?;
            let mut record = copy.begin(
                base,
                last.flatten().filter(Record::is_pending).as_ref(),
                turn,
            )?;
            record.check = check;
            if let Some(isolated) = &mut record.isolated {
                (isolated.race, isolated.is_nested) = (race, is_nested);
            }
            Ok(record)
        })
        .await?;
        let id = self.record.id.clone();
        cx.scope.remember(TOPIC, &ChangeNote { id });
        self.isolation = Some((place, settings));
        self.in_copy(|copy, record| copy.expect_work(record))
            .await?;
        // This is done while the agent works. If it fails, saving fails too, and says why.
        let keep = self
            .isolation
            .as_ref()
            .map(|(it, _)| it.source.project.clone());
        let record = self.record.clone();
        tokio::task::spawn_blocking(move || keep.map(|project| record.keep_start(&project)));
        Ok(())
    }

    pub(in crate::agents) fn is_isolated(&self) -> bool {
        self.isolation.is_some()
    }

    /// What the agent must know besides its prompt.
    pub(in crate::agents) fn briefing(&self) -> Option<String> {
        let check = self.record.check.as_ref().map(|check| {
            format!(
                "When you finish, this must pass:\n\n{}",
                code_block("sh", &check.command)
            )
        });
        let conflicts = self.record.isolated.as_ref().map(|it| &it.unresolved);
        let conflicts = conflicts.filter(|names| !names.is_empty()).map(|names| {
            format!(
                "Your earlier change conflicts with others in {}. Between the conflict markers, \
                 theirs comes first and yours second. Resolve each, and remove the markers.",
                name_list(names)
            )
        });
        let unmerged = self.record.isolated.as_ref().map(|it| &it.unmerged);
        let unmerged = unmerged.filter(|names| !names.is_empty()).map(|names| {
            format!(
                "Your earlier change to {} conflicts with others in a way that no marker can \
                 show. Look at each, and make your change again where it is still right.",
                name_list(names)
            )
        });
        let of_copy = self
            .isolation
            .iter()
            .flat_map(|(it, _)| it.briefing.clone());
        let parts =
            Vec::from_iter(of_copy.chain([conflicts, unmerged, check].into_iter().flatten()));
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// Call this when the agent says that it is done.
    pub(in crate::agents) async fn judge(&mut self, cx: &Context) -> Judgement {
        if !self.is_isolated() && self.record.check.is_none() {
            return Judgement::Done;
        }
        let _waiting = cx.scope.waiting();
        cx.scope.reopen_inbox();
        let judged = async {
            let judgement = self.check_and_land(cx).await?;
            if matches!(judgement, Judgement::TryAgain(_)) {
                cx.scope.reopen_inbox();
                self.restore_copy().await?;
            }
            Ok(judgement)
        };
        let judged: Result<Judgement> = judged.await;
        judged.unwrap_or_else(|error| {
            cx.scope.close_inbox();
            self.record.reason = match self.is_isolated() {
                true => format!("It did not land, because {error}."),
                false => format!("It was not checked, because {error}."),
            };
            Judgement::Done
        })
    }

    async fn check_and_land(&mut self, cx: &Context) -> Result<Judgement> {
        self.failure = None;
        (self.record.check.iter_mut()).for_each(|it| it.verdict = Verdict::NotRun);
        if let Some(remote) = cx.remote.as_ref().filter(|_| self.is_isolated()) {
            // Whoever holds the queue for landings must not have to wait for a slot.
            check::unless_stopped(remote.slot.keep(), cx).await?;
        }
        self.save().await?;
        let unresolved = self.record.isolated.as_ref().map(|it| &it.unresolved);
        if let Some(names) = unresolved.filter(|names| !names.is_empty()) {
            let error = format!("conflict markers are left in {}", name_list(names));
            self.record.state = State::Conflict;
            return Err(error.into());
        }
        let is_empty = self.is_isolated() && self.record.is_empty();
        let is_needless = is_empty && self.has_default_check && self.race.is_none();
        if let Some(check) = self.record.check.as_mut().filter(|_| !is_needless) {
            self.failure = check::run("check", check, cx).await?;
            check.verdict = self
                .failure
                .as_ref()
                .map_or(Verdict::Passed, |_| Verdict::Failed);
        }
        // A correction that came during the check goes to the agent before anything lands.
        if self.failure.is_none() && !cx.scope.close_inbox() {
            return Ok(Judgement::TryAgain(None));
        }
        if self.failure.is_none() && !is_empty {
            self.land(cx).await?;
        }
        self.after_check(cx).await
    }

    async fn land(&mut self, cx: &Context) -> Result<()> {
        let Some((place, _)) = &self.isolation else {
            return Ok(());
        };
        let race = self.race.as_ref().map(|(race, _)| Arc::clone(race));
        let mut is_called_off = None;
        if let Some(race) = &race {
            if let Some(why) = race::why_cannot_win(&self.record) {
                why.clone_into(&mut self.record.reason);
                return Ok(());
            }
            let turn = check::unless_stopped(race.is_called_off.lock(), cx).await?;
            if **is_called_off.insert(turn) {
                return Err("the user has rejected the race's first change"
                    .to_owned()
                    .into());
            }
            if race.winner(cx).await?.is_some() {
                race.won.cancel();
                return Ok(());
            }
        }
        let checked = self
            .record
            .isolated
            .as_ref()
            .map(|it| it.step.after.clone());
        match land(place, &mut self.record, checked, cx).await? {
            Landing::Landed => {
                self.race = None;
                race.iter().for_each(|race| race.won.cancel());
            }
            Landing::Rejected => {
                is_called_off.iter_mut().for_each(|it| **it = true);
                return Err("the user rejected it".to_owned().into());
            }
            Landing::Refused(refusal) => {
                if refusal.is_conflict() {
                    self.record.state = State::Conflict;
                }
                return Err(refusal.to_string().into());
            }
            Landing::CheckFailed(output) => self.failure = Some(output),
        }
        Ok(())
    }

    /// After a failure, gives the agent another try, or else finds out whether it is to blame.
    async fn after_check(&mut self, cx: &Context) -> Result<Judgement> {
        let Some((output, check)) = self.failure.as_ref().zip(self.record.check.clone()) else {
            return Ok(Judgement::Done);
        };
        if self.retries < cx.services.changes.max_check_retries {
            self.retries += 1;
            let cause = match check.verdict {
                Verdict::FailedMerged => {
                    "Your files now have the changes that others made meanwhile, and with those the"
                }
                _ => "The",
            };
            return Ok(Judgement::TryAgain(Some(format!(
                "{cause} check {} failed:\n\n{}\n\nFix the cause, and do not weaken the check.",
                code_span(&check.command),
                code_block("", output)
            ))));
        }
        if !cx.scope.close_inbox() {
            return Ok(Judgement::TryAgain(None));
        }
        if let Some(step) = self.record.isolated.as_ref().map(|it| it.step.clone()) {
            let mut failed_before = self.record.is_empty();
            if !failed_before {
                self.in_copy(move |copy, _| copy.switch(&step.before))
                    .await?;
                failed_before = check::run("check of the starting files", &check, cx)
                    .await?
                    .is_some();
            }
            let checks = self.record.check.iter_mut().filter(|_| failed_before);
            checks.for_each(|it| it.verdict = Verdict::FailedBefore);
        }
        Ok(Judgement::Done)
    }

    /// Takes back what the check has done to the files, before the agent works on.
    async fn restore_copy(&mut self) -> Result<()> {
        self.in_copy(|copy, record| {
            (record.isolated.iter()).try_for_each(|it| copy.switch(&it.step.after))?;
            copy.expect_work(record)
        })
        .await
    }

    async fn save(&mut self) -> Result<()> {
        let settings = self.isolation.as_ref().map(|(_, it)| it.clone());
        self.in_copy(move |copy, record| {
            copy.save(record).map_err(|error| {
                let place = visible_path(&copy.folder.root);
                format!("it cannot be saved: {error}. Its files stay in {place}")
            })?;
            if let Some((settings, isolated)) = settings.zip(record.isolated.as_ref()) {
                record.protected = settings.protected(&copy.altered(&isolated.step)?);
            }
            Ok(())
        })
        .await
    }

    /// Does nothing for a task without a copy.
    async fn in_copy(
        &mut self,
        work: impl FnOnce(&WorkingCopy, &mut Record) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        if let Some((place, _)) = &self.isolation {
            let (copy, mut record) = (Arc::clone(&place.copy), self.record.clone());
            self.record = blocking(move || work(&copy, &mut record).map(|()| record)).await?;
        }
        Ok(())
    }

    /// Saves what is not saved, and puts the change in the task's summary.
    pub(in crate::agents) async fn end(mut self, cx: &Context) {
        let ended = match self.is_isolated() {
            true => self.end_isolated(cx).await,
            false => self.end_in_place(cx).await,
        };
        let (mut text, state) = match ended {
            Ok(Some(ending)) => ending,
            Ok(None) => return,
            Err(error) => (format!("Not landed, because {error}."), Some("not saved")),
        };
        if let Some(output) = &self.failure {
            let output = cut_middle(output, MAX_OUTPUT_BYTES, MAX_OUTPUT_BYTES, |_| {
                "\n[…]\n".to_owned()
            });
            text += &format!("\n\n{}", code_block("", &output));
        }
        cx.scope.describe_change(text, state.map(str::to_owned));
    }

    async fn end_isolated(
        &mut self,
        cx: &Context,
    ) -> Result<Option<(String, Option<&'static str>)>> {
        if self.record.state == State::Working {
            let pulled = OptionFuture::from(cx.remote.as_ref().map(|it| it.pull(&[]))).await;
            self.save().await?;
            self.record.reason = "Its task did not finish.".to_owned();
            if let Some(Err(error)) = pulled {
                self.record.reason += &format!(" Its last changes did not come back: {error}.");
            }
        }
        if self
            .race
            .as_ref()
            .is_some_and(|(race, _)| race.won.is_cancelled())
        {
            self.record.reason = "Another change has won the race.".to_owned();
        }
        let data = cx.services.changes.data.clone();
        if self.record.state != State::Landed {
            let data = data.clone();
            self.in_copy(move |_, record| record.update(&data, State::Kept))
                .await?;
        }
        tokio::task::spawn_blocking(move || tidy(&data));
        let record = &self.record;
        cx.scope
            .set_changed_files(record.files.iter().map(|it| (&it.path).into()));
        if record.is_pending() {
            // Not every display mode shows a task's summary.
            let notice = format!("Not landed ({}). {}", record.size(), record.remarks());
            cx.emit(AgentEvent::Notice(notice)).await;
        }
        let has_failed = record
            .check
            .as_ref()
            .is_some_and(|it| it.verdict.has_failed());
        let (state, advice) = match record.state {
            _ if record.is_empty() && has_failed => ("check failed", String::new()),
            _ if record.is_empty() => ("no change", String::new()),
            State::Landed => ("landed", String::new()),
            State::Conflict => (
                "conflict",
                "\n\nA follow-up gets the merged files, to resolve.".into(),
            ),
            _ if has_failed => (
                "check failed",
                "\n\nA follow-up goes on from this change.".into(),
            ),
            _ => (
                "not landed",
                format!("\n\n`{APPLY}` or the user's `/apply` can land it."),
            ),
        };
        Ok(Some((record.describe() + &advice, Some(state))))
    }

    async fn end_in_place(
        &mut self,
        cx: &Context,
    ) -> Result<Option<(String, Option<&'static str>)>> {
        let check = self.record.check.clone();
        let state = check.as_ref().map(|check| match check.verdict {
            Verdict::NotRun => "not checked",
            Verdict::Passed => "check passed",
            _ => "check failed",
        });
        let edits = edits::finish(check.clone(), cx)
            .await?
            .filter(|it| !it.is_empty());
        let text = match edits {
            Some(mut record) => {
                record.reason.clone_from(&self.record.reason);
                record.describe()
            }
            None if check.is_some() => self.record.remarks(),
            None => return Ok(None),
        };
        Ok(Some((text, state)))
    }
}

/// The agent's last change that was made in a copy.
async fn last_record(cx: &Context) -> Result<Option<Record>> {
    let notes: Vec<ChangeNote> = cx.scope.recall(TOPIC).await?;
    let data = cx.services.changes.data.clone();
    blocking(move || {
        for note in notes.iter().rev() {
            if let Some(record) = Record::load(&data, &note.id)?.filter(|it| it.isolated.is_some())
            {
                return Ok(Some(record));
            }
        }
        Ok(None)
    })
    .await
}
