//! Names with values that may refer to the server's environment: `env` and `headers`.

use std::fmt;

use super::environment::Environment;
use super::error::Result;
use super::loader::Loader;
use super::names::quoted;
use super::yaml::{Content, Node};

/// Name/value pairs whose values may hold `${VAR}`.
///
/// Values are often secrets, so they are looked up only when needed and never printed.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Variables(Vec<(String, String)>);

impl Variables {
    /// Pairs that are used as they are, even if they hold `${`.
    pub(crate) fn literal(pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let escape = |(name, value): (String, String)| (name, value.replace("${", "$${"));
        Self(pairs.into_iter().map(escape).collect())
    }

    /// The variables that the values refer to, except unset variables that have a default.
    pub(crate) fn referenced(&self) -> Vec<String> {
        let (env, mut names) = (Environment::of_process(), Vec::new());
        for (_, value) in &self.0 {
            substitute(value, |variable, default| {
                if default.is_none() || env.var(variable).is_some() {
                    names.push(variable.to_owned());
                }
                String::new()
            });
        }
        names
    }

    /// The pairs whose names say that they hold a credential.
    pub(super) fn credentials(&self) -> Self {
        let pairs = self.0.iter().filter(|(name, _)| names_a_credential(name));
        Self(pairs.cloned().collect())
    }

    /// These pairs, and then those of `more`.
    pub(super) fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The pairs, with each `${VAR}` read from this process's environment now.
    /// The error names a variable that is unset, and the fix.
    pub(crate) fn expand(&self) -> Result<Vec<(String, String)>, String> {
        self.expand_in(&Environment::of_process())
    }

    pub(super) fn expand_in(&self, env: &Environment) -> Result<Vec<(String, String)>, String> {
        let pairs = self.0.iter();
        (pairs.map(|(name, value)| Ok((name.clone(), expand(name, value, env)?)))).collect()
    }

    /// Reads a process's variables.
    pub(super) fn read_env(node: Option<&Node>, loader: &mut Loader) -> Result<Self> {
        let is_allowed = |c: char| c != '=' && !c.is_control() && !c.is_whitespace();
        Self::read(node, "a variable", is_allowed, loader)
    }

    /// Reads the headers of an HTTP request.
    pub(super) fn read_headers(node: Option<&Node>, loader: &mut Loader) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        Self::read(node, "a header", is_allowed, loader)
    }

    /// Reads the parameters of a URL.
    pub(super) fn read_query(node: Option<&Node>, loader: &mut Loader) -> Result<Self> {
        Self::read(node, "a parameter", |c| c != '=' && !c.is_control(), loader)
    }

    fn read(
        node: Option<&Node>,
        what: &str,
        is_allowed: fn(char) -> bool,
        loader: &mut Loader,
    ) -> Result<Self> {
        let entries = node.map(Node::entries).transpose()?.unwrap_or_default();
        let pairs = entries.iter().map(|entry| {
            // The message omits the key: in `{TOKEN=secret}`, the key holds the secret.
            if entry.key.is_empty() || !entry.key.chars().all(is_allowed) {
                return Err(entry.diagnostic(format!(
                    "this is not the name of {what}; write `NAME: value`"
                )));
            }
            Ok((entry.key.clone(), read_value(entry, loader)?))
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

/// A text whose variables are looked up at once.
pub(super) fn read_now(entry: &Node, loader: &mut Loader) -> Result<String> {
    let written = read_value(entry, loader)?;
    expand(&entry.key, written.trim(), &loader.env).map_err(|unset| entry.diagnostic(unset))
}

fn read_value(entry: &Node, loader: &mut Loader) -> Result<String> {
    let Content::Scalar(text) = &entry.content else {
        return Err(
            entry.must_be("text in quotes, such as \"${NAME}\", or \"\" for an empty value")
        );
    };
    let last_word = text.rsplit(' ').next().and_then(|it| it.strip_prefix('$'));
    if last_word.is_some_and(|name| is_identifier(name) && !name.contains(char::is_lowercase)) {
        loader.warn(
            entry,
            format!(
                "the `$` in {} is passed on as it is; write `${{NAME}}` to use a variable",
                quoted(&entry.key)
            ),
        );
    }
    substitute(text, |_, _| String::new()).map(|_| text.clone()).ok_or_else(|| {
        entry.must_be("text in which `${` starts `${NAME}` or `${NAME:-default}`; write `$${` for a plain `${`")
    })
}

/// The value of `name`, whose syntax has been checked.
fn expand(name: &str, value: &str, env: &Environment) -> Result<String, String> {
    let mut unset = None;
    let text = substitute(value, |variable, default| {
        let found = env.var(variable).or(default.map(str::to_owned));
        unset = unset.or(found.is_none().then_some(variable));
        found.unwrap_or_default()
    });
    match unset {
        None => Ok(text.unwrap_or_default()),
        Some(variable) => Err(format!(
            "{variable} is not set, and `{name}` needs it; set it in the environment \
             that starts acp-server, or write `${{{variable}:-}}` to do without"
        )),
    }
}

/// Replaces each `${NAME}` or `${NAME:-default}`. Gives nothing if one is malformed.
fn substitute<'a>(
    mut text: &'a str,
    mut value_of: impl FnMut(&'a str, Option<&'a str>) -> String,
) -> Option<String> {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once("${") {
        result.push_str(before);
        if before.ends_with('$') {
            result.push('{');
            text = after;
            continue;
        }
        let (reference, rest) = after.split_once('}')?;
        let mut halves = reference.splitn(2, ":-");
        let variable = halves
            .next()
            .filter(|name| is_identifier(name) && !reference.contains("${"))?;
        result.push_str(&value_of(variable, halves.next()));
        text = rest;
    }
    Some(result + text)
}

/// Whether a header or a parameter with this name probably holds a secret.
pub(crate) fn names_a_credential(name: &str) -> bool {
    let words = [
        "auth", "code", "cookie", "key", "password", "secret", "sig", "token",
    ];
    (words.iter()).any(|word| name.to_ascii_lowercase().contains(word))
}

pub(crate) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
