//! Puts a change in words, for users and models.

use std::fmt::Write;

use super::record::{Check, Record, State, Verdict};
use crate::text::display::{code_span, counted, name_list};

const MAX_FILES_SHOWN: usize = 50;

impl Check {
    pub(crate) fn sentence(&self) -> String {
        let verdict = match self.verdict {
            Verdict::NotRun => "was not run",
            Verdict::Passed => "passed",
            Verdict::Failed => "failed",
            Verdict::FailedMerged => "passed on this change alone, and failed once it was merged",
            Verdict::FailedBefore => "failed, and the starting files fail it too",
        };
        format!("The check {} {verdict}.", code_span(&self.command))
    }
}

impl Record {
    /// Such as "2 files, +10 -3".
    pub(crate) fn size(&self) -> String {
        let lines = self.files.iter().filter_map(|file| file.lines);
        let (added, removed) = lines.fold((0, 0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        format!("{}, +{added} -{removed}", counted(self.files.len(), "file"))
    }

    /// Markdown: the state, the files with their line counts, and the verdict.
    pub(crate) fn describe(&self) -> String {
        let mut text = match self.state {
            State::Working => return "At work in its copy.".to_owned(),
            _ if self.is_empty() => "No file changed.".to_owned(),
            State::Landed if self.isolated.is_none() => {
                format!("Edited in place ({}):", self.size())
            }
            State::Landed if self.is_nested() => {
                format!("Landed in its parent's copy ({}):", self.size())
            }
            State::Landed => format!("Landed ({}):", self.size()),
            State::Kept => format!("Kept, not landed ({}):", self.size()),
            State::Conflict => format!("Conflict, not landed ({}):", self.size()),
            State::Undone => format!("Undone ({}):", self.size()),
            State::Continued => format!("Continued by a follow-up ({}):", self.size()),
        };
        for file in self.files.iter().take(MAX_FILES_SHOWN) {
            let from = file.renamed_from.as_ref().map(|it| code_span(it) + " → ");
            let lines =
                (file.lines).map_or("binary".to_owned(), |it| format!("+{} -{}", it.0, it.1));
            let (from, path) = (from.unwrap_or_default(), code_span(&file.path));
            let _ = write!(text, "\n- {from}{path} {lines}");
        }
        if let Some(more @ 1..) = self.files.len().checked_sub(MAX_FILES_SHOWN) {
            let _ = write!(text, "\n- and {more} more");
        }
        match &*self.remarks() {
            "" => text,
            remarks => format!("{text}\n\n{remarks}"),
        }
    }

    /// The sentences about the check, the protected and ignored files, and the reason.
    pub(crate) fn remarks(&self) -> String {
        let is_needless = |it: &Check| {
            it.verdict == Verdict::NotRun && self.isolated.is_some() && self.is_empty()
        };
        let check = self.check.as_ref().filter(|it| !is_needless(it));
        let mut sentences = Vec::from_iter(check.map(Check::sentence));
        if let Some(isolated) = self.isolated.as_ref().filter(|it| !it.unmerged.is_empty()) {
            let names = name_list(&isolated.unmerged);
            sentences.push(format!(
                "Its earlier change to {names} could not be merged."
            ));
        }
        if self.check.is_some() && !self.protected.is_empty() {
            let names = name_list(&self.protected);
            sentences.push(format!(
                "The change alters or deletes protected files: {names}."
            ));
        }
        sentences.extend(Some(self.reason.clone()).filter(|it| !it.is_empty()));
        if !self.ignored().is_empty() {
            let names = name_list(self.ignored());
            sentences.push(format!(
                "Saved but not landed, as git ignores them: {names}."
            ));
        }
        if self.isolated.is_none() {
            sentences.push("What its commands changed is unknown.".to_owned());
        }
        sentences.join(" ")
    }
}
