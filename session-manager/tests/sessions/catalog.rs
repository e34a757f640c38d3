//! Listing and deleting sessions.

use std::fs;
use std::path::Path;

use event_converter::AgentEvent;
use session_manager::{SessionSetup, Store, StoreError};

use crate::support::*;

#[tokio::test]
async fn pages_list_each_prompted_root_once_newest_first() {
    let store = Store::in_memory();
    store.create(setup()).await.unwrap();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        drop(delegate(&lead, task(), "hi").await)
    })
    .await;
    let mut expected = vec![tree.id().clone()];
    // Many of these share a millisecond.
    for _ in 1..200 {
        expected.insert(0, store.fork(tree.id(), setup()).await.unwrap());
    }
    let elsewhere = SessionSetup::new("lead", "/elsewhere");
    let elsewhere = store.fork(tree.id(), elsewhere).await.unwrap();

    let cwd = Some(Path::new("/project/"));
    let first = store.list(cwd, None).await.unwrap();
    let second = store.list(cwd, first.next_cursor.as_deref()).await.unwrap();

    assert_eq!(second.next_cursor, None);
    let listed = first.sessions.into_iter().chain(second.sessions);
    assert_eq!(listed.map(|it| it.id).collect::<Vec<_>>(), expected);
    assert_eq!(
        store.list(None, None).await.unwrap().sessions[0].id,
        elsewhere
    );
    assert_eq!(
        store.list(None, Some("2")).await,
        Err(StoreError::InvalidCursor)
    );
}

#[tokio::test]
async fn a_root_keeps_its_first_title_and_a_child_its_description() {
    let store = Store::in_memory();
    let (tree, _) = tree_in(&store).await;
    turn(&tree, async |lead| {
        let mirror = lead.mirror(task()).unwrap();
        mirror.scope().emit(AgentEvent::Titled("Mine".into())).await;
    })
    .await;
    let mut second = tree.begin_turn(vec!["Another".into()]).unwrap();
    second
        .run(async |_| event_converter::Outcome::Completed)
        .await
        .unwrap();

    let family = store.family(tree.id()).await.unwrap();
    let titles: Vec<_> = family.iter().flat_map(|it| &it.title).collect();
    assert_eq!(titles, ["Go", "a job"]);
}

#[tokio::test]
async fn a_delete_leaves_no_trace_of_the_tree_and_spares_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(&folder);
    let ((doomed, sink), (kept, _)) = (tree_in(&store).await, tree_in(&store).await);
    for (tree, text) in [(&doomed, "a dark secret"), (&kept, "harmless")] {
        turn(tree, async |lead| drop(delegate(&lead, task(), text).await)).await;
    }
    let child = sink.children().remove(0);
    assert!(matches!(
        store.delete(&child).await,
        Err(StoreError::NotARoot { .. })
    ));

    store.delete(doomed.id()).await.unwrap();

    assert_eq!(store.find(&child).await, Err(StoreError::NotFound(child)));
    assert_eq!(texts(&stored(&store, kept.id()).await), ["harmless"]);
    for name in ["sessions.db", "sessions.db-wal"] {
        let bytes = fs::read(folder.path().join(name)).unwrap();
        assert!(
            !String::from_utf8_lossy(&bytes).contains("a dark secret"),
            "{name}"
        );
    }
}
