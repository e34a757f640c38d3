//! YAML as a tree whose nodes know their key and line.
//!
//! Sections are read from this tree, not derived with serde, because a stray
//! key may be an error or only a warning, and either needs its line. Scalars
//! stay as written and their key decides their type, so `"8"` can be a number
//! and `1.10` a name.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Error, MessageFormatter, NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use super::error::{Diagnostic, Result, too_large};
use super::names::quoted;

pub(super) const MAX_MEBIBYTES: usize = 1;
// These three count with every alias expanded.
const MAX_NODES: usize = 100_000;
const MAX_TEXT_MEBIBYTES: usize = 16;
const MAX_DEPTH: usize = 32;

/// A value, with anchors and merge keys resolved.
#[derive(Debug)]
pub(super) struct Node {
    /// The key of this value. A list item has the key of its list.
    pub(super) key: String,
    pub(super) line: u64,
    pub(super) content: Content,
    /// The number or the boolean that YAML makes of a scalar with no quotes.
    pub(super) typed: Option<Value>,
}

#[derive(Debug)]
pub(super) enum Content {
    Null,
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<Node>),
}

impl Node {
    pub(super) fn diagnostic(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(self.line, message)
    }

    /// An error that says what this key takes. It omits the value, which could be a secret.
    pub(super) fn must_be(&self, expected: impl fmt::Display) -> Diagnostic {
        self.diagnostic(format!("{} must be {expected}", quoted(&self.key)))
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    /// A mapping's value for `key`. A key left empty, or set to `~`, counts as omitted.
    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        (self.entries().ok()?.iter()).find(|entry| entry.key == key && !entry.is_null())
    }

    /// The value of the first of `keys` that is set.
    pub(super) fn get_any(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().find_map(|key| self.get(key))
    }

    /// For another program to read, so YAML decides the types.
    pub(super) fn to_json(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Scalar(text) => self.typed.clone().unwrap_or_else(|| (&**text).into()),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => entries.iter().map(|it| (&it.key, it.to_json())).collect(),
        }
    }

    /// A list's items; anything else counts as a list of one.
    pub(super) fn items(&self) -> &[Self] {
        match &self.content {
            Content::Null => &[],
            Content::List(items) => items,
            Content::Scalar(_) | Content::Map(_) => std::slice::from_ref(self),
        }
    }

    /// A mapping's values, in the file's order.
    pub(super) fn entries(&self) -> Result<&[Self]> {
        match &self.content {
            Content::Null => Ok(&[]),
            Content::Map(entries) => Ok(entries),
            Content::List(_) => {
                Err(self.must_be("`key: value` lines, not a list; remove the dashes"))
            }
            Content::Scalar(text) if text.contains(":\u{a0}") => Err(self.must_be(
                "`key: value` lines; replace the no-break space after the colon with a plain one",
            )),
            Content::Scalar(_) => {
                Err(self.must_be("`key: value` lines, indented, with a space after each colon"))
            }
        }
    }
}

pub(super) fn parse(text: &str) -> Result<Node> {
    if text.len() > MAX_MEBIBYTES << 20 {
        return Err(too_large(MAX_MEBIBYTES));
    }
    let text = text.trim_start_matches('\u{feff}');
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_total_scalar_bytes: MAX_TEXT_MEBIBYTES << 20,
            max_depth: MAX_DEPTH,
            enforce_alias_anchor_ratio: false,
        },
        emit_comments: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        // Dropping the tag of `!include prompt.md` would leave a wrong value.
        reject_unsupported_tags: true,
        with_snippet: false,
    };
    let root: Spanned<Parsed> = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| to_diagnostic(&error, text))?;
    let line = root.defined.line().max(1);
    Ok(to_node(root, String::new(), line, text))
}

