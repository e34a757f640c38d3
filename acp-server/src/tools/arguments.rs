//! Reads the arguments of a tool call as models write them.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use crate::text::cut::clip;

/// Errors quote the model's input, which can be a whole file.
const MAX_PROBLEM_CHARS: usize = 400;

/// Parses a call's JSON arguments. The error tells the model how to fix the call.
///
/// An argument that `T` rejects is repaired if it can mean only one thing.
pub(crate) fn parse_arguments<T: DeserializeOwned>(
    tool_name: &str,
    raw: &str,
) -> Result<T, String> {
    object(raw).and_then(deserialize).map_err(|problem| {
        let problem = clip(&problem, MAX_PROBLEM_CHARS);
        format!("Invalid arguments for `{tool_name}`: {problem}. Fix them and call it again.")
    })
}

fn object(raw: &str) -> Result<Map<String, Value>, String> {
    const EXPECTED: &str = "they must be one JSON object, like {\"name\": \"value\"}";
    if raw.trim().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_str(raw) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(Value::Null) => Ok(Map::new()),
        // Some servers encode the object twice.
        Ok(Value::String(inner)) => serde_json::from_str(&inner).map_err(|_| EXPECTED.to_owned()),
        Ok(_) => Err(EXPECTED.to_owned()),
        Err(error) if error.is_eof() => Err(format!(
            "the JSON is cut off ({error}); if it was long, send less at a time"
        )),
        Err(error) => Err(format!("they are not valid JSON ({error}); {EXPECTED}")),
    }
}

fn deserialize<T: DeserializeOwned>(mut fields: Map<String, Value>) -> Result<T, String> {
    fields.retain(|_, value| !value.is_null());
    // For each rejected argument: its first error, and the repairs that are still to be tried.
    let mut attempts = HashMap::new();
    loop {
        let error = match serde_path_to_error::deserialize(&fields) {
            Ok(arguments) => return Ok(arguments),
            Err(error) => error,
        };
        let Some(Segment::Map { key }) = error.path().iter().next() else {
            return Err(error.inner().to_string());
        };
        let (problem, untried) = attempts.entry(key.clone()).or_insert_with(|| {
            let problem = format!("in `{}`: {}", error.path(), error.inner());
            (problem, fields.get(key).map(repairs).into_iter().flatten())
        });
        let value = untried.next().ok_or_else(|| problem.clone())?;
        fields.insert(key.clone(), value);
    }
}

/// The same value in each other type that it can stand for.
pub(crate) fn repairs(value: &Value) -> Vec<Value> {
    let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
    let converted = match value {
        Value::String(text) => parse(text).or_else(|| parse(&text.to_ascii_lowercase())),
        Value::Number(number) if number.is_f64() => {
            number.to_string().strip_suffix(".0").and_then(parse)
        }
        Value::Number(integer) => Some(integer.to_string().into()),
        Value::Array(items) if items.len() == 1 => items.first().cloned(),
        _ => None,
    };
    let list = Value::Array(vec![value.clone()]);
    converted.into_iter().chain([list]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Default, PartialEq, serde::Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        text: String,
        count: u32,
        flag: bool,
        list: Vec<String>,
    }

    #[test]
    fn unambiguous_mistakes_are_repaired() {
        for (raw, text, count, flag) in [
            (" ", "", 0, false),
            ("null", "", 0, false),
            (r#"{"text":"7","count":"7","flag":"True"}"#, "7", 7, true),
            (r#"{"text":404,"count":3.0}"#, "404", 3, false),
            (r#"{"text":["a"]}"#, "a", 0, false),
            (r#"{"count":null,"other":null}"#, "", 0, false),
            (r#""{\"count\":2}""#, "", 2, false),
        ] {
            let text = text.to_owned();
            let list = Vec::new();
            let expected = Sample {
                text,
                count,
                flag,
                list,
            };
            assert_eq!(parse_arguments("t", raw), Ok(expected), "{raw}");
        }
        for raw in [r#"{"list":"a"}"#, r#"{"list":"[\"a\"]"}"#] {
            assert_eq!(parse_arguments::<Sample>("t", raw).unwrap().list, ["a"]);
        }
    }

    #[test]
    fn other_mistakes_are_explained() {
        let long = format!(r#"{{"count":"{}"}}"#, "x".repeat(9000));
        for (raw, expected) in [
            (r#"{"text":"a"#, "cut off"),
            ("{text: 1}", "not valid JSON"),
            ("{}{}", "not valid JSON"),
            ("[1]", "one JSON object"),
            (r#"{"count":"many"}"#, "in `count`"),
            (r#"{"count":1.5}"#, "in `count`"),
            (r#"{"count":-1}"#, "in `count`"),
            (r#"{"flag":1}"#, "expected a boolean"),
            (r#"{"text":1.10}"#, "expected a string"),
            (r#"{"append":true}"#, "expected one of `text`"),
            (&long, "in `count`"),
        ] {
            let error = parse_arguments::<Sample>("t", raw).unwrap_err();
            assert!(error.contains(expected) && error.len() < 500, "{error}");
        }
    }
}
