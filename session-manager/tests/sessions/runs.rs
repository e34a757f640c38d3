//! Slowly streamed text, which is merged after it has been stored.

use std::time::Duration;

use event_converter::{AgentEvent, Outcome};
use session_manager::{History, Scope, Store, StoredEvent};
use tokio::time::sleep;

use crate::support::*;

async fn next_batch() {
    sleep(Duration::from_millis(101)).await;
}

async fn read_on(history: &mut History, events: &mut Vec<StoredEvent>) {
    history.read_on();
    while let Some(page) = history.next_page().await.unwrap() {
        events.extend(page);
    }
}

fn children(lead: &Scope, count: usize) -> Vec<session_manager::Mirror> {
    (0..count).map(|_| lead.mirror(task()).unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn slow_text_and_its_note_take_little_more_than_the_text() {
    // Letters and digits at random, which compress far less than prose.
    let mut state = 27_u64;
    let mut noise = std::iter::repeat_with(move || {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        char::from((state >> 57) as u8)
    })
    .filter(char::is_ascii_alphanumeric);

    for (speakers, replies, pieces) in [(1, 4, 2000), (1, 120, 70), (8, 10, 100)] {
        let folder = tempfile::tempdir().unwrap();
        let (tree, _) = tree_in(&Store::new(&folder)).await;
        turn(&tree, async |lead| {
            let children = children(&lead, speakers - 1);
            let scopes = Vec::from_iter(children.iter().map(|it| it.scope()).chain([&lead]));
            for _ in 0..replies {
                let mut said = vec![String::new(); speakers];
                for _ in 0..pieces {
                    next_batch().await;
                    for (scope, said) in scopes.iter().zip(&mut said) {
                        let piece: String = noise.by_ref().take(30).collect();
                        say(scope, &piece).await;
                        said.push_str(&piece);
                    }
                }
                for (scope, said) in scopes.iter().zip(&said) {
                    scope.remember("conversation", said);
                }
            }
        })
        .await;

        let database = rusqlite::Connection::open(folder.path().join("sessions.db")).unwrap();
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let bytes: u32 = database.query_row(sql, [], |row| row.get(0)).unwrap();
        let (bytes, content) = (bytes as usize, speakers * replies * pieces * 30);
        assert!(bytes < content * 14 / 10, "{bytes} for {content}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_changes_nothing_for_any_reader_or_fork() {
    let store = Store::in_memory();
    let (tree, sink) = tree_in(&store).await;
    let (mut readers, mut forks) = (Vec::new(), Vec::new());
    turn(&tree, async |lead| {
        let children = children(&lead, 2);
        let scopes = [&lead, children[0].scope(), children[1].scope()];
        for step in 0..1500 {
            for (index, scope) in scopes.into_iter().enumerate() {
                let text = format!("é\"{step}\n");
                let event = match (step + 20 * index) % 500 {
                    0 => AgentEvent::Notice(text),
                    1 => AgentEvent::Text(text.repeat(9000)),
                    2..100 => AgentEvent::Thought(text),
                    _ => AgentEvent::Text(text),
                };
                scope.emit(event).await;
            }
            next_batch().await;
            if step % 300 == 150 {
                for scope in &scopes[..2] {
                    let (mut history, mut events) = (store.history(scope.id()), Vec::new());
                    read_on(&mut history, &mut events).await;
                    readers.push((scope.id().clone(), history, events));
                }
                scopes[1].remember("conversation", &step);
                next_batch().await;
                let fork = store.fork(tree.id(), setup()).await.unwrap();
                forks.push((fork, texts(&sink.events.lock())));
            }
        }
    })
    .await;

    assert!(stored(&store, tree.id()).await == *sink.events.lock());
    for (session, mut history, mut events) in readers {
        let mut all = Vec::new();
        read_on(&mut store.history(&session), &mut all).await;
        read_on(&mut history, &mut events).await;
        assert!(events == all);
    }
    for (fork, expected) in forks {
        let second = store.fork(&fork, setup()).await.unwrap();
        assert!(texts(&stored(&store, &second).await) == expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tree_that_joined_inside_a_run_gets_each_part_once() {
    let folder = tempfile::tempdir().unwrap();
    let (first, _) = tree_in(&Store::new(&folder)).await;
    let (second, sink) = reopen(&Store::new(&folder), first.id());
    let (replayed, mut child) = (Recording::default(), None);
    turn(&first, async |lead| {
        let mirror = lead.mirror(task()).unwrap();
        for text in ["a", "b", "c", "d"] {
            say(mirror.scope(), text).await;
            next_batch().await;
            if text == "b" {
                second.replay(first.id(), &replayed, |_| {}).await.unwrap();
            }
        }
        child = Some(mirror.scope().id().clone());
    })
    .await;

    let child = child.unwrap();
    second.replay(&child, &replayed, |_| {}).await.unwrap();
    assert_eq!(texts(&replayed.events.lock()), ["a", "b", "a", "b"]);
    let mut next = second.begin_turn(vec!["Go".into()]).unwrap();
    next.run(async |_| Outcome::Completed).await.unwrap();
    assert_eq!(texts(&sink.missed.lock()), ["c", "d"]);
}
