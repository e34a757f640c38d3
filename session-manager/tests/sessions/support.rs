//! A sink that records, and agents with one trick each.

use std::sync::Arc;
use std::time::Duration;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Outcome};
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use session_manager::{Limits, Report, Scope, SessionSetup, SessionTree, Sink, Store, Task};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub(crate) const MINUTE: Duration = Duration::from_mins(1);

#[derive(Default)]
pub(crate) struct Recording {
    pub(crate) events: Mutex<Vec<AgentEvent>>,
    pub(crate) missed: Mutex<Vec<AgentEvent>>,
    pub(crate) behind: watch::Sender<bool>,
}

impl Sink for Recording {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        let mut behind = self.behind.subscribe();
        let is_behind = *behind.borrow();
        is_behind.then(|| async move { drop(behind.wait_for(|behind| !behind).await) }.boxed())
    }

    fn accept(&self, event: AgentEvent) {
        self.events.lock().push(event);
    }

    fn accept_missed(&self, event: AgentEvent) {
        self.missed.lock().push(event);
    }
}

impl Recording {
    /// Who ended and how, in order. The root has no id.
    pub(crate) fn ends(&self) -> Vec<(Option<SessionId>, Outcome)> {
        let events = self.events.lock().clone().into_iter();
        let ends = events.filter_map(|event| match event.into_parts() {
            (who, AgentEvent::StreamComplete(outcome)) => Some((who, outcome)),
            _ => None,
        });
        ends.collect()
    }

    /// The children in the order of their spawns.
    pub(crate) fn children(&self) -> Vec<SessionId> {
        let events = self.events.lock().clone().into_iter();
        let spawns = events.filter_map(|event| match event.into_parts().1 {
            AgentEvent::SpawnSessionStart(spawn) => Some(spawn.child_session_id),
            _ => None,
        });
        spawns.collect()
    }
}

pub(crate) async fn tree_with(change: impl FnOnce(&mut Limits)) -> (SessionTree, Arc<Recording>) {
    let mut limits = Limits::default();
    change(&mut limits);
    let store = Store::in_memory();
    let root = store.create(setup()).await.unwrap();
    open(&store, &root, limits)
}

/// A new session of `store`, whose children may have children.
pub(crate) async fn tree_in(store: &Store) -> (SessionTree, Arc<Recording>) {
    reopen(store, &store.create(setup()).await.unwrap())
}

pub(crate) fn reopen(store: &Store, root: &SessionId) -> (SessionTree, Arc<Recording>) {
    let mut limits = Limits::default();
    limits.max_depth = 2;
    open(store, root, limits)
}

pub(crate) async fn stored(store: &Store, session: &SessionId) -> Vec<AgentEvent> {
    let (mut history, mut events) = (store.history(session), Vec::new());
    while let Some(page) = history.next_page().await.unwrap() {
        events.extend(page.into_iter().map(|stored| stored.event));
    }
    events
}

/// The pieces of text among `events`, whoever said them.
pub(crate) fn texts(events: &[AgentEvent]) -> Vec<String> {
    let texts = events
        .iter()
        .filter_map(|event| match event.clone().into_parts().1 {
            AgentEvent::Text(text) => Some(text),
            _ => None,
        });
    texts.collect()
}

/// Has a child say `text`, and returns its handle.
pub(crate) async fn delegate(parent: &Scope, task: Task, text: &'static str) -> SessionId {
    let child = parent.spawn(task, async move |child| {
        say(&child, text).await;
        child.remember("said", &text);
        Outcome::Completed
    });
    let child = child.unwrap();
    child.wait().await;
    child.handle().clone()
}

pub(crate) async fn follow_up(parent: &Scope, handle: &SessionId) -> Task {
    let mut task = task();
    task.follows = Some(parent.past_child(handle).await.unwrap().unwrap());
    task
}

pub(crate) async fn notes(scope: &Scope, topic: &str) -> Vec<String> {
    scope.recall(topic).await.unwrap()
}

pub(crate) fn setup() -> SessionSetup {
    SessionSetup::new("lead", "/project")
}

pub(crate) fn open(
    store: &Store,
    root: &SessionId,
    limits: Limits,
) -> (SessionTree, Arc<Recording>) {
    let sink = Arc::new(Recording::default());
    let tree = SessionTree::new(store.clone(), root.clone(), limits, sink.clone());
    (tree, sink)
}

/// Runs a turn whose lead makes assertions. The tree catches panics, so this checks for one.
pub(crate) async fn turn(tree: &SessionTree, lead: impl AsyncFnOnce(Scope)) -> Report {
    let mut turn = tree.begin_turn(vec!["Go".into()]).unwrap();
    let mut reached_the_end = false;
    let run = turn.run(async |scope| {
        lead(scope).await;
        reached_the_end = true;
        Outcome::Completed
    });
    let report = timeout(1000 * MINUTE, run).await.unwrap().unwrap();
    assert!(reached_the_end, "the lead failed an assertion or hung");
    report
}

pub(crate) fn task() -> Task {
    Task::new("worker", "a job", "Do it")
}

pub(crate) async fn say(scope: &Scope, text: &str) {
    scope.emit(AgentEvent::Text(text.to_owned())).await;
}

pub(crate) async fn works_a_minute(scope: Scope) -> Outcome {
    say(&scope, "working").await;
    sleep(MINUTE).await;
    Outcome::Completed
}

pub(crate) async fn falls_silent(scope: Scope) -> Outcome {
    say(&scope, "half").await;
    scope.stop().cancelled().await;
    Outcome::Cancelled
}

pub(crate) async fn delegates_to_a_silent_child(scope: Scope) -> Outcome {
    scope.spawn(task(), falls_silent).unwrap().wait().await;
    Outcome::Completed
}

/// Lets every task run until it waits for something.
pub(crate) async fn settle() {
    sleep(Duration::from_millis(1)).await;
}
