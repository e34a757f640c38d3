//! No message is lost or delivered twice. This reads the store, since a message may still be waiting.

use std::collections::HashMap;
use std::sync::Arc;

use event_converter::{AgentEvent, Message};
use serde_json::Value;
use session_manager::{Limits, SessionTree, Store, StoredSession};
use tests::Fixture;

use super::user::{MESSAGE, STEERING, Sent};

pub(super) fn each_is_kept_once(test: &Fixture, sent: &[Sent]) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let kept = runtime.block_on(kept_messages(&Store::new(test.dirs.data_dir())));
    let has_deleted = sent
        .iter()
        .any(|it| it.method == "session/delete" && !kept.contains_key(&it.session));
    let has_ended = |it: &&Sent| {
        it.reply.is_answered() && it.reply.response()["result"]["stopReason"] == "end_turn"
    };
    for request in sent
        .iter()
        .filter(|it| it.text.starts_with("/tell"))
        .filter(has_ended)
    {
        let messages = kept.get(&request.session);
        let is_kept = messages.is_none_or(|all| all.iter().any(|it| request.text.ends_with(it)));
        assert!(is_kept, "{} is lost", request.text);
    }
    for request in sent
        .iter()
        .filter(|it| it.method == STEERING && it.reply.is_answered())
    {
        let is_taken = request.reply.response()["result"]["outcome"] == "injected";
        let is_kept = kept
            .values()
            .any(|messages| messages.contains(&request.text));
        assert!(
            is_kept == is_taken || is_taken && has_deleted,
            "{} taken: {is_taken}",
            request.text
        );
    }
}

/// By root, the messages that were read or are waiting. None is there twice.
async fn kept_messages(store: &Store) -> HashMap<String, Vec<String>> {
    let mut kept = HashMap::new();
    for root in store.list(None, None).await.unwrap().sessions {
        let (mut history, mut read) = (store.history(&root.id), Vec::new());
        while let Some(page) = history.next_page().await.unwrap() {
            for stored in page {
                if let (child, AgentEvent::Message(message)) = stored.event.into_parts() {
                    read.push((child.unwrap_or_else(|| root.id.clone()), message.text()));
                }
            }
        }
        read.retain(|(_, text)| text.starts_with(MESSAGE));
        let mut all: Vec<_> = read.iter().map(|(_, text)| text.clone()).collect();
        for session in store.family(&root.id).await.unwrap() {
            let waiting = notes::<Option<Message>>(store, &session, "inbox").await;
            all.extend(
                waiting
                    .iter()
                    .flatten()
                    .map(Message::text)
                    .filter(|it| it.starts_with(MESSAGE)),
            );
            // A root may have had an external lead, and an external child has no conversation here.
            let conversation =
                Value::from(notes::<Value>(store, &session, "conversation").await).to_string();
            let is_model_child = session.label.is_some() && conversation != "[]";
            for (_, text) in read.iter().filter(|(reader, _)| *reader == session.id) {
                let count = conversation.matches(&format!("\"{text}\"")).count();
                assert!(
                    count == 1 || count == 0 && !is_model_child,
                    "a model got {text} {count} times"
                );
            }
        }
        all.sort();
        assert!(
            all.is_sorted_by(|a, b| a < b),
            "a message is there twice: {all:?}"
        );
        kept.insert(root.id.to_string(), all);
    }
    kept
}

async fn notes<T>(store: &Store, session: &StoredSession, topic: &str) -> Vec<T>
where
    T: serde::de::DeserializeOwned + Send + 'static,
{
    let tree = SessionTree::new(
        store.clone(),
        session.id.clone(),
        Limits::default(),
        Arc::new(|_| ()),
    );
    tree.recall(topic).await.unwrap()
}