fn to_diagnostic(error: &Error, text: &str) -> Diagnostic {
    let line = error.location().map(|at| at.line());
    let (line, cause) = (line.filter(|&line| line > 0), error.original_error());
    let message = match cause {
        Error::DuplicateMappingKey { key, .. } => {
            let key = key.as_deref().map_or_else(|| "this key".to_owned(), quoted);
            format!("{key} is given twice; remove or rename one")
        }
        Error::MultipleDocuments { .. } => {
            "a second YAML document starts here; remove the `---` before it".to_owned()
        }
        Error::UnsupportedTag { tag, .. } => {
            format!(
                "the tag {} is not supported; write the value itself, in quotes if it starts with `!`",
                quoted(tag)
            )
        }
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => {
            format!("values are nested more than {MAX_DEPTH} deep; flatten them")
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => format!(
            "with its aliases expanded, the file is over the limit of {MAX_NODES} values \
             or {MAX_TEXT_MEBIBYTES} MiB; repeat less"
        ),
        _ => format!(
            "this is not valid YAML ({}); {}",
            UserMessageFormatter.format_message(cause),
            syntax_advice(text, line.unwrap_or(1)),
        ),
    };
    Diagnostic { line, message }
}

/// Guesses at the fix. The parser often stops one line after the mistake.
fn syntax_advice(text: &str, line: u64) -> &'static str {
    let read = (1..=line).zip(text.lines()).map(|(_, line)| line);
    let read: Vec<_> = read.filter(|line| !line.trim().is_empty()).collect();
    for line in read.iter().rev().take(2) {
        if line.trim_start_matches(' ').starts_with('\t') {
            return "indent with spaces, not tabs";
        } else if line.starts_with("```") {
            return "remove the Markdown fence";
        } else if line.contains('\u{a0}') {
            return "replace the no-break space on this line or the one above with a plain one";
        }
    }
    "check the indentation, and quote text that holds `: `"
}

fn to_node(parsed: Spanned<Parsed>, key: String, line: u64, text: &str) -> Node {
    let mut typed = None;
    let content = match parsed.value {
        Parsed::Null => Content::Null,
        Parsed::Text(text) => Content::Scalar(text),
        Parsed::Typed(canonical) => {
            typed = canonical.parse().ok();
            let written = source_text(parsed.defined.span(), text);
            Content::Scalar(written.map_or(canonical, str::to_owned))
        }
        Parsed::List(items) => {
            let located = items.into_iter().map(|item| {
                let line = item.defined.line();
                to_node(item, key.clone(), line, text)
            });
            Content::List(located.collect())
        }
        Parsed::Map(entries) => {
            let located = (entries.into_iter())
                .map(|(key, value)| to_node(value, key.value, key.defined.line(), text));
            Content::Map(located.collect())
        }
    };
    Node {
        key,
        line,
        content,
        typed,
    }
}

fn source_text(span: serde_saphyr::Span, text: &str) -> Option<&str> {
    let start = usize::try_from(span.byte_offset()?).ok()?;
    let length = usize::try_from(span.byte_len()?).ok()?;
    text.get(start..)?.get(..length)
}

/// A value as the parser gives it.
enum Parsed {
    Null,
    Text(String),
    /// A number or a boolean, without its original text.
    Typed(String),
    List(Vec<Spanned<Self>>),
    Map(Vec<(Spanned<String>, Spanned<Self>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Visited<D::Error> {
        deserializer.deserialize_any(ParsedVisitor)
    }
}

type Visited<E> = Result<Parsed, E>;

macro_rules! visit_typed {
    ($($method:ident: $type:ty),*) => {$(
        fn $method<E>(self, value: $type) -> Visited<E> {
            Ok(Parsed::Typed(value.to_string()))
        }
    )*};
}

struct ParsedVisitor;

impl<'de> Visitor<'de> for ParsedVisitor {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a mapping")
    }

    fn visit_unit<E>(self) -> Visited<E> {
        Ok(Parsed::Null)
    }

    fn visit_str<E>(self, text: &str) -> Visited<E> {
        Ok(Parsed::Text(text.to_owned()))
    }

    visit_typed!(visit_bool: bool, visit_i64: i64, visit_u64: u64);
    visit_typed!(visit_i128: i128, visit_u128: u128, visit_f64: f64);

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Visited<A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        items.collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Visited<A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Parsed::Map)
    }
}
