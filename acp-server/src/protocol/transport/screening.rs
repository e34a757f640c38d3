//! Keeps lines that are not JSON from the SDK, and fails the request that such a line belongs to.

use std::fmt;

use acp_schema::RequestId;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};

use crate::text::lines::Line;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Screened {
    /// Give this to the SDK.
    Pass(String),
    /// Send this to the peer.
    Refuse(String),
    Skip,
}

pub(super) fn screen(line: Line, limit: usize) -> Screened {
    let bytes = match line {
        Line::Whole(bytes) => bytes,
        Line::TooLong { head } => {
            let mib = limit >> 20;
            return refuse(&head, &format!("over {mib} MiB; send less at a time"));
        }
    };
    let mut text = match String::from_utf8(bytes) {
        Ok(text) => text,
        Err(error) => {
            let at = error.utf8_error().valid_up_to();
            let problem = format!("not valid UTF-8 at byte {at}; send it as UTF-8");
            return refuse(error.as_bytes(), &problem);
        }
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    // A syntax error's text gives a position and quotes no input.
    match serde_json::from_str::<Value>(&text) {
        Ok(_) => Screened::Pass(text),
        Err(_) if text.trim().is_empty() => Screened::Skip,
        Err(error) => {
            let problem = format!("not valid JSON ({error}); send one object a line");
            refuse(text.as_bytes(), &problem)
        }
    }
}

/// Fails the request that the message is or answers, so that nobody waits for ever.
fn refuse(message: &[u8], problem: &str) -> Screened {
    let problem = format!("the message is {problem}");
    tracing::warn!("refused a message: {problem}");
    let mut envelope = Envelope::default();
    // This reads up to the damage, and then fails.
    let _ = serde_json::Deserializer::from_slice(message).deserialize_map(&mut envelope);
    let error = json!({"code": -32700, "message": problem});
    let failure = json!({"jsonrpc": "2.0", "id": envelope.id, "error": error}).to_string();
    if envelope.is_response && !envelope.id.is_null() {
        Screened::Pass(failure)
    } else {
        Screened::Refuse(failure)
    }
}

#[derive(Default)]
struct Envelope {
    id: Value,
    is_response: bool,
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON-RPC message")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut id = Value::Null;
        while let Some(key) = map.next_key::<String>()? {
            self.is_response |= key == "result" || key == "error";
            // Only a later key shows that a numeric id was not cut short.
            self.id = id.clone();
            match key.as_str() {
                "id" => id = json!(map.next_value::<RequestId>()?),
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        self.id = id;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(bytes: &[u8]) -> Line {
        Line::Whole(bytes.to_vec())
    }

    #[test]
    fn a_bad_request_is_refused_and_a_bad_response_fails_our_request() {
        let head = br#"{"id":3,"result":{"content":"secret"#.to_vec();
        let surrogate = whole(br#"{"id":7,"params":"secret\ud800"}"#);
        let latin = whole(b"{\"params\":\"\xff\",\"id\":\"a\"}");
        for (line, is_response, id, problem) in [
            (whole(b"secret"), false, json!(null), "not valid JSON"),
            (whole(br#"{"id":12"#), false, json!(null), "not valid JSON"),
            (surrogate, false, json!(7), "not valid JSON"),
            (latin, false, json!("a"), "UTF-8 at byte 11"),
            (Line::TooLong { head }, true, json!(3), "over 64 MiB"),
        ] {
            let text = match (screen(line, 64 << 20), is_response) {
                (Screened::Pass(text), true) | (Screened::Refuse(text), false) => text,
                other => panic!("{other:?}"),
            };
            assert_eq!(serde_json::from_str::<Value>(&text).unwrap()["id"], id);
            assert!(text.contains(problem) && !text.contains("secret"), "{text}");
        }
    }

    #[test]
    fn blank_lines_and_a_byte_order_mark_are_no_fault() {
        assert_eq!(screen(whole(b" \r"), 99), Screened::Skip);
        let marked = whole(b"\xEF\xBB\xBF{}");
        assert_eq!(screen(marked, 99), Screened::Pass("{}".into()));
    }
}
