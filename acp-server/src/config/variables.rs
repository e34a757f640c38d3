//! Names with values that may refer to the server's environment: `env` and `headers`.

use std::fmt;

use super::environment::Environment;
use super::error::Result;
use super::names::quoted;
use super::source::Source;
use super::yaml::{Node, Value};

/// Name/value pairs whose values may hold `${VAR}`.
///
/// Values are often secrets, so they are looked up only when needed and never printed.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Variables(Vec<(String, Vec<ValuePart>)>);

#[derive(Clone, PartialEq, Eq)]
enum ValuePart {
    Text(String),
    Reference {
        variable: String,
        default: Option<String>,
    },
}

impl Variables {
    /// Pairs that are used as they are, even if they hold `${`.
    pub(crate) fn literal(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let pairs = pairs.into_iter();
        Self(
            pairs
                .map(|(name, value)| (name, vec![ValuePart::Text(value)]))
                .collect(),
        )
    }

    /// The variables that the values refer to, except unset variables that have a default.
    pub(crate) fn referenced(&self) -> impl Iterator<Item = &String> {
        let env = Environment::of_process();
        let parts = self.0.iter().flat_map(|(_, parts)| parts);
        parts.filter_map(move |part| match part {
            ValuePart::Reference { variable, default } => {
                (default.is_none() || env.var(variable).is_some()).then_some(variable)
            }
            ValuePart::Text(_) => None,
        })
    }

    /// The pairs, with each `${VAR}` read from this process's environment now.
    /// The error names a variable that is unset, and the fix.
    pub(crate) fn expand(&self) -> Result<Vec<(String, String)>, String> {
        self.expand_in(&Environment::of_process())
    }

    pub(super) fn expand_in(&self, env: &Environment) -> Result<Vec<(String, String)>, String> {
        let expand = |name: &str, part: &ValuePart| match part {
            ValuePart::Text(text) => Ok(text.clone()),
            ValuePart::Reference { variable, default } => {
                (env.var(variable).or_else(|| default.clone())).ok_or_else(|| {
                    format!(
                        "{variable} is not set, and `{name}` needs it; set it in the environment \
                         that starts acp-server, or write `${{{variable}:-}}` to do without"
                    )
                })
            }
        };
        let pairs = self.0.iter().map(|(name, parts)| {
            let value: Result<String, String> =
                parts.iter().map(|part| expand(name, part)).collect();
            Ok((name.clone(), value?))
        });
        pairs.collect()
    }

    /// Reads a process's variables.
    pub(super) fn read_env(node: Option<&Node>, source: &mut Source<'_>) -> Result<Self> {
        let is_allowed = |c: char| c != '=' && !c.is_control() && !c.is_whitespace();
        Self::read(node, "a variable", is_allowed, source)
    }

    /// Reads the headers of an HTTP request.
    pub(super) fn read_headers(node: Option<&Node>, source: &mut Source<'_>) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        Self::read(node, "a header", is_allowed, source)
    }

    fn read(
        node: Option<&Node>,
        what: &str,
        is_allowed: fn(char) -> bool,
        source: &mut Source<'_>,
    ) -> Result<Self> {
        let entries = node.map(Node::entries).transpose()?.unwrap_or_default();
        let pairs = entries.iter().map(|entry| {
            // The message omits the key: in `{TOKEN=secret}`, the key holds the secret.
            if entry.key.is_empty() || !entry.key.chars().all(is_allowed) {
                return Err(entry.diagnostic(format!(
                    "this is not the name of {what}; write `NAME: value`"
                )));
            }
            Ok((entry.key.clone(), read_value(entry, source)?))
        });
        pairs.collect::<Result<_>>().map(Self)
    }
}

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.0.iter().map(|(name, _)| name);
        f.debug_set().entries(names).finish()
    }
}

fn read_value(entry: &Node, source: &mut Source<'_>) -> Result<Vec<ValuePart>> {
    let Value::Scalar(text) = &entry.value else {
        return Err(
            entry.must_be("text in quotes, such as \"${NAME}\", or \"\" for an empty value")
        );
    };
    let last_word = text
        .rsplit(' ')
        .next()
        .and_then(|word| word.strip_prefix('$'));
    if last_word.is_some_and(|name| is_identifier(name) && !name.contains(char::is_lowercase)) {
        source.warn(entry.diagnostic(format!(
            "the `$` in {} is passed on as it is; write `${{NAME}}` to use a variable",
            quoted(&entry.key)
        )));
    }
    parse(text).ok_or_else(|| {
        entry.must_be("text in which `${` starts `${NAME}` or `${NAME:-default}`; write `$${` for a plain `${`")
    })
}

fn parse(mut text: &str) -> Option<Vec<ValuePart>> {
    let mut parts = Vec::new();
    while let Some((before, after)) = text.split_once("${") {
        if before.ends_with('$') {
            parts.push(ValuePart::Text(format!("{before}{{")));
            text = after;
            continue;
        }
        let (reference, rest) = after.split_once('}')?;
        let (variable, default) = match reference.split_once(":-") {
            Some((variable, default)) => (variable, Some(default)),
            None => (reference, None),
        };
        if !is_identifier(variable) || reference.contains("${") {
            return None;
        }
        parts.push(ValuePart::Text(before.to_owned()));
        parts.push(ValuePart::Reference {
            variable: variable.to_owned(),
            default: default.map(str::to_owned),
        });
        text = rest;
    }
    parts.push(ValuePart::Text(text.to_owned()));
    Some(parts)
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
