//! Finds the JSON-RPC messages in a program's output, which may hold much else.

use std::borrow::Cow;
use std::mem;

use acp_schema::{Error, ErrorCode};
use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value};

use super::error::RequestFailure;

/// Each `{` that starts no JSON value may cost a pass over the line.
const MAX_FALSE_STARTS: usize = 16;
/// Parsed, the smallest value takes 36 times its text.
const MAX_VALUES: usize = 1_000_000;
/// Leaves room for the levels that the store and the editor's parser add.
const MAX_DEPTH: usize = 64;
const MAX_JOINED_BYTES: usize = 16 * 1024;

/// The messages on one line, whatever stands before, between or after them.
/// `None` if the line holds more values than memory should.
pub(crate) fn messages(line: &[u8]) -> Option<Vec<Value>> {
    if line.len() > MAX_VALUES && count_values(line) > MAX_VALUES {
        return None;
    }
    let text = String::from_utf8_lossy(line);
    let text = without_lone_surrogates(&text);
    let (mut rest, mut found, mut false_starts) = (&*text, Vec::new(), 0);
    while false_starts < MAX_FALSE_STARTS
        && let Some(start) = rest.find('{')
    {
        let mut values = Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let length = if let Some(Ok(value)) = values.next() {
            found.extend(value.get("jsonrpc").is_some().then_some(value));
            values.byte_offset()
        } else {
            false_starts += 1;
            1
        };
        rest = &rest[start + length..];
    }
    Some(found)
}

/// Reads a protocol object without its `_meta`, which means nothing to our editor or misleads it.
pub(crate) fn read<T: DeserializeOwned>(mut value: Value) -> Option<T> {
    prune(&mut value, MAX_DEPTH);
    let object = serde_json::from_value(value);
    object
        .inspect_err(|_| tracing::debug!("ignored a malformed {}", std::any::type_name::<T>()))
        .ok()
}

/// Takes a field out of any value. Unlike indexing, this does not panic on a value that is not an object.
pub(crate) fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

/// The result or the error of a response, however the error is spelled.
pub(crate) fn answer_in(mut response: Value) -> Result<Value, RequestFailure> {
    let mut error = take(&mut response, "error");
    if error.is_null() {
        return Ok(take(&mut response, "result"));
    }
    let code = serde_json::from_value(take(&mut error, "code"));
    let data = take(&mut error, "data");
    let message = error["message"].as_str().or(error.as_str());
    let error = Error::new(
        code.unwrap_or(ErrorCode::InternalError).into(),
        message.unwrap_or_default(),
    );
    Err(RequestFailure::Refused(error.data(data)))
}

/// About how many bytes of memory a value takes.
pub(crate) fn memory_size(value: &Value) -> usize {
    let within = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(memory_size).sum(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, it)| key.len() + memory_size(it))
            .sum(),
        _ => 0,
    };
    size_of::<Value>() + within
}

/// Appends the text of the update `next` to that of `first`, if they are chunks that differ in nothing else.
pub(crate) fn join_chunks(first: &mut Value, next: &mut Value) -> bool {
    let Some((head, tail)) = chunk_text(first).zip(chunk_text(next)) else {
        return false;
    };
    let (mut head, mut tail) = (mem::take(head), mem::take(tail));
    let is_joined = head.len() < MAX_JOINED_BYTES && first == next;
    if is_joined {
        head += &mem::take(&mut tail);
    }
    if let Some((first, next)) = chunk_text(first).zip(chunk_text(next)) {
        (*first, *next) = (head, tail);
    }
    is_joined
}

fn chunk_text(params: &mut Value) -> Option<&mut String> {
    let update = params.get_mut("update")?;
    let kind = update["sessionUpdate"].as_str();
    let is_chunk = matches!(kind, Some("agent_message_chunk" | "agent_thought_chunk"));
    match update.get_mut("content")?.get_mut("text")? {
        Value::String(text) if is_chunk => Some(text),
        _ => None,
    }
}

fn prune(value: &mut Value, depth: usize) {
    match value {
        _ if depth == 0 => *value = Value::Null,
        Value::Array(items) => items.iter_mut().for_each(|it| prune(it, depth - 1)),
        Value::Object(fields) => {
            fields.shift_remove("_meta");
            fields.values_mut().for_each(|it| prune(it, depth - 1));
        }
        _ => {}
    }
}

fn count_values(line: &[u8]) -> usize {
    let (mut count, mut in_string, mut bytes) = (0, false, line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// JavaScript cuts strings in the middle of an emoji, and no Rust string can hold the half.
fn without_lone_surrogates(mut rest: &str) -> Cow<'_, str> {
    if !rest.contains("\\ud") && !rest.contains("\\uD") {
        return rest.into();
    }
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(rest.len());
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (kept, length) = match unit(escape) {
            Some(0xD800..0xDC00) if matches!(unit(&escape[6..]), Some(0xDC00..0xE000)) => {
                (&escape[..12], 12)
            }
            Some(0xD800..0xE000) => ("\u{FFFD}", 6),
            _ if escape.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.extend([before, kept]);
        rest = &escape[length..];
    }
    (mended + rest).into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn messages_are_found_among_noise() {
        let cases: [(&[u8], &[&str]); 7] = [
            (b"Loading {1 of 2}...", &[]),
            (br#"{"id":1,"error":"a log line"}"#, &[]),
            (b"\xEF\xBB\xBF{50%} {\"jsonrpc\":\"a\"} done\r", &["a"]),
            (br#"[{"jsonrpc":"a"},{"jsonrpc":"b"}]"#, &["a", "b"]),
            (b"{\"jsonrpc\":\"a\xFF\"}", &["a\u{FFFD}"]),
            (br#"{"jsonrpc":"\ud83d\ude00 \ud83d"}"#, &["😀 \u{FFFD}"]),
            (br#"{"jsonrpc":"\\ud83d"}"#, &["\\ud83d"]),
        ];
        for (line, expected) in cases {
            let found = messages(line).unwrap();
            let found: Vec<_> = found.iter().flat_map(|it| it["jsonrpc"].as_str()).collect();
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn only_values_count_against_the_limit() {
        let commas = "0,".repeat(MAX_VALUES);
        assert!(messages(format!(r#"{{"a":"\"{commas}"}}"#).as_bytes()).is_some());
        assert!(messages(format!(r#"{{"a":[{commas}0]}}"#).as_bytes()).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), ..ProptestConfig::default() })]

        #[test]
        fn no_line_panics(line in r#"(\\|\\ud83d|\\ude00|\\u|[{}":é1])*"#) {
            prop_assert!(messages(line.as_bytes()).is_some());
        }

        #[test]
        fn any_bytes_around_a_message_leave_it_whole(
            before in prop::collection::vec(any::<u8>(), 0..64),
            text: String,
            after: Vec<u8>,
        ) {
            let message = serde_json::json!({"jsonrpc": text});
            let line = [before, message.to_string().into_bytes(), after].concat();
            prop_assert_eq!(messages(&line), Some(vec![message]));
        }
    }
}
