//! A workspace, a user and an editor for tests.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, future};

use acp_schema::{
    ContentBlock, TerminalExitStatus, TerminalId, TerminalOutputResponse, ToolCallContent,
    ToolCallUpdateFields,
};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::config::ToolName;
use crate::editor::{Editor, EditorError, TerminalLease};
use crate::permissions::{PermissionMode, Permissions};
use crate::tools::{
    PermissionAnswer, PermissionPrompt, ToolContext, ToolHost, ToolOutput, prepare,
};
use crate::workspace::Workspace;

pub(super) type TestCall = (ToolName, Value);

pub(super) fn read(path: &str) -> TestCall {
    (ToolName::Read, json!({"path": path}))
}

pub(super) fn glob(pattern: &str) -> TestCall {
    (ToolName::Glob, json!({"pattern": pattern}))
}

pub(super) fn grep(pattern: &str, path: &str, glob: &str) -> TestCall {
    (
        ToolName::Grep,
        json!({"pattern": pattern, "path": path, "glob": glob}),
    )
}

pub(super) fn write(path: &str, content: &str) -> TestCall {
    (ToolName::Write, json!({"path": path, "content": content}))
}

pub(super) fn edit(path: &str, old: &str, new: &str) -> TestCall {
    (
        ToolName::Edit,
        json!({"path": path, "old_text": old, "new_text": new}),
    )
}

pub(super) fn bash(command: &str) -> TestCall {
    (ToolName::Bash, json!({"command": command}))
}

pub(super) async fn in_time<T>(work: impl Future<Output = T>) -> T {
    let finished = tokio::time::timeout(Duration::from_secs(20), work);
    finished.await.expect("the wait should end")
}

/// A temporary folder that holds the workspace `ws`, and `extra` as an additional one.
pub(super) struct Rig {
    _folder: tempfile::TempDir,
    pub(super) workspace: Workspace,
    pub(super) permissions: Permissions,
    pub(super) editor: FakeEditor,
    pub(super) stop: CancellationToken,
}

impl Rig {
    pub(super) fn new(mode: PermissionMode) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("ws")).unwrap();
        Self {
            _folder: folder,
            workspace: Workspace::new(root.join("ws"), vec![root.join("extra")]),
            permissions: Permissions::new(mode),
            editor: FakeEditor::default(),
            stop: CancellationToken::new(),
        }
    }

    pub(super) fn path(&self, path: &str) -> PathBuf {
        self.workspace.cwd().join(path)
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

    pub(super) fn link(&self, path: &str, destination: &str) {
        std::os::unix::fs::symlink(destination, self.path(path)).unwrap();
    }

    pub(super) fn fifo(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        let made = std::process::Command::new("mkfifo").arg(&path).status();
        assert!(made.unwrap().success());
        path
    }

    pub(super) fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub(super) fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    /// Runs a call that must not ask.
    pub(super) async fn call(&self, request: TestCall) -> FinishedCall {
        let outcome = self
            .answer(request.clone(), PermissionAnswer::Rejected)
            .await;
        assert_eq!(outcome.asked, None, "{request:?}");
        outcome
    }

    pub(super) async fn answer(&self, request: TestCall, answer: PermissionAnswer) -> FinishedCall {
        self.when_asked(request, || future::ready(answer)).await
    }

    /// Runs a call, with `decide` as all that happens while its prompt is open.
    pub(super) async fn when_asked<F: Future<Output = PermissionAnswer> + Send>(
        &self,
        (tool, arguments): TestCall,
        decide: impl Fn() -> F + Send + Sync,
    ) -> FinishedCall {
        let user = FakeUser {
            decide,
            shown: Mutex::default(),
            asked: Mutex::default(),
        };
        let cx = ToolContext {
            workspace: &self.workspace,
            permissions: &self.permissions,
            host: &user,
            editor: &self.editor,
            terminal: &TerminalLease::new(&self.editor),
            stop: &self.stop,
        };
        let call = prepare(tool, &arguments.to_string(), &self.workspace).unwrap();
        let running: futures::future::BoxFuture<'_, _> = Box::pin(call.run(&cx));
        let output = in_time(running).await;
        assert_eq!(output.row.status, None);
        FinishedCall {
            output,
            shown: user.shown.into_inner(),
            asked: user.asked.into_inner(),
        }
    }
}

#[derive(Debug)]
pub(super) struct FinishedCall {
    pub(super) output: ToolOutput,
    pub(super) shown: Vec<ToolCallUpdateFields>,
    /// The label of "always allow", if the user was asked.
    pub(super) asked: Option<String>,
}

