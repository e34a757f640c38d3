//! Runs one tool call at a time, each in a turn of its own.

use std::fs;
use std::path::{Path, PathBuf};

use nix::sys::stat::Mode;
use serde_json::{Value, json};
use tests::{
    Capability, DiskHabits, Fixture, Part, Pending, Permission, Row, Setup, Step, call, text,
};

use crate::support::setup;

/// The most text that a result has, not counting notes.
pub(super) const MAX_OUTPUT_BYTES: usize = 32 * 1024;

/// Zed gives LF text, and restores CRLF when it saves.
pub(super) const ZED: DiskHabits = DiskHabits {
    read: |text| text.replace("\r\n", "\n"),
    write: |old, new| new.replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" }),
};

pub(super) fn glob(pattern: &str) -> Step {
    call("glob", json!({"pattern": pattern}))
}

pub(super) fn grep(pattern: &str, path: &str, glob: &str) -> Step {
    call(
        "grep",
        json!({"pattern": pattern, "path": path, "glob": glob}),
    )
}

/// A session on the folder `workspace`, with `extra` beside it as an additional one.
pub(super) struct Rig {
    pub(super) test: Fixture,
}

impl Rig {
    /// For an editor that offers nothing.
    pub(super) fn new(permission_mode: &str) -> Self {
        Self::open(setup(), permission_mode)
    }

    /// For an editor that offers files and terminals.
    pub(super) fn with_editor(habits: DiskHabits, permission_mode: &str) -> Self {
        let setup = setup()
            .offering(Capability::Fs)
            .offering(Capability::Terminal);
        let rig = Self::open(setup, permission_mode);
        rig.test.editor.use_disk(habits);
        rig
    }

    pub(super) fn open(setup: Setup, permission_mode: &str) -> Self {
        let mut rig = Self { test: setup.open() };
        rig.test.model.always("lead", [text("Done.")]);
        rig.move_to(&rig.test.dirs.workspace(), permission_mode);
        rig
    }

    /// Goes on in a new session.
    pub(super) fn move_to(&mut self, cwd: &Path, permission_mode: &str) {
        let Fixture { editor, dirs, .. } = &self.test;
        let extra = dirs.root().join("extra");
        fs::create_dir_all(&extra).unwrap();
        let params = json!({"cwd": cwd, "additionalDirectories": [extra], "mcpServers": []});
        let opened = editor.request("session/new", params).result();
        self.test.session = editor.session(opened["sessionId"].as_str().unwrap());
        self.test.session.set_mode(permission_mode).result();
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        self.test.dirs.path(path)
    }

    pub(super) fn with(self, path: &str, bytes: impl AsRef<[u8]>) -> Self {
        self.put(path, bytes);
        self
    }

    pub(super) fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Has the agent read a file, so that it may replace it.
    pub(super) fn read_first(&self, path: &str) {
        self.answer(tests::read(path), Permission::allow);
    }

    pub(super) fn link(&self, path: &str, destination: &str) {
        std::os::unix::fs::symlink(destination, self.path(path)).unwrap();
    }

    pub(super) fn fifo(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
        path
    }

    pub(super) fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub(super) fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    /// Runs a call that must not ask.
    #[track_caller]
    pub(super) fn call(&self, request: Step) -> FinishedCall {
        let outcome = self.answer(request.clone(), Permission::reject);
        assert_eq!(outcome.asked, None, "{request:?}");
        outcome
    }

    /// Runs a call, with `decide` as all that happens if the user is asked.
    #[track_caller]
    pub(super) fn answer(&self, request: Step, decide: impl FnOnce(Permission)) -> FinishedCall {
        let turn = self.start([request]);
        let asked = self.test.editor.permission_during(&turn).map(|permission| {
            assert!(matches!(&*self.last_row().status, "" | "pending"));
            let label = permission.label("allow_always").unwrap();
            decide(permission);
            label
        });
        FinishedCall {
            asked,
            ..self.finish(&turn)
        }
    }

    /// Runs a call, and cancels the turn when `wait` returns.
    #[track_caller]
    pub(super) fn stop(&self, request: Step, wait: impl FnOnce()) -> FinishedCall {
        let turn = self.start([request]);
        wait();
        self.test.session.cancel();
        self.finish(&turn)
    }

    /// Starts a turn whose first reply has these calls.
    pub(super) fn start(&self, calls: impl Into<Vec<Step>>) -> Pending {
        self.test.model.reply("lead", calls);
        self.test.session.prompt("Go")
    }

    /// Waits for the turn, and returns its last call.
    #[track_caller]
    pub(super) fn finish(&self, turn: &Pending) -> FinishedCall {
        if turn.stop_reason() == "cancelled" {
            // The model gets the result with the next prompt.
            self.test.session.prompt("Go on").finish();
        }
        let mut parts = self.test.model.last_request("lead").parts.into_iter().rev();
        let text = parts.find_map(|part| match part {
            Part::Result { text, .. } => Some(text),
            _ => None,
        });
        let row = self.last_row();
        FinishedCall {
            text: text.unwrap(),
            is_error: row.status == "failed",
            row,
            asked: None,
        }
    }

    fn last_row(&self) -> Row {
        self.test.session.transcript().rows.pop().unwrap()
    }
}

#[derive(Debug)]
pub(super) struct FinishedCall {
    /// What the model was told.
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) row: Row,
    /// The label of "always allow", if the user was asked.
    pub(super) asked: Option<String>,
}

impl FinishedCall {
    #[track_caller]
    pub(super) fn success(&self) -> &str {
        assert!(!self.is_error, "{}", self.text);
        &self.text
    }

    #[track_caller]
    pub(super) fn assert_error(&self, part: &str) {
        let text = &self.text;
        assert!(
            self.is_error && text.contains(part),
            "no error with {part:?}: {text}"
        );
    }

    /// The row's content when it first had any, which is what a permission request shows.
    pub(super) fn first_content(&self) -> &Value {
        let mut contents = self.row.history.iter().map(|update| &update["content"]);
        contents.find(|content| content.is_array()).unwrap()
    }
}
