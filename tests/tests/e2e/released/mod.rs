//! A program written against a release keeps working.
//!
//! These tests and the files in `frozen/` list what has been released, and pass when more is
//! added. A release adds lines. No line is changed or removed, and no tool regenerates them.
//! `storage::format` does the same for what a release has stored.

#![cfg(test)]

mod commands;
mod config;
mod rust_items;
mod schema_names;
mod tools;
mod wire;

use std::fs;

use serde_json::Value;

fn frozen(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/released/frozen");
    fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

fn frozen_json(name: &str) -> Value {
    serde_json::from_str(&frozen(name)).unwrap()
}

/// The rows of a table whose `N` columns are divided by `|`. A line with `#` first is a comment.
fn frozen_table<const N: usize>(name: &str) -> Vec<[String; N]> {
    let table = frozen(name);
    let lines = table.lines();
    let rows = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    rows.map(|row| {
        let cells: Vec<_> = row.split('|').map(|cell| cell.trim().to_owned()).collect();
        cells.try_into().expect("a cell for each column")
    })
    .collect()
}

/// Asserts that `actual` has all that `released` has. It may have more keys and more items.
/// In `released`, `"<string>"` and `"<number>"` stand for any value of that type.
#[track_caller]
pub(crate) fn assert_keeps(what: &str, actual: &Value, released: &Value) {
    if let Some(loss) = first_loss(actual, released) {
        panic!("{what}{loss}\nin {actual}");
    }
}

fn first_loss(actual: &Value, released: &Value) -> Option<String> {
    match (actual, released) {
        (Value::Object(actual), Value::Object(released)) => {
            released.iter().find_map(|(key, released)| {
                let loss = match actual.get(key) {
                    Some(actual) => first_loss(actual, released)?,
                    None => " is gone".to_owned(),
                };
                Some(format!(".{key}{loss}"))
            })
        }
        (Value::Array(actual), Value::Array(released)) => {
            let mut rest = actual.iter();
            let mut items = released.iter();
            let lost = items.find(|item| !rest.any(|it| first_loss(it, item).is_none()))?;
            Some(format!(" lacks this item, or has it out of order: {lost}"))
        }
        (Value::String(_), _) if released == "<string>" => None,
        (Value::Number(_), _) if released == "<number>" => None,
        _ => (actual != released).then(|| format!(" was {released} and is {actual}")),
    }
}

#[test]
fn an_addition_is_no_loss_and_any_other_change_is() {
    let loses = |actual: &str| {
        let released = serde_json::json!({"a": [1, {"b": "<string>"}], "c": null});
        first_loss(&serde_json::from_str(actual).unwrap(), &released).is_some()
    };
    assert!(!loses(r#"{"a":[0,1,2,{"b":"x","d":1}],"c":null,"e":1}"#));
    for actual in [
        r#"{"a":[1,{"b":"x"}]}"#,
        r#"{"a":[1,{"b":"x"}],"c":0}"#,
        r#"{"a":[1,{"b":2}],"c":null}"#,
        r#"{"a":[{"b":"x"}],"c":null}"#,
        r#"{"a":[{"b":"x"},1],"c":null}"#,
    ] {
        assert!(loses(actual), "{actual}");
    }
}
