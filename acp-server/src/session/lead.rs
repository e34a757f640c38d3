//! Runs a session's turns on the agent that leads it.

use std::sync::{Arc, Weak};
use std::time::Duration;

use acp_schema::ContentBlock;
use event_converter::{AgentEvent, Outcome};
use parking_lot::Mutex;
use session_manager::Scope;

use super::lead_choice::{LeadChoice, SessionConfig};
use super::slash_commands::{self, Next};
use crate::acp_client::AgentError;
use crate::agents::delegation::pause::CancelWatch;
use crate::agents::external::lead::LeadDeps;
use crate::agents::{Agent, Context, changes, delegation, factory};
use crate::config::Config;

/// How long a reply waits for the lead's options. After that, they follow as an update.
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);

/// The stored topic of the warnings that the user has had in this session.
const WARNED: &str = "warned";
/// A file that also serves another program can have dozens of warnings.
const MAX_WARNINGS: usize = 12;

pub(super) struct Lead {
    pub(super) config: Config,
    deps: LeadDeps,
    current: Mutex<(LeadChoice, Arc<dyn Agent>)>,
    /// What the user is told at the next turn.
    warnings: Mutex<Vec<String>>,
    /// The name of the last turn's lead, and whether its history is private.
    previous: Mutex<Option<(String, bool)>>,
    turn: Mutex<Weak<Context>>,
}

impl Lead {
    pub(super) fn new(setup: SessionConfig, deps: LeadDeps) -> Self {
        let SessionConfig {
            config,
            lead,
            is_reopened,
        } = setup;
        let agent = factory::lead(&lead.agent, &deps);
        let previous = is_reopened.then(|| (lead.agent.name.clone(), agent.has_private_history()));
        Self {
            warnings: Mutex::new(
                config
                    .errors
                    .iter()
                    .cloned()
                    .chain(config.all_warnings())
                    .collect(),
            ),
            config,
            deps,
            current: Mutex::new((lead, agent)),
            previous: Mutex::new(previous),
            turn: Mutex::default(),
        }
    }

    pub(super) fn choice(&self) -> LeadChoice {
        self.current.lock().0.clone()
    }

    pub(super) fn agent(&self) -> Arc<dyn Agent> {
        Arc::clone(&self.current.lock().1)
    }

    /// What the lead works with in the turn that is running.
    pub(super) fn turn(&self) -> Option<Arc<Context>> {
        self.turn.lock().upgrade()
    }

    /// Applies from the next turn on.
    pub(super) fn replace(&self, choice: LeadChoice) {
        let agent = factory::lead(&choice.agent, &self.deps);
        *self.current.lock() = (choice, agent);
    }

    /// Opens the agent in the background. The future waits a while for that, and gives its error.
    pub(super) fn open(&self) -> impl Future<Output = Option<AgentError>> + use<> {
        let agent = self.agent();
        let opening = tokio::spawn(async move { agent.open().await });
        async {
            tokio::time::timeout(OPEN_TIMEOUT, opening)
                .await
                .ok()?
                .ok()?
                .err()
        }
    }

    /// Shows each warning about the configuration once in a session, however often that is reopened.
    async fn warn(&self, of_files: Vec<String>, scope: &Scope) {
        let mut warnings = std::mem::take(&mut *self.warnings.lock());
        warnings.extend(of_files);
        if warnings.is_empty() {
            return;
        }
        let known: Vec<String> = scope.recall(WARNED).await.unwrap_or_default();
        warnings.retain(|warning| !known.contains(warning));
        warnings.iter().for_each(|it| scope.remember(WARNED, it));
        if warnings.len() > MAX_WARNINGS {
            let more = warnings.split_off(MAX_WARNINGS - 1).len();
            warnings.push(format!(
                "and {more} more warnings, which `acp-server doctor` lists"
            ));
        }
        for warning in warnings {
            scope.emit(AgentEvent::Notice(warning)).await;
        }
    }

    pub(super) async fn run(&self, prompt: Vec<ContentBlock>, scope: Scope) -> Outcome {
        let (choice, agent) = self.current.lock().clone();
        let name = &choice.agent.name;
        scope.serve_requests();
        let permissions = Arc::clone(&self.deps.services.permissions);
        if self.previous.lock().is_none() {
            permissions.keep_mode();
        }
        let skills = self.deps.services.skills().await;
        match tokio::task::spawn_blocking(move || permissions.load_rules()).await {
            Ok(of_rules) => {
                self.warn([of_rules, skills.warnings.clone()].concat(), &scope)
                    .await
            }
            Err(error) => return Outcome::Failed(format!("the rules were not read: {error}")),
        }
        let cx = Context::new(name, scope, Arc::clone(&self.deps.services));
        let cx = Arc::new(cx);
        *self.turn.lock() = Arc::downgrade(&cx);
        changes::recover(&cx).await;
        let _watch = CancelWatch(cx.scope.clone());
        let prompt = match slash_commands::run(&prompt, &*agent, &cx).await {
            None => prompt,
            Some(Next::PromptLead(prompt)) => prompt,
            // The user may have written to the lead or to a child meanwhile.
            Some(Next::End(Outcome::Completed)) => match delegation::next_prompt(&cx).await {
                Some(prompt) => prompt,
                None => return Outcome::Completed,
            },
            Some(Next::End(outcome)) => return outcome,
        };

        let is_private = agent.has_private_history();
        let previous = self.previous.lock().replace((name.clone(), is_private));
        if let Some((previous, was_private)) = previous
            && previous != *name
            && (is_private || was_private)
        {
            let notice = format!("`{name}` does not see what was said to `{previous}`.");
            cx.scope.emit(AgentEvent::Notice(notice)).await;
        }
        let prompt = slash_commands::with_unseen_results(prompt, &cx).await;
        delegation::run(&*agent, prompt, &cx).await
    }
}
