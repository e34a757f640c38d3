//! The `{{placeholders}}` in a script's strings.

use serde::Deserialize;
use serde_json::Value;

use crate::text::cut::clip;

/// What placeholders stand for.
#[derive(Debug, Clone, Default)]
pub(super) struct Bindings<'a> {
    pub(super) prompt: String,
    /// The results of the previous step's calls, in call order.
    pub(super) results: Vec<&'a str>,
    /// The line that a call with `each` is made for.
    pub(super) item: Option<&'a str>,
}

/// Text with placeholders.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Template(Vec<Segment>);

/// JSON with placeholders in its strings.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum JsonTemplate {
    Text(Template),
    List(Vec<Self>),
    Object(Vec<(String, Self)>),
    Fixed(Value),
}

#[derive(Debug)]
enum Segment {
    Literal(String),
    Placeholder(Placeholder, Vec<TextFilter>),
}

#[derive(Debug, Clone, Copy)]
enum Placeholder {
    Prompt,
    Item,
    Results,
    /// Counted from 1.
    Result(usize),
}

#[derive(Debug)]
enum TextFilter {
    /// Drops the note that tools put last, after a blank line.
    Body,
    /// Keeps what a search found: no blank lines and no `[notes]`.
    Found,
    Head(usize),
    Cut(usize),
    Indent,
    Or(String),
}

impl Template {
    /// Text that is filled in is not searched for placeholders again.
    pub(super) fn fill(&self, bindings: &Bindings) -> Result<String, String> {
        let fill = |segment: &Segment| match segment {
            Segment::Literal(text) => Ok(text.clone()),
            Segment::Placeholder(source, filters) => Ok(filters
                .iter()
                .fold(source.text(bindings)?, |text, filter| filter.apply(&text))),
        };
        self.0.iter().map(fill).collect()
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut segments = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, after)) = rest.split_once("{{") {
            if let Some(before) = before.strip_suffix('\\') {
                segments.push(Segment::Literal(format!("{before}{{{{")));
                rest = after;
                continue;
            }
            let (inside, after) = after
                .split_once("}}")
                .ok_or(r"`{{` has no `}}`; write `\{{` for the braces themselves")?;
            let mut stages = inside.split('|').map(str::trim);
            let source = Placeholder::parse(stages.next().unwrap_or_default())?;
            let filters = stages.map(TextFilter::parse).collect::<Result<_, _>>()?;
            segments.push(Segment::Literal(before.to_owned()));
            segments.push(Segment::Placeholder(source, filters));
            rest = after;
        }
        segments.push(Segment::Literal(rest.to_owned()));
        Ok(Self(segments))
    }
}

impl JsonTemplate {
    pub(super) fn fill(&self, bindings: &Bindings) -> Result<Value, String> {
        match self {
            Self::Text(text) => text.fill(bindings).map(Value::String),
            Self::List(items) => items.iter().map(|item| item.fill(bindings)).collect(),
            Self::Object(fields) => fields
                .iter()
                .map(|(key, value)| Ok((key, value.fill(bindings)?)))
                .collect(),
            Self::Fixed(value) => Ok(value.clone()),
        }
    }
}

impl Default for JsonTemplate {
    fn default() -> Self {
        Self::Object(Vec::new())
    }
}

impl TryFrom<Value> for JsonTemplate {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => text.try_into().map(Self::Text),
            Value::Array(items) => items
                .into_iter()
                .map(Self::try_from)
                .collect::<Result<_, _>>()
                .map(Self::List),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, value)| Ok((key, value.try_into()?)))
                .collect::<Result<_, _>>()
                .map(Self::Object),
            fixed => Ok(Self::Fixed(fixed)),
        }
    }
}

impl Placeholder {
    fn parse(text: &str) -> Result<Self, String> {
        match name_and_number(text) {
            ("prompt", None) => Ok(Self::Prompt),
            ("item", None) => Ok(Self::Item),
            ("results", None) => Ok(Self::Results),
            ("result", Some(nth @ 1..)) => Ok(Self::Result(nth)),
            _ => Err(format!(
                "`{text}` is not a placeholder; use `prompt`, `item`, `results` or `result N`, counting from 1"
            )),
        }
    }