impl FinishedCall {
    #[track_caller]
    pub(super) fn success(&self) -> &str {
        assert!(!self.output.is_error, "{}", self.output.text);
        &self.output.text
    }

    #[track_caller]
    pub(super) fn assert_error(&self, part: &str) {
        let ToolOutput { text, is_error, .. } = &self.output;
        assert!(
            *is_error && text.contains(part),
            "no error with {part:?}: {text}"
        );
    }
}

/// The text blocks of a row.
pub(super) fn texts(row: &ToolCallUpdateFields) -> String {
    let blocks = row.content.iter().flatten().filter_map(|item| match item {
        ToolCallContent::Content(item) => match &item.content {
            ContentBlock::Text(block) => Some(block.text.as_str()),
            _ => None,
        },
        _ => None,
    });
    blocks.collect()
}

struct FakeUser<D> {
    decide: D,
    shown: Mutex<Vec<ToolCallUpdateFields>>,
    asked: Mutex<Option<String>>,
}

#[async_trait]
impl<D: Fn() -> F + Send + Sync, F: Future<Output = PermissionAnswer> + Send> ToolHost
    for FakeUser<D>
{
    async fn show(&self, fields: ToolCallUpdateFields) {
        self.shown.lock().push(fields);
    }

    async fn ask(&self, question: PermissionPrompt<'_>) -> PermissionAnswer {
        assert!(self.shown.lock().iter().all(|row| row.status.is_none()));
        assert_eq!(self.asked.lock().replace(question.always), None);
        (self.decide)().await
    }
}

/// Like Zed, it gives LF text and restores CRLF when it saves.
#[derive(Default)]
pub(super) struct FakeEditor {
    pub(super) offers_all: bool,
    pub(super) unsaved: Mutex<HashMap<PathBuf, String>>,
    /// A request that gets this error.
    pub(super) refuses: Option<(&'static str, EditorError)>,
    /// Requests that are never answered. Each notifies `stalled`.
    pub(super) stalls_on: &'static [&'static str],
    pub(super) stalled: Notify,
    pub(super) requests: Mutex<Vec<&'static str>>,
}

impl FakeEditor {
    async fn receive(&self, request: &'static str) -> Result<(), EditorError> {
        self.requests.lock().push(request);
        tokio::task::yield_now().await;
        if self.stalls_on.contains(&request) {
            self.stalled.notify_one();
            future::pending::<()>().await;
        }
        match &self.refuses {
            Some((refused, error)) if *refused == request => Err(error.clone()),
            _ => Ok(()),
        }
    }
}

#[async_trait]
impl Editor for FakeEditor {
    fn reads_files(&self) -> bool {
        self.offers_all
    }

    fn writes_files(&self) -> bool {
        self.offers_all
    }

    fn runs_commands(&self) -> bool {
        self.offers_all
    }

    async fn read_file(&self, path: &Path) -> Result<String, EditorError> {
        self.receive("read").await?;
        let unsaved = self.unsaved.lock().get(path).cloned();
        let text = unsaved.unwrap_or_else(|| fs::read_to_string(path).unwrap_or_default());
        Ok(text.replace("\r\n", "\n"))
    }

    async fn write_file(&self, path: &Path, text: String) -> Result<(), EditorError> {
        self.receive("write").await?;
        let crlf = fs::read_to_string(path).is_ok_and(|old| old.contains("\r\n"));
        fs::write(path, text.replace('\n', if crlf { "\r\n" } else { "\n" })).unwrap();
        self.unsaved.lock().remove(path);
        Ok(())
    }

    async fn create_terminal(
        &self,
        _program: String,
        args: Vec<String>,
        _cwd: &Path,
        _output_byte_limit: u64,
    ) -> Result<TerminalId, EditorError> {
        self.receive("create").await?;
        Ok(TerminalId::new(args.join(" ")))
    }

    async fn wait_for_exit(&self, _id: &TerminalId) -> Result<TerminalExitStatus, EditorError> {
        self.receive("wait").await?;
        Ok(TerminalExitStatus::new().exit_code(0))
    }

    async fn terminal_output(
        &self,
        _id: &TerminalId,
    ) -> Result<TerminalOutputResponse, EditorError> {
        self.receive("output").await?;
        Ok(TerminalOutputResponse::new(
            "\x1b[32mbuilt\x1b[0m\r\n",
            false,
        ))
    }

    fn kill_terminal(&self, _id: &TerminalId) {
        self.requests.lock().push("kill");
    }

    fn release_terminal(&self, _id: &TerminalId) {
        self.requests.lock().push("release");
    }
}
