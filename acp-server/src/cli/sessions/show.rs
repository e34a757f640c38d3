//! `acp-server sessions show`: a session's tree, with outcomes, times and usage.

use std::collections::HashMap;
use std::io::Write;

use acp_schema::SessionId;
use event_converter::{AgentEvent, Usage};
use serde_json::Value;
use session_manager::{Store, StoredSession};

use super::{lookup, status};
use crate::cli::json;
use crate::cli::output::{Result, Stdout};
use crate::cli::terminal::table;
use crate::cli::terminal::text::{self, one_line};

struct SessionNode<'a> {
    session: &'a StoredSession,
    /// Includes the descendants' usage.
    usage: Usage,
    children: Vec<Self>,
}

pub(super) async fn show(
    store: &Store,
    session: &StoredSession,
    as_json: bool,
    out: &mut Stdout,
) -> Result {
    let family = store.family(&session.id).await?;
    let tree = SessionNode::new(session, &family, &own_usage(store, session).await?);
    if as_json {
        return Ok(writeln!(out, "{}", json::text(&tree.to_json()))?);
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
    for (branch, node) in text::branches(&tree, &|node| &node.children) {
        rows.push(node.row(&branch));
        errors.extend(node.error_line());
    }
    table::print(out, &rows)?;
    if !errors.is_empty() {
        writeln!(out, "\n{}", errors.join("\n"))?;
    }
    Ok(())
}

async fn own_usage(store: &Store, session: &StoredSession) -> Result<HashMap<SessionId, Usage>> {
    let mut totals = HashMap::<_, Usage>::new();
    let mut history = store.history(&session.id);
    while let Some(page) = history.next_page().await? {
        for stored in page {
            if let (child, AgentEvent::Usage(usage)) = stored.event.into_parts() {
                let sender = child.unwrap_or_else(|| session.root_id.clone());
                totals.entry(sender).or_default().add(&usage);
            }
        }
    }
    Ok(totals)
}

impl<'a> SessionNode<'a> {
    fn new(
        session: &'a StoredSession,
        family: &'a [StoredSession],
        own_usage: &HashMap<SessionId, Usage>,
    ) -> Self {
        let children: Vec<_> = (family.iter())
            .filter(|child| child.parent_id.as_ref() == Some(&session.id))
            .map(|child| Self::new(child, family, own_usage))
            .collect();
        let mut usage = own_usage.get(&session.id).cloned().unwrap_or_default();
        children.iter().for_each(|child| usage.add(&child.usage));
        Self {
            session,
            usage,
            children,
        }
    }

    fn to_json(&self) -> Value {
        let mut value = status::summary(self.session);
        value["usage"] = json::usage(&self.usage);
        value["subagents"] = self.children.iter().map(Self::to_json).collect();
        value
    }

    fn error_line(&self) -> Option<String> {
        let session = self.session;
        let error = one_line(status::error(session.outcome.as_ref())?);
        let (agent, id) = (one_line(&session.setup.agent), lookup::short(&session.id));
        Some(format!("{agent} ({id}) failed: {error}"))
    }

    fn row(&self, branch: &str) -> [String; 6] {
        let session = self.session;
        let time = (!session.is_running).then(|| text::duration(session.worked));
        let task = (!branch.is_empty()).then(|| one_line(status::title(session)));
        [
            format!("{branch}{}", one_line(&session.setup.agent)),
            lookup::short(&session.id).to_owned(),
            status::label(session).to_owned(),
            time.unwrap_or_default(),
            one_line(&self.usage.summary().unwrap_or_default()),
            task.unwrap_or_default(),
        ]
    }
}
