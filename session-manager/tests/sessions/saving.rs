//! When and how a turn reaches the store, on simulated time.

use std::time::Duration;

use acp_schema::ToolCall;
use event_converter::{AgentEvent, Outcome};
use session_manager::{Store, StoreError};
use tokio::time::{Instant, sleep};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn text_is_merged_and_written_every_tenth_of_a_second() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let saved = async || texts(&stored(&store, lead.id()).await);
        say(&lead, "a").await;
        sleep(Duration::from_millis(95)).await;
        say(&lead, "b").await;
        assert!(saved().await.is_empty());

        sleep(Duration::from_millis(10)).await;
        assert_eq!(saved().await, ["ab"]);
        say(&lead, "c").await;
    })
    .await;

    let events = stored(&store, tree.id()).await;
    assert_eq!(texts(&events), ["ab", "c"]);
    assert_eq!(
        events.last(),
        Some(&AgentEvent::StreamComplete(Outcome::Completed))
    );
}

#[tokio::test(start_paused = true)]
async fn text_moves_past_other_speakers_text_and_nothing_else() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let mirror = lead.mirror(task()).unwrap();
        let child = mirror.scope();
        for (speaker, text) in [(&lead, "a"), (child, "1"), (&lead, "b"), (child, "2")] {
            say(speaker, text).await;
        }
        child.emit(ToolCall::new("t", "Read").into()).await;
        say(&lead, "c").await;
        lead.emit(AgentEvent::Thought("hm".into())).await;
        say(&lead, "d").await;
    })
    .await;

    assert_eq!(
        texts(&stored(&store, tree.id()).await),
        ["ab", "12", "c", "d"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_flood_is_written_at_once_and_in_bounded_batches() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    let start = Instant::now();
    turn(&tree, async |lead| {
        for _ in 0..50 {
            say(&lead, &"x".repeat(100_000)).await;
        }
    })
    .await;

    assert_eq!(start.elapsed(), Duration::ZERO);
    let sizes: Vec<_> = texts(&stored(&store, tree.id()).await)
        .iter()
        .map(String::len)
        .collect();
    assert_eq!(sizes.iter().sum::<usize>(), 5_000_000);
    assert!(sizes.iter().all(|size| *size <= 2_200_000), "{sizes:?}");
}

#[cfg(unix)]
#[tokio::test]
async fn an_event_that_json_cannot_carry_costs_only_itself() {
    use std::os::unix::ffi::OsStrExt;

    use serde_json::Value;

    let path = std::path::PathBuf::from(std::ffi::OsStr::from_bytes(b"/caf\xe9"));
    let too_deep = (0..200).fold(Value::Null, |inner, _| Value::Array(vec![inner]));
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let location = acp_schema::ToolCallLocation::new(path.clone());
        lead.emit(ToolCall::new("a", "Read").locations(vec![location]).into())
            .await;
        lead.emit(ToolCall::new("b", "Call").raw_input(too_deep).into())
            .await;
        let mut task = task();
        task.cwd = Some(path);
        delegate(&lead, task, "after").await;
    })
    .await;

    let events = stored(&store, tree.id()).await;
    let notices = events
        .iter()
        .filter(|it| matches!(it, AgentEvent::Notice(_)));
    assert_eq!(notices.count(), 2);
    assert_eq!(texts(&events), ["after"]);
}

#[tokio::test]
async fn one_tree_at_a_time_runs_a_session_and_the_next_gets_what_it_missed() {
    let folder = tempfile::tempdir().unwrap();
    let (first, first_sink) = tree_in(&Store::new(&folder)).await;
    let store = Store::new(&folder);
    let (second, sink) = reopen(&store, first.id());

    turn(&first, async |lead| {
        say(&lead, "first").await;
        let mut refused = second.begin_turn(vec!["Me too".into()]).unwrap();
        let refusal = refused.run(async |_| Outcome::Completed).await;
        assert_eq!(refusal, Err(StoreError::RunningElsewhere));
        assert_eq!(
            store.delete(first.id()).await,
            Err(StoreError::RunningElsewhere)
        );
    })
    .await;
    turn(&second, async |lead| say(&lead, "second").await).await;
    turn(&second, async |_| {}).await;

    assert_eq!(*sink.missed.lock(), *first_sink.events.lock());
    assert_eq!(texts(&sink.events.lock()), ["second"]);
}
