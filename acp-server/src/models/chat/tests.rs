use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::config::Api;
use crate::models::AssistantPart;
use crate::models::http::tests::{
    AMBIGUOUS, BOOM, BROKEN, BUSY, GAVE_UP, check_body, config, next_request, read, seeded, sse,
};
use crate::models::wire::error::AttemptError;

#[track_caller]
fn check(chunks: &[Value], expected: &str) {
    check_body(Api::OpenAiChat, &sse(chunks), expected);
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta }] })
}

fn finish(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

/// A chunk with one fragment, written `index id name arguments`, with `-` for what is absent.
fn fragment(line: &str) -> Value {
    let words: Vec<_> = line
        .splitn(4, ' ')
        .map(|word| (word != "-").then_some(word))
        .collect();
    let index = words[0].map(|index| index.parse::<i64>().unwrap());
    let function = json!({ "name": words[2], "arguments": words[3] });
    delta(json!({ "tool_calls": [{ "index": index, "id": words[1], "function": function }] }))
}

/// Each case is the fragments of one reply, separated by `; `.
#[track_caller]
fn check_calls(cases: &[&str], expected: &str) {
    let suffix = if expected == AMBIGUOUS { "" } else { " | Stop" };
    for case in cases {
        let chunks = case.split("; ").map(fragment).chain([finish("stop")]);
        check(&Vec::from_iter(chunks), &format!("{expected}{suffix}"));
    }
}

#[test]
fn one_call_in_any_pieces_is_one_call() {
    let cases = [
        r#"0 a read {"p":{}}"#,
        r#"0 a read -; 0 - - {"p":; 0 - - {}}"#,
        r#"7 a read -; 7 - - {"p":{}}; 7 - - -; 8 - - -"#,
        r#"- a read -; - - - {"p":; - - - {}}"#,
        r#"0 a read -; - - - {"p":; - a - {}}"#,
        r#"- a read -; 0 - - {"p":; 0 - - {}}"#,
        r#"- a read -; 0 a read {"p":{}}"#,
        r#"0 a read -; 0 a read {"p":; 0 a read {}}; 0 a read -"#,
        r#"0 a read -; 0 - read {"p":; 0 - read {}}; 0 - read -"#,
        r#"0 a read {"p":; 0 - read {}}"#,
        r#"0 a re -; 0 - ad -; 0 - - {"p":{}}"#,
        r#"0 a re -; 0 a read -; 0 - - {"p":{}}"#,
        r#"0 a - {"p":{}}; 0 - read -"#,
        r#"0 - read -; 0 a - {"p":{}}"#,
        r#"0 - read -; 0 a read {"p":{}}"#,
        r#"0 a read -; 0 - - {"p":{}}; 0 a read {"p":{}}"#,
    ];
    check_calls(&cases, r#"a read {"p":{}}"#);
    check_calls(&["0 a task -; 0 - _wait -"], "a task_wait {}");
    check_calls(&["0 a read -; 0 a _file {}"], "a read_file {}");
}

#[test]
fn calls_with_different_ids_stay_apart() {
    let cases = [
        r#"0 a read {"p":1}; 0 b read {"p":2}"#,
        r#"- a read {"p":1}; - b read {"p":2}"#,
        r#"0 a read -; 0 - - {"p":1}; 0 b read -; 0 - - {"p":2}"#,
        r#"0 a read {"p"; 1 b read {"p"; 0 - - :1}; 1 - - :2}"#,
        r#"0 a read {"p"; 0 b read {"p"; 0 a - :1}; 0 b - :2}"#,
        r#"-1 a read {"p":1}; 4000000000 b read {"p":2}"#,
    ];
    check_calls(&cases, r#"a read {"p":1} | b read {"p":2}"#);
}

#[test]
fn calls_without_distinct_ids_stay_apart_and_get_some() {
    let no_ids = [
        r#"0 - read {"p":"}"}; 0 - read {"p":"}"}"#,
        r#"- - read {"p":"}"}; - - read {"p":"}"}"#,
        r#"0 - read -; 0 - - {"p":"}"}; 0 - read -; 0 - - {"p":"}"}"#,
    ];
    let expected = r#"call00000 read {"p":"}"} | call00001 read {"p":"}"}"#;
    check_calls(&no_ids, expected);
    let expected = "call00000 task_wait {} | call00001 read {}";
    check_calls(&["0 - task_wait -; 0 - read {}"], expected);
    let expected = "call00000 task {} | call00001 task_wait {}";
    check_calls(&["0 - task -; 0 - task_wait -"], expected);

    let one_id = [
        r#"0 a read {"p":1}; 0 a read {"p":2}"#,
        r#"0 a read {"p"; 1 a read {"p"; 0 a - :1}; 1 a - :2}"#,
        r#"0 a read -; 0 - - {"p":1}; 0 a read -; 0 - - {"p":2}"#,
    ];
    check_calls(&one_id, r#"a read {"p":1} | call00001 read {"p":2}"#);
}

#[test]
fn malformed_arguments_are_kept_as_they_came() {
    check_calls(&["0 a read {'p': ; 0 - - oops"], "a read {'p': oops");
    check_calls(&["0 a read {}; 0 - - {}"], "a read {}{}");
    let cut_off = r#"0 a read {"p; 0 b grep -; 0 - - {}"#;
    check_calls(&[cut_off], r#"a read {"p | b grep {}"#);
}

#[test]
fn what_cannot_be_told_apart_fails() {
    let cases = [
        r#"0 a read {"p":; 0 b grep {"q":; 0 - - 1}; 0 - - 2}"#,
        "- a read -; - b grep -; - - - {}; - - - {}",
        r#"0 - read {"p":; 0 - read {"p":2}"#,
        "0 - task_wait -; 0 - task_wait -",
        "0 a - {}",
    ];
    check_calls(&cases, AMBIGUOUS);
}

#[test]
fn one_chunk_may_hold_everything() {
    let call = json!({ "id": "a", "function": { "name": "read", "arguments": { "p": 1 } } });
    let all = json!({ "reasoning": "Hm", "content": "Hi", "tool_calls": [call] });
    let usage = json!({ "prompt_tokens": 3, "completion_tokens": 4 });
    let expected = r#"think Hm | say Hi | a read {"p":1} | Stop | 3+4"#;
    check(
        &[json!({ "choices": [{ "delta": all, "finish_reason": "stop" }], "usage": usage })],
        expected,
    );

    let unstreamed = json!({ "choices": [{ "message": all }], "usage": usage });
    check_body(Api::OpenAiChat, &unstreamed.to_string(), expected);
    let start = delta(json!({ "reasoning": "Hm", "content": "Hi" }));
    check(&[start, unstreamed, finish("stop")], expected);
}

#[test]
fn nulls_and_empty_lists_mean_nothing() {
    let chunks = [
        json!({ "choices": [], "usage": null, "error": null }),
        json!({ "choices": null, "object": null }),
        json!({ "choices": [null, { "delta": null, "finish_reason": null }] }),
        delta(json!({
            "content": null,
            "reasoning": null,
            "reasoning_details": [null],
            "tool_calls": null,
        })),
        delta(json!({
            "content": "Hi",
            "function_call": null,
            "tool_calls": [null, { "function": null }],
        })),
        finish("tool_calls"),
        json!({ "choices": [], "usage": { "prompt_tokens": 3, "completion_tokens": null } }),
    ];
    check(&chunks, "say Hi | Stop | 3+0");
}

#[test]
fn finish_reasons_and_errors() {
    check(&[finish("length")], "MaxTokens");
    check(&[finish("content_filter")], "Refusal");
    check(&[finish("eos")], "Stop");
    check(
        &[delta(json!({ "refusal": "No" })), finish("stop")],
        "say No | Refusal",
    );
    check(&[fragment("0 a read {}"), finish("")], BROKEN);
    check(&[finish("error")], GAVE_UP);
    check(&[json!({ "object": "error", "message": "boom" })], BOOM);
    let error = json!({ "code": 502, "message": "boom" });
    check(&[json!({ "choices": [{ "error": error }] })], BUSY);
}

#[test]
fn reasoning_is_shown_once_whatever_its_field() {
    let details = json!([{ "type": "reasoning.text", "text": "Hm" }]);
    for fields in [
        json!({ "reasoning_content": "Hm" }),
        json!({ "reasoning_content": "", "reasoning": "Hm" }),
        json!({ "reasoning_details": details }),
        json!({ "reasoning_content": "Hm", "reasoning": "Hm", "reasoning_details": details }),
        json!({
            "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": "Hm" }] }],
        }),
    ] {
        check(&[delta(fields), finish("stop")], "think Hm | Stop");
    }
}

#[test]
fn reasoning_goes_back_as_it_came() {
    let sent_back = |deltas: &[Value]| {
        let mut chunks: Vec<_> = deltas.iter().cloned().map(delta).collect();
        chunks.extend([fragment("0 a read {}"), finish("tool_calls")]);
        next_request(&config(Api::OpenAiChat, "m"), &chunks)["messages"][1].take()
    };
    let message = sent_back(&[
        json!({ "reasoning_content": "H" }),
        json!({ "reasoning_content": "m" }),
    ]);
    assert_eq!(message["reasoning_content"], "Hm");

    let piece = |text, signature| {
        json!({
            "type": "reasoning.text",
            "index": 0,
            "text": text,
            "signature": signature,
        })
    };
    let encrypted = json!({ "type": "reasoning.encrypted", "index": 0, "data": "E" });
    let pieces = [
        piece("H", ""),
        piece("m", ""),
        piece("", "S"),
        encrypted.clone(),
        encrypted.clone(),
    ];
    let message = sent_back(&pieces.map(|piece| json!({ "reasoning_details": [piece] })));
    assert_eq!(
        message["reasoning_details"],
        json!([piece("Hm", "S"), encrypted, encrypted])
    );

    let extra = json!({ "google": { "thought_signature": "S" } });
    let message =
        sent_back(&[json!({ "tool_calls": [{ "index": 0, "id": "a", "extra_content": extra }] })]);
    assert_eq!(message["tool_calls"][0]["extra_content"], extra);
}

/// How a server labels the fragments of its calls.
#[derive(Debug, Clone, Copy)]
struct Labelling {
    distinct_indices: bool,
    has_ids: bool,
    repeats_id: bool,
    repeats_name: bool,
}

impl Labelling {
    fn fragments(self, number: usize, arguments: &str, size: usize) -> Vec<Value> {
        let chars: Vec<char> = arguments.chars().collect();
        let pieces = [String::new()]
            .into_iter()
            .chain(chars.chunks(size).map(String::from_iter));
        let index = if self.distinct_indices { number } else { 0 };
        let labelled = |(position, piece)| {
            let has_id = self.has_ids && (position == 0 || self.repeats_id);
            let id = has_id.then(|| format!("id{number}"));
            let name = (position == 0 || self.repeats_name).then_some("read");
            let function = json!({ "name": name, "arguments": piece });
            delta(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }))
        };
        pieces.enumerate().map(labelled).collect()
    }

    fn can_interleave(self) -> bool {
        self.distinct_indices || self.has_ids && self.repeats_id
    }
}

