//! A program that uses every public Rust item of the releases. The test is that it compiles.

#![expect(dead_code, reason = "compiling this is the test")]

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use acp_schema::{
    AnnotatedObject, ClientCapabilities, ContentBlock, ContentChunk, Cost, Meta, Plan,
    PromptRequest, PromptResponse, RequestPermissionRequest, SessionId, SessionInfoUpdate,
    SessionNotification, SessionUpdate, ToolCall, ToolCallId, ToolCallProgress, ToolCallStart,
    ToolCallUpdate, UsageUpdate,
};
use acp_server::config::{Config, ConfigError};
use acp_server::protocol::Server;
use event_converter::{
    AgentEvent, Anomaly, Converter, DisplayMode, Outcome, Output, SpawnSessionStart, SubAgentEvent,
    UnknownDisplayMode, Usage,
};
use futures::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use session_manager::{
    Child, ChildState, Countdown, History, Limits, Mirror, Page, PastChild, Pause, Report, Scope,
    SessionSetup, SessionTree, Sink, SpawnError, Store, StoreError, StoredEvent, StoredSession,
    Task, Turn, TurnError,
};
use subagent_meta::{EntryCounter, SubagentSessionInfo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

/// Calls each function from one with the released signature. Generics go in square brackets.
macro_rules! functions {
    ($($($path:ident)::+ $([$($generics:tt)*])? ($($name:ident: $type:ty),*) $(-> $result:ty)?;)+) => {$(
        const _: () = {
            fn call $(<$($generics)*>)? ($($name: $type),*) $(-> $result)? {
                $($path)::+($($name),*)
            }
        };
    )+};
}

/// Requires public fields of exactly these types.
macro_rules! fields {
    ($($owner:ident { $($name:ident: $type:ty),+ })+) => {$($(
        const _: fn(&mut $owner) -> *mut $type = |owner| &raw mut owner.$name;
    )+)+};
}

/// Requires unit variants, and tuple variants that can be built from exactly this type.
macro_rules! variants {
    ($($owner:ident { $($name:ident $(($type:ty))?),+ })+) => {$($(
        const _: variants!(@type $owner $($type)?) = $owner::$name;
    )+)+};
    (@type $owner:ident) => { $owner };
    (@type $owner:ident $type:ty) => { fn($type) -> $owner };
}

/// Requires the traits in square brackets of each type that follows them.
macro_rules! traits {
    ($([$($bounds:tt)+] $($type:ty),+;)+) => {$(
        const _: () = {
            const fn implements<T: $($bounds)+>() {}
            $(implements::<$type>();)+
        };
    )+};
}

type Stored<T> = Result<T, StoreError>;

// acp-schema

traits! {
    [AnnotatedObject] ClientCapabilities, ContentChunk, Plan, PromptRequest, PromptResponse,
        RequestPermissionRequest, SessionInfoUpdate, SessionNotification, ToolCall, ToolCallUpdate,
        UsageUpdate;
}

const _: fn(ToolCallStart, ToolCallProgress) -> (ToolCall, ToolCallUpdate) = |a, b| (a, b);

struct Annotated(Option<Meta>);

impl AnnotatedObject for Annotated {
    fn field_meta(&self) -> Option<&Meta> {
        self.0.as_ref()
    }

    fn with_field_meta(self, meta: Option<Meta>) -> Self {
        Self(meta)
    }
}

// subagent-meta

#[test]
fn the_meta_keys_keep_their_values() {
    use subagent_meta::*;
    let keys: [&'static str; 3] = [
        SUBAGENT_SESSION_INFO_META_KEY,
        SUBAGENT_SESSION_ID_META_KEY,
        TOOL_NAME_META_KEY,
    ];
    assert_eq!(
        keys,
        ["subagent_session_info", "subagent_session_id", "tool_name"]
    );
}

functions! {
    subagent_meta::build_subagent_meta(info: &SubagentSessionInfo, tool: Option<&str>) -> Option<Meta>;
    SubagentSessionInfo::new(id: impl Into<SessionId>, start: usize) -> SubagentSessionInfo;
    SubagentSessionInfo::message_end_index(it: SubagentSessionInfo, end: Option<usize>) -> SubagentSessionInfo;
    SubagentSessionInfo::from_meta(meta: &Meta) -> Option<SubagentSessionInfo>;
    EntryCounter::count(it: &EntryCounter) -> usize;
    EntryCounter::last_index(it: &EntryCounter) -> Option<usize>;
    EntryCounter::record(it: &mut EntryCounter, update: &SessionUpdate);
    EntryCounter::record_tool_call(it: &mut EntryCounter, id: &ToolCallId);
    EntryCounter::forget_tool_calls(it: &mut EntryCounter);
}

fields! {
    SubagentSessionInfo { session_id: SessionId, message_start_index: usize, message_end_index: Option<usize> }
}

traits! {
    [Debug + Clone + Send + Sync + Unpin] EntryCounter, SubagentSessionInfo;
    [Default] EntryCounter;
    [Eq + Serialize + DeserializeOwned] SubagentSessionInfo;
}

// event-converter

functions! {
    event_converter::one_line(text: &str) -> String;
    AgentEvent::from_child(it: AgentEvent, child: impl Into<SessionId>) -> AgentEvent;
    AgentEvent::into_parts(it: AgentEvent) -> (Option<SessionId>, AgentEvent);
    Converter::new(root: impl Into<SessionId>, mode: DisplayMode, client: &ClientCapabilities) -> Converter;
    Converter::mode(it: &Converter) -> DisplayMode;
    Converter::usage(it: &Converter) -> &Usage;
    Converter::push(it: &mut Converter, event: AgentEvent, now: Duration) -> Vec<Output>;
    Converter::replay(it: &mut Converter, event: AgentEvent) -> Vec<Output>;
    Converter::next_deadline(it: &Converter) -> Option<Duration>;
    Converter::tick(it: &mut Converter, now: Duration) -> Vec<Output>;
    Converter::reset(it: &mut Converter) -> Vec<Output>;
    Converter::cleanup(it: &mut Converter) -> Vec<Output>;
    Converter::request_session['a](it: &'a Converter, agent: &SessionId) -> &'a SessionId;
    Converter::permission_row(it: &Converter, agent: &SessionId, call: &ToolCallId) -> Option<(SessionId, ToolCallUpdate)>;
    Converter::has_child(it: &Converter, child: &SessionId) -> bool;
    Converter::set_loaded(it: &mut Converter, child: &SessionId, is_loaded: bool);
    Converter::suspend(it: &mut Converter) -> Vec<Output>;
    Converter::restate(it: &Converter, is_running_here: bool) -> Vec<Output>;
    Converter::aside(it: &mut Converter, text: &str) -> Vec<Output>;
    DisplayMode::name(it: DisplayMode) -> &'static str;
    DisplayMode::resolve(it: DisplayMode, client_has_subagents: bool) -> DisplayMode;
    Outcome::label(it: &Outcome) -> &'static str;
    SpawnSessionStart::new(child: impl Into<SessionId>, source: impl Into<String>, description: impl Into<String>, prompt: impl Into<String>) -> SpawnSessionStart;
    Usage::new(input: u64, output: u64) -> Usage;
    Usage::total_tokens(it: &Usage) -> u64;
    Usage::add(it: &mut Usage, more: &Usage);
    Usage::summary(it: &Usage) -> Option<String>;
    Usage::tokens(it: &Usage) -> Option<acp_schema::Usage>;
}

fields! {
    SpawnSessionStart {
        child_session_id: SessionId, source_name: String, description: String, prompt: String,
        background: bool, round: u32, tool_call_id: Option<ToolCallId>, cwd: Option<PathBuf>
    }
    SubAgentEvent { child_session_id: SessionId, event: Box<AgentEvent> }
    Usage { input_tokens: u64, output_tokens: u64, cost: Option<Cost>, context: Option<(u64, u64)> }
}

variants! {
    AgentEvent {
        Prompt(Vec<ContentBlock>), Titled(String), Text(String), Thought(String), Notice(String),
        Plan(Plan), Usage(Box<Usage>), ToolCallStart(Box<ToolCallStart>),
        ToolCallProgress(Box<ToolCallProgress>), PermissionAsked(ToolCallId),
        PermissionAnswered(ToolCallId), SpawnSessionStart(SpawnSessionStart),
        SubAgentEvent(SubAgentEvent), StreamComplete(Outcome)
    }
    Anomaly { UnknownChild(SessionId), LateEvent(SessionId), RepeatedSpawn(SessionId), InvalidChildId(SessionId) }
    DisplayMode { Auto, Legacy, Inline, ToolBox, Zed, Native }
    Outcome {
        Completed, MaxTokens, MaxSteps, Refusal, Failed(String), TimedOut, Cancelled, Interrupted,
        RunningElsewhere
    }
    Output { Notify(Box<SessionNotification>), Anomaly(Anomaly) }
}

const _: fn(SessionId, ToolCallId) -> Anomaly =
    |session, call| Anomaly::UnknownToolCall { session, call };
const _: &[DisplayMode] = DisplayMode::ALL;

traits! {
    [Debug + Clone + Send + Sync + Unpin] Converter;
    [Debug + Clone + PartialEq + Send + Sync + Unpin] AgentEvent, Anomaly, DisplayMode, Outcome,
        Output, SpawnSessionStart, SubAgentEvent, UnknownDisplayMode, Usage;
    [Serialize + DeserializeOwned] AgentEvent, Outcome, SpawnSessionStart, SubAgentEvent, Usage;
    [Eq + Display] Anomaly, DisplayMode, Outcome, UnknownDisplayMode;
    [Error] Anomaly, UnknownDisplayMode;
    [Default] DisplayMode, Usage;
    [Copy + Hash + FromStr<Err = UnknownDisplayMode>] DisplayMode;
    [From<Usage> + From<ToolCallStart> + From<ToolCallProgress>] AgentEvent;
}

// session-manager

functions! {
    Child::id(it: &Child) -> &SessionId;
    Child::handle(it: &Child) -> &SessionId;
    Child::cancel(it: &Child);
    Child::report(it: &Child) -> Option<Report>;
    Child::wait(it: &Child) -> impl Future<Output = Report> + Send;
    Countdown::new(limit: Duration) -> Countdown;
    Countdown::restart(it: &Countdown);
    Countdown::pause(it: &Countdown) -> Pause<'_>;
    Countdown::expired(it: &Countdown) -> impl Future<Output = ()> + Send;
    History::next_page(it: &mut History) -> impl Future<Output = Stored<Option<Vec<StoredEvent>>>> + Send;
    Mirror::scope(it: &Mirror) -> &Scope;
    Mirror::handle(it: &Mirror) -> &SessionId;
    Mirror::end(it: Mirror, outcome: Outcome) -> impl Future<Output = ()> + Send;
    Scope::id(it: &Scope) -> &SessionId;
    Scope::depth(it: &Scope) -> u32;
    Scope::limits(it: &Scope) -> &Limits;
    Scope::stop(it: &Scope) -> &CancellationToken;
    Scope::emit(it: &Scope, event: AgentEvent) -> impl Future<Output = ()> + Send;
    Scope::heartbeat(it: &Scope);
    Scope::waiting(it: &Scope) -> Pause<'_>;
    Scope::can_delegate(it: &Scope) -> bool;
    Scope::spawn[F: Future<Output = Outcome> + Send + 'static](it: &Scope, task: Task, agent: impl FnOnce(Scope) -> F + Send + 'static) -> Result<Child, SpawnError>;
    Scope::mirror(it: &Scope, task: Task) -> Result<Mirror, SpawnError>;
    Scope::remember(it: &Scope, topic: &str, note: &impl Serialize);
    Scope::remember_only(it: &Scope, topic: &str, note: &impl Serialize);
    Scope::recall[T: DeserializeOwned + Send + 'static](it: &Scope, topic: &str) -> impl Future<Output = Stored<Vec<T>>> + Send;
    Scope::past_child(it: &Scope, handle: &SessionId) -> impl Future<Output = Stored<Option<PastChild>>> + Send;
    SessionSetup::new(agent: impl Into<String>, cwd: impl Into<PathBuf>) -> SessionSetup;
    SessionTree::new(store: Store, root: SessionId, limits: Limits, sink: Arc<dyn Sink>) -> SessionTree;
    SessionTree::id(it: &SessionTree) -> &SessionId;
    SessionTree::begin_turn(it: &SessionTree, prompt: Vec<ContentBlock>) -> Result<Turn, TurnError>;
    SessionTree::cancel(it: &SessionTree, session: &SessionId) -> bool;
    SessionTree::child_state(it: &SessionTree, child: &SessionId) -> Option<ChildState>;
    SessionTree::save(it: &SessionTree) -> impl Future<Output = Stored<()>> + Send;
    SessionTree::close(it: &SessionTree) -> impl Future<Output = Stored<()>> + Send + use<>;
    SessionTree::recall[T: DeserializeOwned + Send + 'static](it: &SessionTree, topic: &str) -> impl Future<Output = Stored<Vec<T>>> + Send;
    SessionTree::replay(it: &SessionTree, session: &SessionId, sink: &dyn Sink, joined: impl FnOnce(bool) + Send) -> impl Future<Output = Stored<()>> + Send;
    Store::new(folder: impl AsRef<Path>) -> Store;
    Store::in_memory() -> Store;
    Store::path(it: &Store) -> Option<&Path>;
    Store::check(it: &Store) -> impl Future<Output = Stored<()>> + Send;
    Store::create(it: &Store, setup: SessionSetup) -> impl Future<Output = Stored<SessionId>> + Send;
    Store::set_up(it: &Store, id: &SessionId, setup: SessionSetup) -> impl Future<Output = Stored<()>> + Send;
    Store::find(it: &Store, id: &SessionId) -> impl Future<Output = Stored<StoredSession>> + Send;
    Store::family(it: &Store, id: &SessionId) -> impl Future<Output = Stored<Vec<StoredSession>>> + Send;
    Store::list(it: &Store, cwd: Option<&Path>, cursor: Option<&str>) -> impl Future<Output = Stored<Page>> + Send;
    Store::delete(it: &Store, id: &SessionId) -> impl Future<Output = Stored<()>> + Send;
    Store::fork(it: &Store, id: &SessionId, setup: SessionSetup) -> impl Future<Output = Stored<SessionId>> + Send;
    Store::history(it: &Store, session: &SessionId) -> History;
    Task::new(agent: impl Into<String>, description: impl Into<String>, prompt: impl Into<String>) -> Task;
    Turn::stop(it: &Turn) -> &CancellationToken;
    Turn::run[F: Future<Output = Outcome>](it: &mut Turn, agent: impl FnOnce(Scope) -> F) -> impl Future<Output = Stored<Report>>;
    Turn::run[F: Future<Output = Outcome> + Send](it: &mut Turn, agent: impl FnOnce(Scope) -> F + Send) -> impl Future<Output = Stored<Report>> + Send;
}

fields! {
    Limits {
        max_depth: u32, max_concurrent: u32, max_per_turn: u32, max_steps: u32,
        idle_timeout: Duration, tool_timeout: Duration
    }
    Page { sessions: Vec<StoredSession>, next_cursor: Option<String> }
    PastChild { agent: String, report: Option<Report> }
    Report { outcome: Outcome, text: String }
    SessionSetup { agent: String, model: Option<String>, cwd: PathBuf, additional_directories: Vec<PathBuf> }
    StoredEvent { at: SystemTime, event: AgentEvent }
    StoredSession {
        id: SessionId, parent_id: Option<SessionId>, root_id: SessionId, setup: SessionSetup,
        title: Option<String>, created_at: SystemTime, updated_at: SystemTime, runs: u32,
        worked: Duration, is_running: bool, outcome: Option<Outcome>
    }
    Task {
        agent: String, description: String, prompt: String, background: bool,
        follows: Option<PastChild>, cwd: Option<PathBuf>, tool_call_id: Option<ToolCallId>
    }
}

variants! {
    ChildState { Queued, Active, Running, Ended(Outcome) }
    SpawnError { TooDeep(u32), TooMany(u32), StillRunning, Stopped }
    StoreError { NotFound(SessionId), RunningElsewhere, InvalidCursor, Full(PathBuf), ReadOnly(PathBuf) }
    TurnError { Busy, Closed }
}

/// The variants that a user can match and cannot build.
fn match_store_error(error: StoreError) {
    match error {
        StoreError::NotARoot { child, root, .. } => drop::<[SessionId; 2]>([child, root]),
        StoreError::TooNew { path, version, .. } => drop::<(PathBuf, i64)>((path, version)),
        StoreError::Corrupt { path, detail, .. } | StoreError::Unavailable { path, detail, .. } => {
            drop::<(PathBuf, String)>((path, detail));
        }
        _ => {}
    }
}

struct LeastSink;

impl Sink for LeastSink {
    fn accept(&self, _: AgentEvent) {}
}

struct WholeSink;

impl Sink for WholeSink {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }

    fn accept(&self, _: AgentEvent) {}

    fn accept_missed(&self, _: AgentEvent) {}
}

fn closure_as_sink(sink: impl Fn(AgentEvent) + Send + Sync + 'static) -> Arc<dyn Sink> {
    Arc::new(sink)
}

traits! {
    [Debug + Send + Sync + Unpin] Countdown, History, Mirror, Pause<'static>, Turn;
    [Debug + Clone + Send + Sync + Unpin] Child, Scope, SessionTree, Store;
    [Debug + Clone + PartialEq + Send + Sync + Unpin] StoredEvent;
    [Debug + Clone + Eq + Send + Sync + Unpin] ChildState, Limits, Page, PastChild, Report,
        SessionSetup, SpawnError, StoreError, StoredSession, Task, TurnError;
    [Error] SpawnError, StoreError, TurnError;
    [Copy + Default] Limits;
    [Send + Sync] Arc<dyn Sink>;
}

// acp-server

functions! {
    acp_server::cli::main() -> ExitCode;
    Config::load(path: Option<&Path>) -> Result<Config, ConfigError>;
    Config::from_yaml(text: &str) -> Result<Config, ConfigError>;
    Config::with_lead(it: Config, name: &str) -> Result<Config, ConfigError>;
    Config::with_display_mode(it: Config, mode: DisplayMode) -> Config;
    Server::new(config: Result<Config, ConfigError>, store: Store) -> Server;
    Server::serve(it: Server, input: impl AsyncRead + Send + Unpin + 'static, output: impl AsyncWrite + Send + Unpin + 'static, shutdown: impl Future<Output = ()> + Send) -> impl Future<Output = io::Result<()>> + Send;
}

traits! {
    [Debug + Send + Sync + Unpin] Config, ConfigError, Server;
    [Clone] Config, ConfigError;
    [Eq + Error] ConfigError;
}
