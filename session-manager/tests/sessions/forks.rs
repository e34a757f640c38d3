//! Copies of a tree.

use event_converter::{AgentEvent, Outcome};
use session_manager::{Store, StoreError};

use crate::support::*;

#[tokio::test]
async fn a_fork_is_the_same_tree_under_new_ids() {
    let store = Store::in_memory();
    let (tree, sink) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), async |child| {
            delegate(&child, task(), "\"deep\" é\n").await;
            Outcome::Failed("boom".into())
        });
        child.unwrap().wait().await;
        delegate(&lead, task(), r#"{"spawn_session_start":1}"#).await;
    })
    .await;

    let fork = store.fork(tree.id(), setup()).await.unwrap();

    let mut copied = format!("{:?}", stored(&store, &fork).await);
    let (old, new) = (
        store.family(tree.id()).await.unwrap(),
        store.family(&fork).await.unwrap(),
    );
    assert_eq!(new.len(), 4);
    for (old, new) in old.iter().zip(&new) {
        assert!(!copied.contains(&*old.id.0));
        assert_eq!((&old.title, &old.outcome), (&new.title, &new.outcome));
        copied = copied.replace(&*new.id.0, &old.id.0);
    }
    assert_eq!(copied, format!("{:?}", *sink.events.lock()));
    let of_a_child = store.fork(&old[1].id, setup()).await;
    assert!(matches!(of_a_child, Err(StoreError::NotARoot { .. })));
}

#[tokio::test]
async fn handles_mean_the_forks_own_children_through_any_number_of_forks() {
    let store = Store::in_memory();
    let (mut tree, sink) = tree_in(&store).await;
    turn(&tree, async |lead| {
        lead.remember("said", &"the lead's");
        delegate(&lead, task(), "a").await;
    })
    .await;
    let handle = sink.children().remove(0);

    let mut expected = vec!["a"];
    for text in ["b", "c"] {
        let (fork, _) = reopen(&store, &store.fork(tree.id(), setup()).await.unwrap());
        turn(&fork, async |lead| {
            assert_eq!(notes(&lead, "said").await, ["the lead's"]);
            assert_eq!(
                delegate(&lead, follow_up(&lead, &handle).await, text).await,
                handle
            );
        })
        .await;

        assert_eq!(texts(&stored(&store, tree.id()).await), expected);
        store.delete(tree.id()).await.unwrap();
        expected.push(text);
        let child = store.family(fork.id()).await.unwrap().remove(1);
        assert_eq!(texts(&stored(&store, &child.id).await), expected);
        tree = fork;
    }

    turn(&tree, async |lead| {
        let child = lead.spawn(follow_up(&lead, &handle).await, async |child| {
            say(&child, &notes(&child, "said").await.concat()).await;
            Outcome::Completed
        });
        assert_eq!(child.unwrap().wait().await.text, "abc");
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn what_runs_on_in_the_source_is_interrupted_in_the_fork() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let child = lead.spawn(task(), works_a_minute).unwrap();
        settle().await;
        tree.save().await.unwrap();

        let fork = store.fork(tree.id(), setup()).await.unwrap();

        let interrupted = AgentEvent::StreamComplete(Outcome::Interrupted);
        assert_eq!(stored(&store, &fork).await.last(), Some(&interrupted));
        turn(&reopen(&store, &fork).0, async |lead| {
            let copy = lead.past_child(child.handle()).await.unwrap().unwrap();
            let report = copy.report.unwrap();
            assert_eq!(
                (report.outcome, &*report.text),
                (Outcome::Interrupted, "working")
            );
        })
        .await;
        assert!(store.find(child.id()).await.unwrap().is_running);
        assert_eq!(child.wait().await.outcome, Outcome::Completed);
    })
    .await;
}
