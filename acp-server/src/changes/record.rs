//! What is known of one change.
//!
//! A record is a file and not a row of the session, because it states a fact about the workspace.
//! Forks share it, and it changes together with the files, from any process.
//! Its JSON is a storage format: no field or variant is renamed or removed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::data::{ChangeData, new_id, now};
use super::error::Result;
use super::files;
use super::objects::{FileSummary, Step, Tree};

/// What one agent changed during one task or turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) id: String,
    pub(crate) state: State,
    /// Why it has not landed, or what else became of it, as sentences.
    pub(crate) reason: String,
    /// When the turn began in which it last landed, and when it landed.
    pub(crate) turn: u64,
    pub(super) landed_at: u64,
    /// `None` for edits in the workspace itself, which an [`EditLog`](super::EditLog) holds.
    pub(crate) isolated: Option<Isolated>,
    /// What its last landing did to the files, which is what an undo reverses.
    pub(super) landed: Option<Step>,
    pub(crate) files: Vec<FileSummary>,
    pub(crate) check: Option<Check>,
    /// The existing files that it alters or deletes, among those that `protect` names.
    pub(crate) protected: Vec<String>,
}

/// A change that was made in a copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Isolated {
    pub(super) project: String,
    pub(super) root: PathBuf,
    /// The number of its copy.
    pub(crate) copy: u32,
    /// Whether it starts from a parent's copy, and lands there.
    pub(crate) is_nested: bool,
    /// The id of the race that it is part of.
    pub(crate) race: Option<String>,
    pub(crate) step: Step,
    /// The unlanded change that this one takes over.
    pub(super) continues: Option<String>,
    /// The files that got conflict markers and still have them.
    pub(crate) unresolved: Vec<String>,
    /// The files whose conflict no marker can show: binary ones, and those that one side deleted.
    #[serde(default)]
    pub(crate) unmerged: Vec<String>,
    /// The ignored files that the agent's file tools wrote, which never land.
    pub(super) ignored: Option<(Tree, Vec<String>)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum State {
    /// Its copy may hold work that is not saved.
    Working,
    #[default]
    Kept,
    Conflict,
    Landed,
    Undone,
    /// A follow-up's change includes it, unless `reason` says otherwise.
    Continued,
}

/// A command that judges a change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) command: String,
    /// Where it runs, as a real path in the workspace.
    pub(crate) folder: PathBuf,
    pub(crate) verdict: Verdict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    NotRun,
    Passed,
    Failed,
    /// It passed on the change alone.
    FailedMerged,
    /// The starting files fail it too.
    FailedBefore,
}

impl Verdict {
    pub(crate) fn has_failed(self) -> bool {
        !matches!(self, Self::NotRun | Self::Passed)
    }
}

impl Record {
    pub(super) fn new(state: State, turn: u64) -> Self {
        Self {
            id: new_id(),
            state,
            turn,
            ..Self::default()
        }
    }

    pub(super) fn folder(data: &ChangeData, id: &str) -> PathBuf {
        files::named(&data.records(), id)
    }

    /// `None` if it has been deleted.
    pub(crate) fn load(data: &ChangeData, id: &str) -> Result<Option<Self>> {
        files::read_json(&Self::folder(data, id).join("record.json"))
    }

    pub(super) fn save(&self, data: &ChangeData) -> Result<()> {
        files::write_json(&Self::folder(data, &self.id).join("record.json"), self)
    }

    /// Saves this, unless the user has applied or undone the change since it was in the state
    /// `expected`. Then this becomes the stored record.
    pub(crate) fn update(&mut self, data: &ChangeData, expected: State) -> Result<()> {
        match Self::load(data, &self.id)? {
            Some(stored) if stored.state != expected => *self = stored,
            _ => self.save(data)?,
        }
        Ok(())
    }

    /// This record once `step` has brought its change into the files.
    pub(crate) fn after_landing(&self, step: &Step, turn: u64) -> Self {
        Self {
            state: State::Landed,
            reason: String::new(),
            landed: self.isolated.as_ref().map(|_| step.clone()),
            landed_at: now(),
            turn,
            ..self.clone()
        }
    }

    /// Whether no file differs, apart from ignored ones.
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.state != State::Working
    }

    /// Whether it holds work that exists nowhere else, and that the user has not undone.
    pub(crate) fn is_pending(&self) -> bool {
        matches!(self.state, State::Kept | State::Conflict)
            && !(self.is_empty() && self.ignored().is_empty())
    }

    /// Whether it has been in the files at some time.
    pub(crate) fn has_landed(&self) -> bool {
        self.landed.is_some()
    }

    pub(super) fn is_nested(&self) -> bool {
        self.isolated.as_ref().is_some_and(|it| it.is_nested)
    }

    pub(crate) fn ignored(&self) -> &[String] {
        let ignored = self.isolated.as_ref().and_then(|it| it.ignored.as_ref());
        ignored.map_or(&[], |(_, names)| names)
    }
}