    fn text(self, bindings: &Bindings) -> Result<String, String> {
        match self {
            Self::Prompt => Ok(bindings.prompt.clone()),
            Self::Item => bindings
                .item
                .map(str::to_owned)
                .ok_or_else(|| "`item` is only for the `args` of a call with `each`".to_owned()),
            Self::Results => Ok(bindings.results.join("\n\n")),
            Self::Result(nth) => match bindings.results.get(nth - 1) {
                Some(&text) => Ok(text.to_owned()),
                None => Err(format!(
                    "there is no `result {nth}`; the step before has {} in `calls`",
                    bindings.results.len()
                )),
            },
        }
    }
}

impl TextFilter {
    fn parse(text: &str) -> Result<Self, String> {
        match name_and_number(text) {
            ("body", None) => Ok(Self::Body),
            ("found", None) => Ok(Self::Found),
            ("head", Some(lines)) => Ok(Self::Head(lines)),
            ("cut", Some(chars)) => Ok(Self::Cut(chars)),
            ("indent", None) => Ok(Self::Indent),
            _ if let Some(fallback) = text.strip_prefix("or ") => Ok(Self::Or(fallback.to_owned())),
            _ => Err(format!(
                "`{text}` is not a filter; use `body`, `found`, `head N`, `cut N`, `indent` or `or TEXT`"
            )),
        }
    }

    fn apply(&self, text: &str) -> String {
        let lines = text.lines();
        match *self {
            Self::Body => {
                let text = text.trim_end();
                let body = text.rsplit_once("\n\n").map_or(text, |(body, _note)| body);
                body.trim_end().to_owned()
            }
            Self::Found => {
                let is_note = |line: &str| line.starts_with('[') && line.ends_with(']');
                join(lines.filter(|line| !line.is_empty() && !is_note(line)))
            }
            Self::Or(ref fallback) if text.trim().is_empty() => fallback.clone(),
            Self::Or(_) => text.to_owned(),
            Self::Head(count) => join(lines.take(count)),
            Self::Cut(chars) => join(lines.map(|line| clip(line, chars))),
            Self::Indent => join(lines.map(|line| format!("    {line}"))),
        }
    }
}

fn name_and_number(text: &str) -> (&str, Option<usize>) {
    text.split_once(' ')
        .and_then(|(name, number)| Some((name, Some(number.trim().parse().ok()?))))
        .unwrap_or((text, None))
}

fn join(lines: impl Iterator<Item = impl std::borrow::Borrow<str>>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(text: &str) -> Result<String, String> {
        let bindings = Bindings {
            prompt: "{{results}}".into(),
            results: vec!["añb\nc\n\nsession_id: 1", "d", "[No matches.]"],
            item: None,
        };
        Template::try_from(text.to_owned())?.fill(&bindings)
    }

    #[test]
    fn placeholders_and_filters() {
        for (template, filled) in [
            ("<{{ prompt }}>", "<{{results}}>"),
            (r"\{{prompt}} }}", "{{prompt}} }}"),
            (
                "{{results}}",
                "añb\nc\n\nsession_id: 1\n\nd\n\n[No matches.]",
            ),
            ("{{results | found | or none}}", "añb\nc\nsession_id: 1\nd"),
            ("{{result 3 | found | or none at all}}", "none at all"),
            ("{{result 1 | body}}|{{result 2 | body}}", "añb\nc|d"),
            ("{{result 1 | head 2 | cut 2 | indent}}", "    añ…\n    c"),
        ] {
            assert_eq!(fill(template).as_deref(), Ok(filled), "{template}");
        }
    }

    #[test]
    fn mistakes_are_named() {
        for (template, cause) in [
            ("{{prompt", "has no `}}`"),
            ("{{}}", "not a placeholder"),
            ("{{prompt | head many}}", "`head many` is not a filter"),
            ("{{result 4}}", "no `result 4`"),
            ("{{item}}", "with `each`"),
        ] {
            let error = fill(template).unwrap_err();
            assert!(error.contains(cause), "{template}: {error}");
        }
    }
}
