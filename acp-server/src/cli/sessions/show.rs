//! `acp-server sessions show`: a session's tree, with outcomes, times and usage.

use std::collections::HashMap;
use std::io::Write;

use acp_schema::SessionId;
use event_converter::Usage;
use serde_json::Value;
use session_manager::{Store, StoredSession};

use super::{changes, lookup, status};
use crate::agents::usage;
use crate::changes::SessionChanges;
use crate::cli::json;
use crate::cli::output::{Result, Stdout};
use crate::cli::terminal::table;
use crate::cli::terminal::text::{self, one_line};

struct SessionNode {
    session: StoredSession,
    /// Includes the descendants' usage.
    usage: Usage,
    children: Vec<Self>,
}

pub(super) async fn show(store: &Store, id: &str, as_json: bool, out: &mut Stdout) -> Result {
    let session = &lookup::find(store, id).await?;
    let family = store.family(&session.id).await?;
    let own_usage = usage::of_each_agent(store, session).await?;
    let tree = SessionNode::new(session, &family, &own_usage);
    let mut changes = changes::of_tree(store, session).await?;
    if as_json {
        return Ok(writeln!(out, "{}", json::text(&tree.to_json(&changes)))?);
    }

    writeln!(out, "{}\n", one_line(status::title(session)))?;
    writeln!(out, "Session  {}", session.id)?;
    if let Some(parent) = &session.parent_id {
        writeln!(out, "Parent   {parent}")?;
    }
    writeln!(out, "Folder   {}", text::path(&session.setup.cwd))?;
    writeln!(out, "Started  {}", status::age(session.created_at))?;
    writeln!(out, "Updated  {}", status::age(session.updated_at))?;
    writeln!(out, "Turns    {}\n", session.runs)?;

    let usage = tree.usage.summary().map_or("", |_| "USAGE");
    let task = tree.children.first().map_or("", |_| "TASK");
    let mut rows = vec![["AGENT", "ID", "STATUS", "TIME", usage, task].map(str::to_owned)];
    let mut errors = Vec::new();
    for (branch, node) in text::branches(&tree, &|node| node.children.iter().collect()) {
        let session = &node.session;
        let (agent, id) = (one_line(status::name(session)), lookup::short(&session.id));
        let time = (!session.is_running).then(|| text::duration(session.worked));
        let task = (!branch.is_empty()).then(|| one_line(status::title(session)));
        rows.push([
            format!("{branch}{agent}"),
            id.to_owned(),
            status::label(session).to_owned(),
            time.unwrap_or_default(),
            one_line(&node.usage.summary().unwrap_or_default()),
            task.unwrap_or_default(),
        ]);
        let error = status::error(session.outcome.as_ref()).map(one_line);
        errors.extend(error.map(|error| format!("{agent} ({id}) failed: {error}")));
    }
    table::print(out, &rows)?;
    if !errors.is_empty() {
        writeln!(out, "\n{}", errors.join("\n"))?;
    }
    if session.parent_id.is_some() {
        changes = changes.of_agent(&session.id);
    }
    if !changes.all.is_empty() {
        writeln!(out, "\n{}", text::printable(&changes.describe()))?;
    }
    Ok(())
}

impl SessionNode {
    fn new(it: &StoredSession, family: &[StoredSession], own: &HashMap<SessionId, Usage>) -> Self {
        let children: Vec<_> = (family.iter())
            .filter(|child| child.parent_id.as_ref() == Some(&it.id))
            .map(|child| Self::new(child, family, own))
            .collect();
        let mut usage = own.get(&it.id).cloned().unwrap_or_default();
        children.iter().for_each(|child| usage.add(&child.usage));
        Self {
            session: it.clone(),
            usage,
            children,
        }
    }

    fn to_json(&self, changes: &SessionChanges) -> Value {
        let mut value = status::summary(&self.session);
        value["usage"] = json::usage(&self.usage);
        let own = changes
            .all
            .iter()
            .filter(|it| it.session == self.session.id);
        value["changes"] = own.map(|it| changes::to_json(&it.record)).collect();
        value["subagents"] = self.children.iter().map(|it| it.to_json(changes)).collect();
        value
    }
}
