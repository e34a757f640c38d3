//! Reading the log back, also while it grows.

use std::sync::Arc;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Outcome};
use futures::future::BoxFuture;
use session_manager::{Limits, Scope, SessionTree, Sink, Store};

use crate::support::*;

/// Says the numbers, with a notice after each so that none is merged.
async fn count(scope: &Scope, numbers: std::ops::Range<u32>) {
    for number in numbers {
        say(scope, &number.to_string()).await;
        scope.emit(AgentEvent::Notice("next".into())).await;
    }
}

/// What a replay gives, and how many events the live sink had had when it joined.
async fn replay(
    tree: &SessionTree,
    session: &SessionId,
    live: &Recording,
) -> (Vec<AgentEvent>, usize) {
    let (sink, mut seen) = (Recording::default(), 0);
    let joined = |_| seen = live.events.lock().len();
    tree.replay(session, &sink, joined).await.unwrap();
    (sink.events.into_inner(), seen)
}

#[tokio::test]
async fn a_replay_beside_a_running_turn_joins_it_with_nothing_lost_or_doubled() {
    let (tree, live) = tree_in(&Store::in_memory()).await;
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), async |child| {
            for start in (0..)
                .step_by(10)
                .take_while(|_| !child.stop().is_cancelled())
                .take(300)
            {
                count(&child, start..start + 10).await;
                tokio::task::yield_now().await;
            }
            Outcome::Completed
        });
        let child = child.unwrap();
        loop {
            let has_ended = child.report().is_some();
            let (replayed, seen) = replay(&tree, tree.id(), &live).await;
            assert!(replayed == live.events.lock()[..seen]);
            let (replayed, seen) = replay(&tree, child.id(), &live).await;
            assert!(texts(&replayed) == texts(&live.events.lock()[..seen]));
            if has_ended {
                break;
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_childs_history_has_its_ancestors_and_descendants_but_no_sibling() {
    let store = Store::in_memory();
    let (tree, sink) = tree_in(&store).await;
    turn(&tree, async |lead| {
        say(&lead, "root").await;
        let mut line = vec![lead.mirror(task()).unwrap()];
        for text in ["parent", "self", "child"] {
            let scope = line.last().unwrap().scope().clone();
            say(&scope, text).await;
            line.push(scope.mirror(task()).unwrap());
        }
        say(line[0].scope().mirror(task()).unwrap().scope(), "sibling").await;
    })
    .await;

    let history = stored(&store, &sink.children()[1]).await;
    assert_eq!(texts(&history), ["parent", "self", "child"]);
}

#[tokio::test]
async fn pages_are_bounded_and_together_hold_every_event_once() {
    let store = Store::in_memory();
    let (tree, sink) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let mirror = lead.mirror(task()).unwrap();
        count(mirror.scope(), 0..1100).await;
        for _ in 0..10 {
            mirror
                .scope()
                .emit(AgentEvent::Notice("x".repeat(50_000)))
                .await;
        }
    })
    .await;

    let all = sink.events.lock().clone();
    let child = sink.children().remove(0);
    for (session, expected) in [(tree.id(), &all[..]), (&child, &all[2..all.len() - 1])] {
        assert!(stored(&store, session).await == expected);
        let mut history = store.history(session);
        while let Some(page) = history.next_page().await.unwrap() {
            let sizes = page
                .iter()
                .map(|it| serde_json::to_string(&it.event).unwrap().len());
            assert!(page.len() <= 1000 && sizes.sum::<usize>() < 250_000);
        }
    }
}

/// Is behind for ever once it has had one missed event.
#[derive(Default)]
struct Stalling(Recording);

impl Sink for Stalling {
    fn backlog(&self) -> Option<BoxFuture<'_, ()>> {
        self.0.backlog()
    }

    fn accept(&self, _: AgentEvent) {}

    fn accept_missed(&self, event: AgentEvent) {
        self.0.behind.send_replace(true);
        self.0.accept(event);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancel_stops_the_missed_events_only_between_turns() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    for text in ["first", "second"] {
        turn(&tree, async |lead| {
            drop(delegate(&lead, task(), text).await)
        })
        .await;
    }
    let sink = Arc::new(Stalling::default());
    let late = SessionTree::new(store, tree.id().clone(), Limits::default(), sink.clone());

    let mut turn = late.begin_turn(vec!["Go".into()]).unwrap();
    let (report, ()) = tokio::join!(turn.run(async |_| Outcome::Completed), async {
        settle().await;
        late.cancel(late.id());
    });

    assert_eq!(report.unwrap().outcome, Outcome::Cancelled);
    assert_eq!(texts(&sink.0.events.lock()), ["first"]);
    assert_eq!(sink.0.ends().len(), 2);
}
