//! Tests against the real git. The end-to-end tests cover agents, checks and kills.

mod properties;
mod repositories;
mod reuse;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::{BString, ByteVec};
use session_manager::Store;

use super::objects::Step;
use super::*;

/// A workspace, and a data folder beside it.
struct Rig {
    folder: tempfile::TempDir,
    root: PathBuf,
    data: ChangeData,
}

/// A task in its copy.
struct Task {
    copy: WorkingCopy,
    record: Record,
}

impl Rig {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("shop");
        fs::create_dir(&root).unwrap();
        let data = ChangeData::of(&Store::new(folder.path().join("data")));
        Self { folder, root, data }
    }

    /// A workspace in which `script` has run.
    fn after(script: &str) -> Self {
        let rig = Self::new();
        sh(&rig.root, script);
        rig
    }

    fn workspace(&self) -> Folder {
        Folder::workspace(&Project::open(&self.data, &self.root).unwrap())
    }

    fn start(&self) -> Task {
        let source = self.workspace();
        let copy = WorkingCopy::take_any(&source.project).unwrap();
        let base = copy.reset(&source).unwrap();
        let mut record = copy.begin(base, None, 1).unwrap();
        copy.expect_work(&mut record).unwrap();
        Task { copy, record }
    }

    /// The saved change of a task that runs `script`.
    fn change(&self, script: &str) -> Record {
        let task = self.start();
        sh(task.root(), script);
        task.save()
    }

    fn land(&self, record: &Record) -> Result<Record, Refusal> {
        self.write(&record.isolated.as_ref().unwrap().step, record)
    }

    fn undo(&self, landed: &Record) -> Result<Record, Refusal> {
        self.write(&landed.landed.as_ref().unwrap().reversed(), landed)
    }

    fn write(&self, step: &Step, record: &Record) -> Result<Record, Refusal> {
        let merge = self
            .workspace()
            .merge(std::slice::from_ref(step), false)
            .unwrap()?;
        let landed = record.after_landing(&merge.whole, 1);
        merge.land(&[(record.clone(), landed.clone())]).unwrap()?;
        Ok(landed)
    }
}

impl Task {
    fn root(&self) -> &Path {
        &self.copy.folder.root
    }

    fn save(mut self) -> Record {
        self.copy.save(&mut self.record).unwrap();
        self.record
    }
}

/// Runs a script with none of this machine's git configuration, and gives its output.
#[track_caller]
fn sh(folder: &Path, script: &str) -> String {
    let mut command = Command::new("sh");
    command
        .args(["-ec", script])
        .current_dir(folder)
        .env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap());
    command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ALLOW_PROTOCOL", "file")]);
    for name in [
        "AUTHOR_NAME",
        "AUTHOR_EMAIL",
        "COMMITTER_NAME",
        "COMMITTER_EMAIL",
    ] {
        command.env(format!("GIT_{name}"), "test");
    }
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{script}: {errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Each file and link with its kind and bytes. With `of_git`, only those under a `.git`.
fn contents(root: &Path, of_git: bool) -> BTreeMap<BString, (&'static str, BString)> {
    let entries = walkdir::WalkDir::new(root).into_iter().map(Result::unwrap);
    let files = entries
        .filter(|it| !it.file_type().is_dir())
        .filter_map(|entry| {
            let name = entry.path().strip_prefix(root).unwrap();
            let is_executable = entry.metadata().unwrap().permissions().mode() & 0o100 != 0;
            let (kind, bytes) = match fs::read_link(entry.path()) {
                Ok(target) => ("link", Vec::from_path_buf(target).unwrap()),
                Err(_) if is_executable => ("program", fs::read(entry.path()).unwrap()),
                Err(_) => ("file", fs::read(entry.path()).unwrap()),
            };
            let is_wanted = crate::workspace::passes_git(name) == of_git;
            is_wanted.then(|| {
                (
                    Vec::from_path_lossy(name).to_vec().into(),
                    (kind, bytes.into()),
                )
            })
        });
    files.collect()
}

fn files(root: &Path) -> BTreeMap<BString, (&'static str, BString)> {
    contents(root, false)
}
