//! An external agent that says too much, too fast or at random.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tests::{AgentProcess, Deadline, Mode};

use crate::external_support::*;
use crate::support::{assert_contains, setup, setup_in};

#[test]
fn chunks_that_have_arrived_are_joined_but_never_across_speakers() {
    let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let mut updates = vec![AgentProcess::chunk("a"); 200];
    updates[50]["sessionUpdate"] = "agent_thought_chunk".into();
    updates[100]["_meta"] = json!({"parentToolCallId": "kid"});
    let messages = updates.into_iter().map(|update| {
        let params = json!({"sessionId": AgentProcess::SESSION, "update": update});
        json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string()
    });

    child.print(messages.collect::<String>());

    let other = test.session.child("do the job");
    other.wait_for_text(&"a".repeat(198));
    child.finish("");
    turn.finish();
    let shown = other.transcript();
    assert_eq!((shown.text.len(), &*shown.thoughts), (198, "a"));
    assert!(shown.updates_of("agent_message_chunk").len() < 20);
}

#[test]
fn endless_calls_or_questions_fail_only_the_task() {
    let _deadline = Deadline::long();
    let ended: fn(&mut AgentProcess, &str) = |child, id| {
        let mut call = start_call(id, "Again");
        call["status"] = "completed".into();
        child.update(call);
    };
    let open: fn(&mut AgentProcess, &str) = |child, id| child.update(start_call(id, "Again"));
    let question: fn(&mut AgentProcess, &str) = |child, id| {
        let params = json!({"sessionId": AgentProcess::SESSION, "toolCall": {"toolCallId": id}, "options": []});
        child.send(json!({"method": "session/request_permission", "id": id, "params": params}));
    };
    let heavy: fn(&mut AgentProcess, &str) = |child, id| {
        let mut call = start_call(id, "Again");
        call["rawInput"] = vec![0; 500_000].into();
        child.update(call);
    };
    for (send, count, expected) in [
        (ended, 20_001, "more than 20000 tool calls"),
        (open, 1001, "more than 1000 tool calls open"),
        (question, 1001, "more than 1000 tool calls open"),
        (heavy, 4, "more than 128 MiB"),
    ] {
        let (test, agent) = open_with(setup(), json!({}));
        let turn = delegate(&test);
        let mut child = prompted(&agent);

        (0..count).for_each(|id| send(&mut child, &id.to_string()));

        assert_contains(&result_of(&test, &turn), expected);
    }
}

#[test]
fn endless_thoughts_fail_only_the_task() {
    let _deadline = Deadline::long();
    let (test, agent) = open_with(setup(), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);
    let mut thought = AgentProcess::chunk(&"a".repeat(22 * 1024 * 1024));
    thought["sessionUpdate"] = "agent_thought_chunk".into();
    let params = json!({"sessionId": AgentProcess::SESSION, "update": thought});
    let line = json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string();

    // Few large chunks, since a card takes small chunks at only 1 MiB a second.
    (0..3).for_each(|_| child.print(&line));

    assert_contains(&result_of(&test, &turn), "more than 64 MiB of text");
}

#[test]
fn endless_subagents_are_left_out_and_cost_no_answer() {
    let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
    let turn = delegate(&test);
    let mut child = prompted(&agent);

    for id in 0..5000 {
        let mut words = AgentProcess::chunk("Theirs.");
        words["_meta"] = json!({"parentToolCallId": id.to_string()});
        child.update(words);
    }
    child.finish("Mine.");

    assert_eq!(result_of(&test, &turn), "Mine.");
    let other = test.session.child("do the job");
    assert_eq!(other.transcript().children().len(), 256);
}

#[test]
fn in_any_order_each_subagent_ends_and_keeps_to_its_own_words() {
    let mut mirrors = 0;
    for seed in 0..24 {
        let (test, agent) = open_with(setup_in(Mode::Native), json!({}));
        let turn = delegate(&test);
        let mut child = prompted(&agent);
        let mut random = fastrand::Rng::with_seed(seed);

        (0..150).for_each(|_| say_anything(&mut child, &mut random));
        child.finish("<own>");
        // The turn would wait for the subagents that are still running.
        child.close_stdout();

        let result = result_of(&test, &turn);
        assert_eq!(result.replace("<own>", ""), "", "seed {seed}");
        let mut speakers = HashMap::<String, HashSet<String>>::new();
        let mut states = HashMap::new();
        for params in test.editor.received_params("session/update") {
            let update = &params["update"];
            if update["sessionUpdate"] == "agent_message_chunk" {
                let text = update["content"]["text"].as_str().unwrap();
                let names = text.split('<').filter_map(|it| it.split_once('>'));
                let heard = speakers.entry(params["sessionId"].to_string()).or_default();
                heard.extend(names.map(|(name, _)| name.to_owned()));
            } else if update["state"].is_object() {
                states.insert(update["sessionId"].to_string(), update["state"].clone());
            }
        }
        let is_one_voice = |names: &HashSet<_>| names.len() <= 1 && !names.contains("stranger");
        assert!(
            speakers.values().all(is_one_voice),
            "seed {seed}: {speakers:?}"
        );
        assert!(
            states.values().all(|it| it["state"] == "idle"),
            "seed {seed}: {states:?}"
        );
        mirrors += states.len() - 1;
    }
    assert!(mirrors > 100, "only {mirrors} subagents were shown");
}

/// One update in any of the three forms, perhaps damaged. Each text names its speaker.
fn say_anything(child: &mut AgentProcess, random: &mut fastrand::Rng) {
    let mut pick = |all: &[&'static str]| all[random.usize(..all.len())];
    let speaker = pick(&["own", "own", "s1", "s2", "s3", "t1", "t2", "stranger"]);
    let words = json!({"type": "text", "text": format!("<{speaker}>")});
    let (session, meta) = match speaker {
        "t1" => ("own", json!({"claudeCode": {"parentToolUseId": speaker}})),
        "t2" => ("own", json!({"parentToolCallId": speaker})),
        _ => (speaker, Value::Null),
    };
    let mut update = match pick(&["say", "say", "state", "message", "start", "end"]) {
        "say" => json!({"sessionUpdate": "agent_message_chunk", "content": words}),
        "state" => {
            let state = json!({"state": pick(&["running", "running", "idle", "odd"]), "stopReason": pick(&["end_turn", "cancelled", "odd"])});
            json!({"sessionUpdate": "subagent_update", "sessionId": pick(&["s1", "s2", "s3", "own"]), "state": state})
        }
        "message" => {
            json!({"sessionUpdate": "session_message", "content": [words], "senderSessionId": pick(&["own", "s1", "s2"]), "recipientSessionId": pick(&["own", "s1"])})
        }
        "start" => start_call(pick(&["t1", "t2", "call"]), "Agent"),
        _ => end_call(pick(&["t1", "t2", "call"])),
    };
    update["_meta"] = meta;
    if random.u8(..8) == 0 {
        let damage = [json!(null), json!(7), json!([[]]), json!({"text": 7})];
        let field = random.choice(["content", "state", "sessionId", "toolCallId", "title"]);
        update[field.expect("a field")] = random.choice(damage).expect("a value");
    }
    child.update_in(session, update);
}
