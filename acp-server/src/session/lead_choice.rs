//! Which agent leads a session, and on which model.

use std::sync::Arc;

use session_manager::SessionSetup;

use crate::config::{AgentConfig, Config};
use crate::workspace::Workspace;

/// The configuration that a session opens with.
pub(super) struct SessionConfig {
    pub(super) config: Config,
    pub(super) lead: LeadChoice,
    /// Whether `lead` has had earlier turns in this session.
    pub(super) is_reopened: bool,
}

#[derive(Clone)]
pub(super) struct LeadChoice {
    /// With the chosen model in place of its own.
    pub(super) agent: Arc<AgentConfig>,
    /// `None` if the agent has its configured model.
    model: Option<String>,
}

impl SessionConfig {
    /// Chooses the configuration's lead, or else the lead of a stored session.
    pub(super) fn new(mut config: Config, stored: Option<&SessionSetup>) -> Self {
        let stored = stored.filter(|stored| !stored.agent.is_empty());
        let mut lead = LeadChoice {
            agent: Arc::clone(&config.lead),
            model: None,
        };
        if let Some(stored) = stored {
            let restored = LeadChoice::named(&config, &stored.agent).and_then(|named| {
                lead = named;
                if let Some(model) = &stored.model {
                    lead = lead.with_model(&config, model)?;
                }
                Ok(())
            });
            if let Err(problem) = restored {
                let notice = format!("This session goes on with another lead: {problem}");
                config.errors.insert(0, notice);
            }
        }
        Self {
            config,
            lead,
            is_reopened: stored.is_some(),
        }
    }
}

impl LeadChoice {
    pub(super) fn named(config: &Config, name: &str) -> Result<Self, String> {
        let config = config
            .clone()
            .with_lead(name)
            .map_err(|error| error.to_string())?;
        Ok(Self {
            agent: config.lead,
            model: None,
        })
    }

    /// The same agent on another model. Its tasks as a subagent keep the configured model.
    pub(super) fn with_model(&self, config: &Config, name: &str) -> Result<Self, String> {
        let configured = Self::named(config, &self.agent.name)?;
        if configured.model_name().as_deref() == Some(name) {
            return Ok(configured);
        }
        Ok(Self {
            agent: Arc::new(config.with_model(&self.agent, name)?),
            model: Some(name.to_owned()),
        })
    }

    /// `None` if the agent has no model that a picker can show.
    pub(super) fn model_name(&self) -> Option<String> {
        self.agent.as_model_agent()?.model.name()
    }
}

/// What is stored of a session besides its events.
pub(super) fn stored_setup(lead: Option<&LeadChoice>, workspace: &Workspace) -> SessionSetup {
    let mut setup = SessionSetup::new(lead.map_or("", |lead| &lead.agent.name), workspace.cwd());
    setup.model = lead.and_then(|lead| lead.model.clone());
    setup.additional_directories = workspace.additional().to_vec();
    setup
}
