//! The usual test setup: one model, one server, one open session.

use std::time::Instant;

use serde_json::{Value, json};
use xtask::monitor::deadline;

use crate::{Api, Capability, Editor, MockModel, Session, TestDirs};

/// A way of showing subagents.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "docs/display-modes.md describes each mode")]
pub enum Mode {
    Legacy,
    Inline,
    ToolBox,
    Zed,
    Native,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 5] = [
        Self::Legacy,
        Self::Inline,
        Self::ToolBox,
        Self::Zed,
        Self::Native,
    ];

    /// The name in the configuration.
    pub fn name(self) -> &'static str {
        match self {
            Self::Legacy => "legacy",
            Self::Inline => "inline",
            Self::ToolBox => "tool_box",
            Self::Zed => "zed",
            Self::Native => "native",
        }
    }
}

/// Describes a [`Fixture`].
///
/// The pool is `lead`, `worker` and `tester`, which have every tool, and
/// `explorer`, which can only read. Each runs on the mock model of its own
/// name. Failed model calls are not retried unless a test sets `max_retries`.
#[derive(Debug)]
#[must_use]
pub struct Setup {
    model: MockModel,
    config: Value,
    capabilities: Vec<Capability>,
    permission_mode: Option<&'static str>,
}

/// A server that an editor has started and opened a session on.
///
/// The fields are in the order in which they must be dropped.
#[derive(Debug)]
pub struct Fixture {
    /// Open on the workspace.
    pub session: Session,
    /// Initialized.
    pub editor: Editor,
    /// Serves every agent of the pool.
    pub model: MockModel,
    /// Holds the pool's configuration.
    pub dirs: TestDirs,
}

impl Fixture {
    /// Another editor with a server of its own, on the same data.
    #[track_caller]
    pub fn another_editor(&self, mode: Mode) -> Editor {
        let mut command = self.dirs.command();
        command.args(["serve", "--subagent-display-mode", mode.name()]);
        Editor::start(&mut command, Capability::needed_by(mode.name()))
    }

    /// Another editor, which has loaded this fixture's session.
    #[track_caller]
    pub fn reopen(&self, mode: Mode) -> (Editor, Session) {
        let editor = self.another_editor(mode);
        let session = self.load(&editor, &self.session.id);
        (editor, session)
    }

    /// Has an editor load a session in the workspace.
    #[track_caller]
    pub fn load(&self, editor: &Editor, id: &str) -> Session {
        let session = editor.session(id);
        let result = session.load(&self.dirs.workspace()).result();
        assert!(result.is_object(), "LOAD-001, LOAD-003: {result}");
        session
    }

    /// Waits until a server that loads the session shows this text, of any agent.
    #[track_caller]
    pub fn wait_until_stored(&self, text: &str) {
        let (editor, deadline) = (
            self.another_editor(Mode::Inline),
            Instant::now() + deadline(),
        );
        while !self
            .load(&editor, &self.session.id)
            .transcript()
            .shows(text)
        {
            assert!(Instant::now() < deadline, "{text:?} was never stored");
        }
    }
}

impl Setup {
    /// The usual pool on a model that speaks `api`, for an editor that offers nothing.
    pub fn new(api: Api) -> Self {
        let model = MockModel::start(api);
        let all =
            json!([{"type": "subagent"}, {"type": "file_access"}, {"type": "process_management"}]);
        let config = json!({
            "default_agent": "lead",
            "providers": {"mock": model.provider()},
            "limits": {"max_retries": 0},
            "agents": {
                "lead": {"model": "mock:lead", "tools": all},
                "worker": {"model": "mock:worker", "description": "Makes changes", "tools": all},
                "tester": {"model": "mock:tester", "description": "Runs checks", "tools": all},
                "explorer": {
                    "model": "mock:explorer",
                    "description": "Finds things",
                    "tools": ["read", "grep", "glob"],
                },
            },
        });
        Self {
            model,
            config,
            capabilities: Vec::new(),
            permission_mode: None,
        }
    }

    /// Changes the configuration file, which is written as JSON, a subset of YAML.
    pub fn config(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.config);
        self
    }

    /// Sets a key of `limits`.
    pub fn limit(self, key: &str, value: impl Into<Value>) -> Self {
        self.config(|config| config["limits"][key] = value.into())
    }

    /// Sets the display mode in the file. For `native`, the editor offers what that needs.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.config["pool_server"]["subagent_display_mode"] = mode.name().into();
        match mode {
            Mode::Native => self.offering(Capability::Subagents),
            _ => self,
        }
    }

    /// Makes the editor advertise a capability.
    pub fn offering(mut self, capability: Capability) -> Self {
        self.capabilities.push(capability);
        self
    }

    /// Switches the session to a permission mode once it is open.
    pub fn permissions(mut self, mode: &'static str) -> Self {
        self.permission_mode = Some(mode);
        self
    }

    /// Writes the configuration and stops there, for a test that starts the server itself.
    pub fn prepare(self) -> (MockModel, TestDirs) {
        let dirs = TestDirs::default();
        dirs.configure(&format!("{:#}", self.config));
        (self.model, dirs)
    }

    /// Starts the server and opens the session.
    #[track_caller]
    pub fn open(self) -> Fixture {
        let (capabilities, permission_mode) = (self.capabilities.clone(), self.permission_mode);
        let (model, dirs) = self.prepare();
        let editor = Editor::start(&mut dirs.command(), &capabilities);
        let session = editor.new_session(&dirs.workspace());
        if let Some(mode) = permission_mode {
            session.set_mode(mode).result();
        }
        Fixture {
            session,
            editor,
            model,
            dirs,
        }
    }
}
