//! Notes, and more work for an earlier child.

use event_converter::{AgentEvent, Outcome};
use session_manager::{SpawnError, Store};

use crate::support::*;

#[tokio::test]
async fn notes_last_and_are_kept_apart_by_session_and_topic() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        lead.remember("said", &"one");
        lead.remember("other", &"aside");
        delegate(&lead, task(), "the child's").await;
        lead.remember("said", &"two");
        assert_eq!(notes(&lead, "said").await, ["one", "two"]);
    })
    .await;

    turn(&reopen(&store, tree.id()).0, async |lead| {
        assert_eq!(notes(&lead, "said").await, ["one", "two"]);
        lead.remember_only("said", &"summary");
        lead.remember("said", &"three");
        assert_eq!(notes(&lead, "said").await, ["summary", "three"]);
        assert_eq!(notes(&lead, "other").await, ["aside"]);
    })
    .await;
}

#[tokio::test]
async fn a_follow_up_continues_the_same_child_in_a_later_tree() {
    let store = Store::in_memory();
    let (tree, sink) = tree_in(&store).await;
    turn(&tree, async |lead| {
        drop(delegate(&lead, task(), "first").await)
    })
    .await;
    let handle = sink.children().remove(0);

    let (tree, sink) = reopen(&store, tree.id());
    turn(&tree, async |lead| {
        let answer = async || {
            lead.past_child(&handle)
                .await
                .unwrap()
                .unwrap()
                .report
                .unwrap()
                .text
        };
        assert_eq!(answer().await, "first");
        let child = lead.spawn(follow_up(&lead, &handle).await, async |child| {
            say(&child, &format!("I said {:?}", notes(&child, "said").await)).await;
            Outcome::Completed
        });
        child.unwrap().wait().await;
        assert_eq!(answer().await, r#"I said ["first"]"#);
    })
    .await;

    let is_second_round =
        |event: &_| matches!(event, AgentEvent::SpawnSessionStart(it) if it.round == 1);
    assert!(sink.events.lock().iter().any(is_second_round));
    let family = store.family(tree.id()).await.unwrap();
    assert_eq!(family.iter().map(|it| it.runs).collect::<Vec<_>>(), [2, 2]);
}

#[tokio::test(start_paused = true)]
async fn a_child_at_work_takes_no_follow_up_and_only_its_parent_knows_it() {
    let (tree, _) = tree_in(&Store::in_memory()).await;
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), falls_silent).unwrap();
        let more = follow_up(&lead, child.handle()).await;
        assert_eq!(more.follows.as_ref().unwrap().report, None);
        assert_eq!(
            lead.spawn(more, falls_silent).unwrap_err(),
            SpawnError::StillRunning
        );

        let sibling = lead.mirror(task()).unwrap();
        assert_eq!(sibling.scope().past_child(child.handle()).await, Ok(None));
        assert_eq!(lead.past_child(lead.id()).await, Ok(None));
    })
    .await;
}
