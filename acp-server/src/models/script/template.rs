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
pub(super) struct Template(String);

/// JSON with placeholders in its strings.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct JsonTemplate(Value);

impl Template {
    pub(super) fn fill(&self, bindings: &Bindings) -> Result<String, String> {
        fill(&self.0, Some(bindings))
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        fill(&text, None).map(|_| Self(text))
    }
}

impl JsonTemplate {
    pub(super) fn fill(&self, bindings: &Bindings) -> Result<Value, String> {
        fill_json(&self.0, Some(bindings))
    }
}

impl TryFrom<Value> for JsonTemplate {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        fill_json(&json, None).map(|_| Self(json))
    }
}

impl Default for JsonTemplate {
    fn default() -> Self {
        Self(serde_json::json!({}))
    }
}

fn fill_json(json: &Value, bindings: Option<&Bindings>) -> Result<Value, String> {
    match json {
        Value::String(text) => fill(text, bindings).map(Value::String),
        Value::Array(items) => items.iter().map(|item| fill_json(item, bindings)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| Ok((key, fill_json(value, bindings)?)))
            .collect(),
        fixed => Ok(fixed.clone()),
    }
}

/// Text that is filled in is not searched for placeholders again.
/// Without bindings, this only checks the syntax.
fn fill(mut rest: &str, bindings: Option<&Bindings>) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, after)) = rest.split_once("{{") {
        if let Some(before) = before.strip_suffix('\\') {
            filled.extend([before, "{{"]);
            rest = after;
            continue;
        }
        let (inside, after) = after
            .split_once("}}")
            .ok_or(r"`{{` has no `}}`; write `\{{` for the braces themselves")?;
        let mut stages = inside.split('|').map(str::trim);
        let text = look_up(stages.next().unwrap_or_default(), bindings)?;
        filled.extend([before, &stages.try_fold(text, apply_filter)?]);
        rest = after;
    }
    Ok(filled + rest)
}

fn look_up(placeholder: &str, bindings: Option<&Bindings>) -> Result<String, String> {
    match (name_and_number(placeholder), bindings) {
        (("prompt" | "item" | "results", None) | ("result", Some(1..)), None) => Ok(String::new()),
        (("prompt", None), Some(Bindings { prompt, .. })) => Ok(prompt.clone()),
        (("item", None), Some(Bindings { item, .. })) => item
            .map(str::to_owned)
            .ok_or_else(|| "`item` is only for the `args` of a call with `each`".to_owned()),
        (("results", None), Some(Bindings { results, .. })) => Ok(results.join("\n\n")),
        (("result", Some(nth @ 1..)), Some(Bindings { results, .. })) => {
            let count = results.len();
            let result = results.get(nth - 1).map(|&text| text.to_owned());
            result.ok_or_else(|| {
                format!("there is no `result {nth}`; the step before has {count} in `calls`")
            })
        }
        _ => Err(format!(
            "`{placeholder}` is not a placeholder; use `prompt`, `item`, `results` or `result N`, counting from 1"
        )),
    }
}

fn apply_filter(text: String, filter: &str) -> Result<String, String> {
    let lines = text.lines();
    let is_note = |line: &str| line.starts_with('[') && line.ends_with(']');
    match name_and_number(filter) {
        // Drops the note that tools put last, after a blank line.
        ("body", None) => {
            let text = text.trim_end();
            let body = match text.rsplit_once("\n\n") {
                // A task's note has two paragraphs.
                Some((body, note)) if note.starts_with("session_id: ") => body
                    .rsplit_once("\n\nlabel: ")
                    .map_or(body, |(body, _label)| body),
                Some((body, _note)) => body,
                None => text,
            };
            Ok(body.trim_end().to_owned())
        }
        // Keeps what a search found: no blank lines and no `[notes]`.
        ("found", None) => Ok(join(lines.filter(|it| !it.is_empty() && !is_note(it)))),
        ("head", Some(count)) => Ok(join(lines.take(count))),
        ("cut", Some(chars)) => Ok(join(lines.map(|line| clip(line, chars)))),
        ("indent", None) => Ok(join(lines.map(|line| format!("    {line}")))),
        _ => match filter.strip_prefix("or ") {
            Some(fallback) if text.trim().is_empty() => Ok(fallback.to_owned()),
            Some(_) => Ok(text),
            None => Err(format!(
                "`{filter}` is not a filter; use `body`, `found`, `head N`, `cut N`, `indent` or `or TEXT`"
            )),
        },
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
