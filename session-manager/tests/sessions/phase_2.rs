//! RFC-0027 phase 2: the child lifecycle and its limits, on simulated time.

use std::future::pending;
use std::time::Duration;

use acp_schema::ToolCall;
use event_converter::Outcome;
use futures::future::join_all;
use session_manager::{ChildState, Countdown, Scope, SpawnError, TurnError};
use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test]
async fn ids_are_distinct_and_in_time_order() {
    let (store, mut ids) = (session_manager::Store::in_memory(), Vec::new());
    for _ in 0..1000 {
        ids.push(store.create(setup()).await.unwrap().to_string());
    }
    assert!(ids.is_sorted_by(|earlier, later| earlier < later));
}

#[tokio::test(start_paused = true)]
async fn a_child_is_queued_then_active_then_running_then_ended() {
    let (tree, _) = tree_with(|limits| limits.max_concurrent = 1).await;
    turn(&tree, async |lead| {
        lead.spawn(task(), works_a_minute).unwrap();
        let slow_starter = async |scope| {
            sleep(MINUTE).await;
            works_a_minute(scope).await
        };
        let child = lead.spawn(task(), slow_starter).unwrap();
        let ended = ChildState::Ended(Outcome::Completed);
        for state in [
            ChildState::Queued,
            ChildState::Active,
            ChildState::Running,
            ended,
        ] {
            settle().await;
            assert_eq!(tree.child_state(child.id()), Some(state));
            sleep(MINUTE).await;
        }
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn tasks_past_max_concurrent_queue_and_do_not_time_out_there() {
    let (tree, _) = tree_with(|limits| limits.max_concurrent = 2).await;
    let start = Instant::now();
    turn(&tree, async |lead| {
        let children = (0..20).map(|_| lead.spawn(task(), works_a_minute).unwrap());
        let reports = join_all(children.map(async |child| child.wait().await)).await;
        assert!(
            reports
                .iter()
                .all(|report| report.outcome == Outcome::Completed)
        );
    })
    .await;
    assert_eq!(start.elapsed(), 10 * MINUTE);
}

#[tokio::test(start_paused = true)]
async fn max_concurrent_is_for_each_parent_so_nesting_cannot_deadlock() {
    let (tree, _) = tree_with(|limits| (limits.max_concurrent, limits.max_depth) = (1, 2)).await;
    turn(&tree, async |lead| {
        let middle = async |scope: Scope| {
            scope
                .spawn(task(), works_a_minute)
                .unwrap()
                .wait()
                .await
                .outcome
        };
        assert_eq!(
            lead.spawn(task(), middle).unwrap().wait().await.outcome,
            Outcome::Completed
        );
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_child_at_max_depth_cannot_delegate() {
    let (tree, _) = tree_with(|_| {}).await;
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), async |scope: Scope| {
            assert!(!scope.can_delegate());
            assert_eq!(
                scope.spawn(task(), falls_silent).unwrap_err(),
                SpawnError::TooDeep(1)
            );
            Outcome::Completed
        });
        assert_eq!(child.unwrap().wait().await.outcome, Outcome::Completed);
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn max_per_turn_counts_the_whole_tree_and_starts_again_each_turn() {
    let (tree, sink) = tree_with(|limits| (limits.max_per_turn, limits.max_depth) = (2, 2)).await;
    for _ in 0..2 {
        turn(&tree, async |lead| {
            lead.spawn(task(), delegates_to_a_silent_child).unwrap();
            settle().await;
            assert_eq!(
                lead.spawn(task(), falls_silent).unwrap_err(),
                SpawnError::TooMany(2)
            );
        })
        .await;
    }
    assert_eq!(sink.children().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_silent_child_times_out_with_its_partial_text_and_its_waiting_parent_does_not() {
    let (tree, sink) = tree_with(|limits| limits.max_depth = 2).await;
    let start = Instant::now();
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), async |scope: Scope| {
            sleep(4 * MINUTE).await;
            let report = scope.spawn(task(), falls_silent).unwrap().wait().await;
            assert_eq!((report.outcome, &*report.text), (Outcome::TimedOut, "half"));
            Outcome::Completed
        });
        assert_eq!(child.unwrap().wait().await.outcome, Outcome::Completed);
    })
    .await;
    assert_eq!(start.elapsed(), 9 * MINUTE);
    assert_eq!(sink.ends().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn the_idle_clock_restarts_with_each_event_and_stops_during_a_wait() {
    let (tree, sink) = tree_with(|_| {}).await;
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), async |scope: Scope| {
            sleep(4 * MINUTE).await;
            scope.heartbeat();
            sleep(4 * MINUTE).await;
            say(&scope, "a").await;
            let for_the_user = scope.waiting();
            sleep(60 * MINUTE).await;
            drop(for_the_user);
            sleep(4 * MINUTE).await;
            say(&scope, "b").await;
            Outcome::Completed
        });
        sleep(70 * MINUTE).await;
        sink.behind.send_replace(true);
        sleep(60 * MINUTE).await;
        sink.behind.send_replace(false);
        let report = child.unwrap().wait().await;
        assert_eq!((report.outcome, &*report.text), (Outcome::Completed, "ab"));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_countdown_leaves_out_overlapping_pauses() {
    let (countdown, start) = (Countdown::new(20 * MINUTE), Instant::now());
    let pause_between = async |from: u32, to: u32| {
        sleep(from * MINUTE).await;
        let _pause = countdown.pause();
        sleep((to - from) * MINUTE).await;
    };
    let expiry = async {
        countdown.expired().await;
        start.elapsed()
    };
    let (expired_after, ..) = tokio::join!(expiry, pause_between(5, 40), pause_between(10, 45));
    assert_eq!(expired_after, 60 * MINUTE);
}

#[tokio::test(start_paused = true)]
async fn cancelling_a_child_ends_its_descendants_first_and_nobody_else() {
    let (tree, sink) = tree_with(|limits| limits.max_depth = 2).await;
    turn(&tree, async |lead| {
        let doomed = lead.spawn(task(), delegates_to_a_silent_child).unwrap();
        let sibling = lead.spawn(task(), works_a_minute).unwrap();
        settle().await;
        assert!(tree.cancel(doomed.id()));
        assert!(!tree.cancel(&"nobody".into()));
        sibling.wait().await;
    })
    .await;
    let [doomed, sibling, grandchild] = sink.children().try_into().unwrap();
    assert_eq!(
        sink.ends(),
        [
            (Some(grandchild), Outcome::Cancelled),
            (Some(doomed), Outcome::Cancelled),
            (Some(sibling), Outcome::Completed),
            (None, Outcome::Completed),
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_cancel_ends_everything_at_once_while_the_sink_is_behind_and_starts_nothing() {
    let (tree, sink) = tree_with(|limits| limits.max_concurrent = 1).await;
    sink.behind.send_replace(true);
    let start = Instant::now();
    let report = turn(&tree, async |lead| {
        lead.spawn(task(), falls_silent).unwrap();
        let queued = lead.spawn(task(), works_a_minute).unwrap();
        sleep(MINUTE).await;
        tree.cancel(tree.id());
        assert_eq!(queued.wait().await.text, "");
        assert_eq!(
            lead.spawn(task(), falls_silent).unwrap_err(),
            SpawnError::Stopped
        );
    })
    .await;
    assert_eq!(
        (report.outcome, start.elapsed()),
        (Outcome::Cancelled, MINUTE)
    );
    let outcomes: Vec<_> = sink
        .ends()
        .into_iter()
        .map(|(_, outcome)| outcome)
        .collect();
    assert_eq!(outcomes, vec![Outcome::Cancelled; 3]);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_hangs_or_panics_ends_and_its_parent_goes_on() {
    let (tree, _) = tree_with(|_| {}).await;
    turn(&tree, async |lead| {
        let start = Instant::now();
        let deaf = lead.spawn(task(), async |_| pending().await).unwrap();
        assert_eq!(deaf.wait().await.outcome, Outcome::TimedOut);
        assert_eq!(start.elapsed(), 5 * MINUTE + Duration::from_secs(2));

        let broken = lead.spawn(task(), async |_| panic!("a bug")).unwrap();
        assert!(matches!(broken.wait().await.outcome, Outcome::Failed(_)));
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn the_answer_is_what_follows_the_last_tool_call() {
    let (tree, _) = tree_with(|_| {}).await;
    for (last_words, outcome, expected) in [
        (Some("Found it."), Outcome::Completed, "Found it."),
        (None, Outcome::Completed, ""),
        (None, Outcome::MaxSteps, "Let me look."),
    ] {
        turn(&tree, async |lead| {
            let child = lead.spawn(task(), async move |scope: Scope| {
                say(&scope, "Let me look.").await;
                scope.emit(ToolCall::new("t", "Read").into()).await;
                if let Some(text) = last_words {
                    say(&scope, text).await;
                }
                outcome
            });
            assert_eq!(child.unwrap().wait().await.text, expected);
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_session_has_one_turn_at_a_time_and_none_after_its_close() {
    let (tree, sink) = tree_with(|_| {}).await;
    let mut first = tree.begin_turn(Vec::new()).unwrap();
    assert_eq!(tree.begin_turn(Vec::new()).unwrap_err(), TurnError::Busy);
    tokio::spawn(async move { first.run(delegates_to_a_silent_child).await });
    settle().await;

    tokio::time::timeout(MINUTE, tree.close())
        .await
        .unwrap()
        .unwrap();
    let child = sink.children().pop();
    assert_eq!(
        sink.ends(),
        [(child, Outcome::Cancelled), (None, Outcome::Cancelled)]
    );
    assert_eq!(tree.begin_turn(Vec::new()).unwrap_err(), TurnError::Closed);
}

#[tokio::test(start_paused = true)]
async fn a_prompt_right_after_a_cancel_runs_when_the_cancelled_turn_has_ended() {
    let (tree, sink) = tree_with(|_| {}).await;
    let mut slow_to_stop = tree.begin_turn(Vec::new()).unwrap();
    tokio::spawn(async move { slow_to_stop.run(async |_| pending().await).await });
    settle().await;

    tree.cancel(tree.id());
    turn(&tree, async |_| {
        assert_eq!(sink.ends(), [(None, Outcome::Cancelled)])
    })
    .await;
}
