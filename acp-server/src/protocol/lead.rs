//! Which agent leads a session, on which model, and running it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use acp_schema::ContentBlock;
use event_converter::{AgentEvent, Outcome};
use parking_lot::Mutex;
use session_manager::{Scope, SessionSetup};
use tokio_util::task::AbortOnDropHandle;

use super::error::Refusal;
use crate::acp_client::AgentError;
use crate::agents::external::lead::{ExternalLead, Seat};
use crate::agents::{self, Agent, Context, Pool, SessionServices, direct};
use crate::config::{AgentConfig, AgentKind, Config};
use crate::workspace::Workspace;

/// How long a reply waits for an external lead's options. After that, they follow as an update.
const OPENING: Duration = Duration::from_secs(10);

pub(super) struct Lead {
    /// The error is why there is no pool, which each prompt reports.
    pool: Result<(Config, Mutex<Choice>), String>,
    running: tokio::sync::Mutex<Option<Running>>,
    /// What the user is told at the next turn.
    warnings: Mutex<Vec<String>>,
    /// Who had the last turn.
    last: Mutex<Option<Arc<AgentConfig>>>,
    seat: OnceLock<Arc<Seat>>,
    /// Tells the editor when an external lead's controls change.
    pub(super) watcher: Mutex<Option<AbortOnDropHandle<()>>>,
}

/// The agent of the last turn, and what it was started from.
type Running = (Arc<AgentConfig>, Box<dyn Agent>);

#[derive(Clone)]
struct Choice {
    /// With the chosen model in place.
    agent: Arc<AgentConfig>,
    model: Option<String>,
    /// Set on first use, if the agent is another program.
    external: Option<Arc<ExternalLead>>,
}

impl Choice {
    fn new(agent: Arc<AgentConfig>, model: Option<String>) -> Self {
        Self {
            agent,
            model,
            external: None,
        }
    }
}

impl Lead {
    /// The configuration's lead, or the one that a stored session had.
    pub(super) fn new(config: Result<Config, String>, stored: Option<&SessionSetup>) -> Self {
        let warnings = config.iter().flat_map(|it| it.warnings.clone()).collect();
        let with_choice = |config: Config| {
            let agent = Arc::clone(&config.lead);
            (config, Mutex::new(Choice::new(agent, None)))
        };
        let lead = Self {
            pool: config.map(with_choice),
            running: tokio::sync::Mutex::default(),
            warnings: Mutex::new(warnings),
            last: Mutex::default(),
            seat: OnceLock::new(),
            watcher: Mutex::default(),
        };
        if let Some(SessionSetup { agent, model, .. }) = stored.filter(|it| !it.agent.is_empty()) {
            let restored = lead.choose_agent(agent).and_then(|()| match model {
                Some(model) => lead.choose_model(model),
                None => Ok(()),
            });
            if let Err(problem) = restored {
                let warning = format!("This session goes on with another lead: {problem}");
                lead.warnings.lock().push(warning);
            }
            *lead.last.lock() = lead.agent();
        }
        lead
    }

    /// Gives the lead what it needs if it is, or becomes, another program.
    pub(super) fn take_seat(&self, seat: Seat) {
        self.seat.get_or_init(|| Arc::new(seat));
    }

    pub(super) fn external(&self) -> Option<Arc<ExternalLead>> {
        self.choice().ok()?.external
    }

    /// Starts an external lead at once. The result waits for it a while, and tells if it failed.
    pub(super) fn open(&self) -> impl Future<Output = Option<AgentError>> + use<> {
        let opening = self
            .external()
            .map(|lead| tokio::spawn(async move { lead.open().await }));
        async {
            tokio::time::timeout(OPENING, opening?)
                .await
                .ok()?
                .ok()?
                .err()
        }
    }

    pub(super) async fn close(&self) {
        self.watcher.lock().take();
        if let Some(lead) = self.external() {
            lead.close().await;
        }
    }

    /// Makes the refusal of a failed turn ask for a login, if that is what the lead lacks.
    pub(super) fn explain(&self, refusal: Refusal) -> Refusal {
        match refusal {
            Refusal::Failed(steps) if self.external().is_some_and(|it| it.needs_login()) => {
                Refusal::LoginNeeded(steps)
            }
            refusal => refusal,
        }
    }