/// Copying or scanning the arguments at each piece would come to 300 GB.
#[test]
fn long_arguments_assemble_in_linear_time() {
    let piece = |arguments: &str| {
        let call = json!({ "id": "a", "function": { "name": "read", "arguments": arguments } });
        sse(&[json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })])
    };
    let (start, middle) = (piece("{\"p\":\""), piece(&"x".repeat(250)));
    let end = piece("\"}") + "data: [DONE]\n\n";
    let pieces = [&start]
        .into_iter()
        .chain([&middle].repeat(50_000))
        .chain([&end]);
    let reply = read(Api::OpenAiChat, pieces.map(String::as_bytes)).unwrap();
    let [AssistantPart::ToolCall(call)] = &reply.parts[..] else {
        panic!()
    };
    assert_eq!(call.arguments.len(), 250 * 50_000 + 8);
}

#[test]
fn a_cost_is_read_if_it_is_a_number() {
    for (cost, expected) in [(json!(0.25), Some(0.25)), (json!({ "total": 1 }), None)] {
        let usage = json!({ "usage": { "prompt_tokens": 1, "cost": cost } });
        let reply = read(Api::OpenAiChat, [sse(&[finish("stop"), usage]).as_bytes()]).unwrap();
        assert_eq!(reply.usage.unwrap().cost, expected);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_fragments_give_valid_calls_or_an_ambiguity(
        fragments in prop::collection::vec(
            (prop::option::of(-1..3_i64), "[ab]?", "(read|re|ad|task|_wait)?", r#"[{}"\\:é ]{0,4}"#),
            0..12,
        ),
    ) {
        let chunks = fragments.iter().map(|(index, id, name, arguments)| {
            let function = json!({ "name": name, "arguments": arguments });
            let call = json!({ "index": index, "id": id, "function": function });
            json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
        });
        let chunks: Vec<_> = chunks.chain([finish("tool_calls")]).collect();
        let parts = match read(Api::OpenAiChat, [sse(&chunks).as_bytes()]) {
            Ok(reply) => reply.parts,
            Err(AttemptError::Ambiguous(_)) => Vec::new(),
            Err(other) => panic!("{other:?}"),
        };
        let (mut ids, mut kept) = (HashSet::new(), 0);
        for part in parts {
            let AssistantPart::ToolCall(call) = part else { panic!("{part:?}") };
            prop_assert!(!call.name.is_empty() && !call.id.is_empty() && ids.insert(call.id));
            kept += call.arguments.matches('é').count();
        }
        prop_assert!(kept <= fragments.iter().map(|it| it.3.matches('é').count()).sum());
    }

    #[test]
    fn interleaved_calls_assemble_exactly(
        texts in prop::collection::vec(r#"[a{}\[\]"\\é -]{0,8}"#, 1..5),
        [distinct_indices, has_ids, repeats_id, repeats_name] in any::<[bool; 4]>(),
        size in 1..12_usize,
        picks in prop::collection::vec(any::<prop::sample::Index>(), 1..20),
    ) {
        let labelling = Labelling { distinct_indices, has_ids, repeats_id, repeats_name };
        let sent: Vec<_> =
            texts.iter().map(|text| json!({ "p": { "q": text } }).to_string()).collect();
        let mut queues: Vec<_> =
            (0..sent.len()).map(|n| (n, labelling.fragments(n, &sent[n], size))).collect();
        let (mut chunks, mut order) = (Vec::new(), Vec::new());
        for pick in picks.iter().cycle() {
            let queue = if labelling.can_interleave() { pick.index(queues.len()) } else { 0 };
            let (number, fragments) = &mut queues[queue];
            if !order.contains(number) {
                order.push(*number);
            }
            chunks.push(fragments.remove(0));
            queues.retain(|(_, fragments)| !fragments.is_empty());
            if queues.is_empty() {
                break;
            }
        }
        chunks.push(finish("tool_calls"));

        let reply = read(Api::OpenAiChat, [sse(&chunks).as_bytes()]).unwrap();
        prop_assert_eq!(reply.parts.len(), sent.len());
        for (part, number) in reply.parts.iter().zip(order) {
            let AssistantPart::ToolCall(call) = part else { panic!("{part:?}") };
            prop_assert_eq!((&*call.name, &call.arguments), ("read", &sent[number]));
            prop_assert_eq!(call.id == format!("id{number}"), has_ids);
        }
    }
}
