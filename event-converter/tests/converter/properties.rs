//! What holds for every sequence of events, in every mode.

use std::collections::BTreeMap;

use event_converter::{Converter, DisplayMode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::client::{Client, Entry, has_ended};
use crate::generate::{Story, any_story};
use crate::support::*;

fn live(mode: DisplayMode, story: &Story) -> Run {
    let mut run = Run::new(mode);
    for (delay, event) in story.events.iter().cloned() {
        run.push_after(delay, event);
    }
    run
}

fn markers_in(text: &str) -> Vec<String> {
    let starts = text.match_indices('<');
    starts
        .map(|(at, _)| text[at..=at + text[at..].find('>').unwrap()].to_owned())
        .collect()
}

/// The markers that a reader would take for each speaker's, in the order shown.
fn attributed(mode: DisplayMode, client: &Client) -> BTreeMap<String, Vec<String>> {
    let mut shown = BTreeMap::<String, Vec<String>>::new();
    let mut credit = |speaker: &str, text: &str| {
        for marker in markers_in(text) {
            shown.entry(speaker.to_owned()).or_default().push(marker);
        }
    };
    match mode {
        DisplayMode::Legacy => {
            let message = client.agent_text(ROOT);
            let mut speaker = ROOT;
            for line in message.lines() {
                match line.split_once("** · job ") {
                    Some((_, child)) => speaker = child,
                    None if line == "---" => speaker = ROOT,
                    None => credit(speaker, line),
                }
            }
        }
        DisplayMode::Inline | DisplayMode::ToolBox => {
            credit(ROOT, &client.agent_text(ROOT));
            for row in client.rows() {
                let id = row["toolCallId"].as_str().unwrap();
                let owner = id.split([':', '/']).find(|part| part.ends_with('x'));
                credit(owner.unwrap_or(ROOT), &row["content"].to_string());
            }
        }
        _ => client
            .threads
            .keys()
            .for_each(|session| credit(session, &client.agent_text(session))),
    }
    shown
}

/// All that each speaker shows, apart from how the speakers interleave.
fn transcript(mode: DisplayMode, client: &Client) -> BTreeMap<String, Value> {
    let mut shown = BTreeMap::from([
        ("markers".to_owned(), json!(attributed(mode, client))),
        (
            "latest".to_owned(),
            client.latest.values().cloned().collect(),
        ),
    ]);
    for (child, states) in &client.states {
        shown.insert(format!("{child} state"), json!(states.last()));
    }
    for (session, thread) in &client.threads {
        if session != ROOT {
            // Only the root's thread has several speakers, so this one must be the same in order too.
            let entries = thread.iter().map(|entry| match entry {
                Entry::Row(row) => row["toolCallId"].to_string(),
                other => format!("{other:?}"),
            });
            shown.insert(session.clone(), entries.collect());
        }
        for entry in thread {
            let Entry::Row(row) = entry else { continue };
            let mut row = row.clone();
            row["sessionUpdate"].take();
            if let Some(meta) = row["_meta"].as_object_mut() {
                meta.remove("subagent_session_id");
            }
            shown.insert(format!("{session} {}", row["toolCallId"]), row);
        }
    }
    shown
}

fn is_card(row: &Value) -> bool {
    row["toolCallId"]
        .as_str()
        .is_some_and(|id| id.starts_with("spawn"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(27),
        ..ProptestConfig::default()
    })]

    /// The client itself refuses a second start or a second end.
    #[test]
    fn every_card_and_row_starts_once_and_ends_once(story in any_story()) {
        for mode in MODES {
            let run = live(mode, &story);
            let client = Client::after(&run.wire);
            prop_assert!(client.rows().all(has_ended), "{mode}");
            prop_assert_eq!(run.converter.next_deadline(), None);
            if mode == DisplayMode::Native {
                for (child, tasks) in &story.tasks {
                    let states = &client.states[child];
                    prop_assert_eq!(states.iter().filter(|state| *state == "idle").count(), *tasks as usize);
                    prop_assert_eq!(states.last().unwrap(), "idle");
                }
            } else {
                let cards = client.rows().filter(|row| is_card(row)).count();
                prop_assert_eq!(cards, story.tasks.values().sum::<u32>() as usize, "{}", mode);
            }
        }
    }

    #[test]
    fn meta_and_child_sessions_appear_only_where_the_mode_allows(story in any_story()) {
        for mode in MODES {
            let mut client = Client::default();
            for params in live(mode, &story).wire {
                let metas = params.to_string().matches("\"_meta\"").count();
                prop_assert_eq!(metas, usize::from(mode == DisplayMode::Zed && is_card(&params["update"])));
                let session = params["sessionId"].as_str().unwrap();
                let announced = client.states.contains_key(session);
                prop_assert!(session == ROOT || mode == DisplayMode::Zed || announced, "{mode}: {params}");
                client.receive(&params);
            }
            prop_assert!(mode == DisplayMode::Native || client.states.is_empty());
        }
    }

    #[test]
    fn no_text_is_lost_repeated_or_shown_under_another_speaker(story in any_story()) {
        for mode in MODES {
            let client = Client::after(&live(mode, &story).wire);
            prop_assert_eq!(&attributed(mode, &client), &story.markers, "{}", mode);
        }
    }

    #[test]
    fn a_replay_shows_what_was_shown_live(story in any_story(), batch in 1..40_usize) {
        for mode in MODES {
            let live = Client::after(&live(mode, &story).wire);
            let replayed = Client::after(&Run::new(mode).replay(story.stored(batch)).wire);
            prop_assert_eq!(transcript(mode, &replayed), transcript(mode, &live), "{}", mode);
        }
    }

    #[test]
    fn a_suspended_replay_leaves_nothing_open_and_the_missed_events_complete_it(
        story in any_story(),
        cut: prop::sample::Index,
    ) {
        let events = story.stored(1);
        let (stored, missed) = events.split_at(cut.index(events.len()));
        for mode in MODES {
            let mut run = Run::new(mode).replay(stored.to_vec());
            let mut client = Client::after(&std::mem::take(&mut run.wire));
            let open = client.rows().filter(|row| !has_ended(row));
            client.suspended = open.map(|row| row["toolCallId"].clone()).collect();

            run.apply(Converter::suspend);
            run.wire.drain(..).for_each(|params| client.receive(&params));
            prop_assert!(client.rows().all(has_ended), "{mode}");
            prop_assert!(client.states.values().all(|states| ["idle", "unknown"].contains(&&**states.last().unwrap())));

            run.replay(missed.to_vec()).wire.iter().for_each(|params| client.receive(params));
            let mut shown = transcript(mode, &client);
            shown.remove(r#"root "aside-1""#);
            let whole = Client::after(&Run::new(mode).replay(events.clone()).wire);
            prop_assert_eq!(shown, transcript(mode, &whole), "{}", mode);
        }
    }

    #[test]
    fn the_indices_equal_the_clients_entry_count(story in any_story()) {
        let mut client = Client::default();
        let mut starts = BTreeMap::new();
        for params in live(DisplayMode::Zed, &story).wire {
            client.receive(&params);
            let update = &params["update"];
            let info = &update["_meta"]["subagent_session_info"];
            let Some(child) = info["session_id"].as_str() else { continue };
            let entries = client.threads.get(child).map_or(0, Vec::len);
            let start = *starts.entry(update["toolCallId"].to_string()).or_insert(entries);
            prop_assert_eq!(&info["message_start_index"], start);
            if update["sessionUpdate"] == "tool_call" {
                prop_assert!(info["message_end_index"].is_null());
            } else {
                prop_assert_eq!(&info["message_end_index"], entries - 1);
            }
        }
    }
}