    pub(super) fn config(&self) -> Option<&Config> {
        self.pool.as_ref().ok().map(|(config, _)| config)
    }

    pub(super) fn agent(&self) -> Option<Arc<AgentConfig>> {
        self.choice().ok().map(|choice| choice.agent)
    }

    pub(super) fn setup(&self, workspace: &Workspace) -> SessionSetup {
        let mut setup = SessionSetup::new("", workspace.cwd());
        setup.additional_directories = workspace.additional().to_vec();
        if let Ok(choice) = self.choice() {
            (setup.agent, setup.model) = (choice.agent.name.clone(), choice.model);
        }
        setup
    }

    /// From the next turn on.
    pub(super) fn choose_agent(&self, name: &str) -> Result<(), String> {
        let (config, choice) = self.pool.as_ref()?;
        let chosen = config.clone().with_lead(name);
        let agent = chosen.map_err(|error| error.to_string())?.lead;
        let mut choice = choice.lock();
        if choice.agent.name != agent.name {
            *choice = Choice::new(agent, None);
        }
        Ok(())
    }

    /// From the next turn on, and for the lead alone.
    pub(super) fn choose_model(&self, name: &str) -> Result<(), String> {
        let (config, choice) = self.pool.as_ref()?;
        let mut choice = choice.lock();
        let own = config.agents.iter().find(|it| it.name == choice.agent.name);
        *choice = match own.filter(|own| model_of(own).as_deref() == Some(name)) {
            Some(own) => Choice::new(Arc::clone(own), None),
            None => Choice::new(
                Arc::new(config.with_model(&choice.agent, name)?),
                Some(name.to_owned()),
            ),
        };
        Ok(())
    }

    pub(super) async fn run(
        &self,
        prompt: Vec<ContentBlock>,
        scope: Scope,
        services: Arc<SessionServices>,
    ) -> Outcome {
        let (chosen, external) = match self.choice() {
            Ok(choice) => (choice.agent, choice.external),
            Err(reason) => return Outcome::Failed(reason),
        };
        let warnings = std::mem::take(&mut *self.warnings.lock());
        for warning in warnings {
            scope.emit(AgentEvent::Notice(warning)).await;
        }
        let cx = Context::new(&chosen.name, scope, services);
        if let Some(outcome) = direct::try_command(&prompt, &cx).await {
            return outcome;
        }

        let last = self.last.lock().replace(Arc::clone(&chosen));
        if let Some(last) = last.filter(|last| last.name != chosen.name)
            && (external.is_some() || last.as_model_agent().is_none())
        {
            let gap = format!(
                "`{}` does not see what was said to `{}`.",
                chosen.name, last.name
            );
            cx.scope.emit(AgentEvent::Notice(gap)).await;
        }
        if let Some(mut lead) = external {
            return agents::run(&mut lead, direct::with_news(prompt, &cx).await, &cx).await;
        }
        let mut running = self.running.lock().await;
        let (_, agent) = match running.take().filter(|(it, _)| Arc::ptr_eq(it, &chosen)) {
            Some(same) => running.insert(same),
            None => match Pool::start(&chosen) {
                Ok(agent) => running.insert((chosen, agent)),
                Err(reason) => return Outcome::Failed(reason),
            },
        };
        agents::run(&mut **agent, direct::with_news(prompt, &cx).await, &cx).await
    }

    fn choice(&self) -> Result<Choice, String> {
        let mut choice = self.pool.as_ref()?.1.lock();
        let Choice {
            agent, external, ..
        } = &mut *choice;
        if let (AgentKind::External(program), Some(seat)) = (&agent.kind, self.seat.get()) {
            external
                .get_or_insert_with(|| ExternalLead::new(&agent.name, program, Arc::clone(seat)));
        }
        Ok(choice.clone())
    }
}

/// The name of an agent's model, if it has one that the picker can show.
pub(super) fn model_of(agent: &AgentConfig) -> Option<String> {
    agent.as_model_agent()?.model.name()
}
