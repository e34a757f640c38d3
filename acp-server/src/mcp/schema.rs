//! Repairs the schemas for which a provider would refuse a whole request.
//!
//! A repair only ever loosens a schema. The server still checks each call.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

const MAX_BYTES: usize = 64 * 1024;
const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const TYPES: [&str; 7] = [
    "array", "boolean", "integer", "null", "number", "object", "string",
];

/// A tool's parameters as one plain object. The error says why there is no such form.
pub(super) fn portable(schema: &JsonObject) -> Result<Value, &'static str> {
    let mut whole = Value::Object(schema.clone());
    if whole.to_string().len() > MAX_BYTES {
        return Err("its schema is over 64 KiB");
    }
    visit(&mut whole, &repair);
    let mut root = whole.as_object().cloned().unwrap_or_default();

    // OpenAI and Anthropic accept no combinators at the top level.
    let (mut properties, mut required) = (JsonObject::new(), Vec::new());
    let mut merge = |part: &Value, always_applies: bool| {
        let target = part["$ref"].as_str().and_then(|it| it.strip_prefix('#'));
        for part in [Some(part), target.and_then(|it| whole.pointer(it))]
            .into_iter()
            .flatten()
        {
            for (name, property) in part["properties"].as_object().into_iter().flatten() {
                add_alternative(&mut properties, name, property);
            }
            for name in list(&part["required"]).iter().filter_map(Value::as_str) {
                if always_applies && !required.iter().any(|it| it == name) {
                    required.push(name.to_owned());
                }
            }
        }
    };
    merge(&whole, true);
    for key in COMBINATORS {
        list(&whole[key])
            .iter()
            .for_each(|part| merge(part, key == "allOf"));
    }
    if !required.iter().all(|name| is_valid_name(name)) {
        return Err("it needs an argument whose name providers refuse");
    }
    properties.retain(|name, _| is_valid_name(name));
    required.retain(|name| properties.contains_key(name));

    let dropped = ["$schema", "$id", "$ref", "const", "enum", "not", "required"];
    root.retain(|key, _| !dropped.contains(&&**key) && !COMBINATORS.contains(&&**key));
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.insert("required".into(), required.into());
    let mut portable = Value::Object(root);
    let targets = portable.clone();
    visit(&mut portable, &|schema| {
        // A reference may lead into what was dropped, and Gemini refuses one that leads nowhere.
        let target = schema
            .get("$ref")
            .map(|it| it.as_str().and_then(|it| it.strip_prefix('#')));
        if target.is_some_and(|it| it.and_then(|it| targets.pointer(it)).is_none()) {
            schema.remove("$ref");
        }
    });
    Ok(portable)
}

fn add_alternative(properties: &mut JsonObject, name: &str, property: &Value) {
    let known = properties.entry(name).or_insert_with(|| property.clone());
    if known == property {
        return;
    }
    match known.get_mut("anyOf").and_then(Value::as_array_mut) {
        Some(alternatives) => alternatives.push(property.clone()),
        None => *known = json!({"anyOf": [known.take(), property]}),
    }
}

/// Anthropic's rule for the names of arguments.
fn is_valid_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Brings older drafts and common mistakes to draft 2020-12.
fn repair(schema: &mut JsonObject) {
    let is_type = |it: &Value| it.as_str().is_some_and(|name| TYPES.contains(&name));
    schema.retain(|key, value| match &**key {
        "required" => value.is_array(),
        "properties" => value.is_object(),
        "description" => value.is_string(),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "type" => is_type(value) || value.as_array().is_some_and(|all| all.iter().all(is_type)),
        // A tuple, in the spelling of draft 7.
        "items" => !value.is_array(),
        _ => true,
    });
    let kind = schema.get("type").unwrap_or(&Value::Null);
    if kind == "array" || list(kind).iter().any(|it| it == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
}

/// Applies `change` to a schema, and to the schemas in it at every depth.
fn visit(schema: &mut Value, change: &impl Fn(&mut JsonObject)) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    change(schema);
    for (key, value) in schema {
        match (&**key, value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(all)) => {
                all.values_mut().for_each(|it| visit(it, change));
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(all)) => {
                all.iter_mut().for_each(|it| visit(it, change));
            }
            ("items" | "additionalProperties" | "not" | "if" | "then" | "else", one) => {
                visit(one, change)
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(schema: Value, properties: Value, required: &[&str]) {
        let mut repaired = portable(schema.as_object().unwrap()).unwrap();
        repaired.as_object_mut().unwrap().remove("$defs");
        assert_eq!(
            repaired,
            json!({"type": "object", "properties": properties, "required": required})
        );
    }

    #[test]
    fn the_top_becomes_one_object() {
        check(json!({"$schema": "x", "properties": null}), json!({}), &[]);
        let part = |n: u8| json!({"properties": {"a": {"const": n}}, "required": ["a"]});
        let either = json!({"a": {"anyOf": [{"const": 1}, {"const": 2}]}});
        check(json!({"oneOf": [part(1), part(2)]}), either, &[]);
        let by_reference = json!({"$ref": "#/$defs/x", "$defs": {"x": part(1)}});
        check(by_reference, json!({"a": {"const": 1}}), &["a"]);
    }

    #[test]
    fn a_reference_into_what_was_dropped_is_dropped_too() {
        let to = |target: &str| json!({"$ref": target});
        let properties = json!({"a": to("#/anyOf/0"), "b": {"items": to("#/properties/$x")}, "c": to("#/$defs/c"), "$x": {}});
        let schema = json!({"anyOf": [{}], "$defs": {"c": {}}, "properties": properties});
        check(
            schema,
            json!({"a": {}, "b": {"items": {}}, "c": to("#/$defs/c")}),
            &[],
        );
    }

    #[test]
    fn mistakes_are_repaired_but_arguments_named_like_keywords_stay() {
        let properties = json!({
            "required": {"type": "array", "required": true},
            "type": {"type": "any", "exclusiveMinimum": true},
            "$filter": {},
        });
        let repaired = json!({"required": {"type": "array", "items": {}}, "type": {}});
        check(
            json!({"properties": properties, "required": ["type", "gone"]}),
            repaired,
            &["type"],
        );

        let unrepairable = json!({"properties": properties, "required": ["$filter"]});
        assert!(portable(unrepairable.as_object().unwrap()).is_err());
    }
}
