//! A tool of an MCP server, as a model agent calls it.

use std::sync::Arc;

use acp_schema::{ToolCallUpdateFields, ToolKind};

use serde_json::{Map, Value};

use super::names;
use super::server::ManagedServer;
use crate::models::ToolSpec;
use crate::permissions::Action;
use crate::text::display::literal;
use crate::tools::{PreparedCall, parse_arguments, repairs};

/// A server's tool, under the name that one agent has for it.
pub(crate) struct McpTool {
    pub(crate) spec: ToolSpec,
    pub(super) server: Arc<ManagedServer>,
    /// The server's own name for the tool.
    pub(super) name: String,
}

impl McpTool {
    /// Checks a call's arguments. The error is for the model.
    pub(crate) fn prepare(&self, raw_arguments: &str) -> Result<PreparedCall, String> {
        // The lenient parser drops nulls, which may mean something to a server.
        let mut arguments: Map<String, Value> = serde_json::from_str(raw_arguments)
            .or_else(|_| parse_arguments(&self.spec.name, raw_arguments))?;
        for (name, value) in &mut arguments {
            let wanted = &self.spec.parameters["properties"][name]["type"];
            if wanted.is_string() && !value.is_null() && !has_type(value, wanted) {
                let repaired = repairs(value).into_iter().find(|it| has_type(it, wanted));
                *value = repaired.unwrap_or_else(|| value.take());
            }
        }
        let input = Value::Object(arguments.clone());
        let preview = format!("{input:#}");
        let (server, name) = (Arc::clone(&self.server), self.name.clone());
        let title = literal(&format!("{} · {name}", server.config.name));
        let row = ToolCallUpdateFields::new()
            .title(title.clone())
            .kind(ToolKind::Other)
            .raw_input(input);
        Ok(PreparedCall::new(row, move |cx| {
            Box::pin(async move {
                // Unlike the spec's name, the key is the same for every agent of the session.
                let key = format!("{}/{name}", names::identity(&server.config));
                let rule_name = names::in_full(&server.config.name, &name);
                let action = Action::CallMcpTool {
                    key: &key,
                    name: &rule_name,
                    title: &title,
                };
                cx.start_action(action, "json", &preview).await?;
                cx.check_not_denied(action)?;
                cx.until_stopped(server.call(&name, arguments)).await
            })
        }))
    }
}

fn has_type(value: &Value, name: &Value) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || name == "integer" && !number.is_f64(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}
