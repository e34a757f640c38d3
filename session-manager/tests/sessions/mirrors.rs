//! Children that an agent runs by itself.

use event_converter::Outcome;
use session_manager::SpawnError;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn a_mirror_is_outside_the_limits_and_is_stored_like_any_child() {
    let (tree, _) = tree_with(|limits| (limits.max_depth, limits.max_per_turn) = (0, 0)).await;
    turn(&tree, async |lead| {
        let mirror = lead.mirror(task()).unwrap();
        let handle = mirror.handle().clone();
        sleep(60 * MINUTE).await;
        say(mirror.scope(), "found").await;
        mirror.end(Outcome::Completed).await;

        let past = lead.past_child(&handle).await.unwrap().unwrap();
        let report = past.report.unwrap();
        assert_eq!(
            (report.outcome, &*report.text),
            (Outcome::Completed, "found")
        );
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_mirror_that_is_dropped_or_cancelled_ends_once_after_its_own() {
    let (tree, sink) = tree_with(|_| {}).await;
    turn(&tree, async |lead| {
        drop(lead.mirror(task()).unwrap());
        settle().await;
        let outer = lead.mirror(task()).unwrap();
        let inner = outer.scope().mirror(task()).unwrap();
        tree.cancel(outer.scope().id());
        settle().await;
        say(inner.scope(), "too late").await;
        outer.end(Outcome::Completed).await;
    })
    .await;

    let cancelled = [0, 2, 1].map(|n| (Some(sink.children()[n].clone()), Outcome::Cancelled));
    assert_eq!(sink.ends()[..3], cancelled);
    assert_eq!(sink.ends()[3..], [(None, Outcome::Completed)]);
    assert!(texts(&sink.events.lock()).is_empty());
}

#[tokio::test]
async fn mirrors_are_bounded_in_depth_and_in_number() {
    let (tree, _) = tree_with(|_| {}).await;
    turn(&tree, async |lead| {
        let mut chain = vec![lead.mirror(task()).unwrap()];
        let refusal = loop {
            match chain.last().unwrap().scope().mirror(task()) {
                Ok(mirror) => chain.push(mirror),
                Err(refusal) => break refusal,
            }
        };
        assert_eq!((chain.len(), refusal), (16, SpawnError::TooDeep(16)));
        let more = std::iter::from_fn(|| lead.mirror(task()).ok());
        assert_eq!(more.take(1000).count(), 256 - 16);
    })
    .await;
}
