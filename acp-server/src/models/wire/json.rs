//! Helpers to read and write the APIs' JSON.

use std::borrow::Cow;
use std::ops::Deref;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::error::AttemptError;
use crate::models::ToolSpec;

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, AttemptError> {
    serde_json::from_str(json).map_err(|error| AttemptError::Unreadable(format!("{error}: {json}")))
}

/// A JSON string, borrowed unless it has escapes. Null reads as empty.
///
/// Serde copies a `Cow` that is inside an `Option`, hence the wrapper.
#[derive(Debug, Default, Deserialize)]
pub(crate) struct JsonStr<'a>(#[serde(borrow)] Option<BorrowedStr<'a>>);

#[derive(Debug, Deserialize)]
struct BorrowedStr<'a>(#[serde(borrow)] Cow<'a, str>);

impl Deref for JsonStr<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_ref().map_or("", |text| &text.0)
    }
}

/// Tool arguments as text, whether they came as a JSON string or as an object.
pub(crate) fn arguments_text(raw: Option<&RawValue>) -> Result<Cow<'_, str>, AttemptError> {
    match raw.map_or("", RawValue::get) {
        string if string.starts_with('"') => parse(string).map(|BorrowedStr(text)| text),
        other => Ok(Cow::Borrowed(other)),
    }
}

/// Sets a key of an object, unless there is no value for it.
pub(crate) fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

/// The tools in an API's shape. No tools give `None`: servers refuse an empty list.
pub(crate) fn tool_list(tools: &[ToolSpec], shape: fn(&ToolSpec) -> Value) -> Option<Value> {
    (!tools.is_empty()).then(|| tools.iter().map(shape).collect())
}
