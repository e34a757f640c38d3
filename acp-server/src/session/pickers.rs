//! A session's pickers: the permission mode, the lead, its model and the lead's own options.

use std::sync::Arc;

use acp_schema::{
    ConfigOptionUpdate, CurrentModeUpdate, SessionConfigOption,
    SessionConfigOptionCategory as Category, SessionConfigOptionValue,
    SessionConfigSelectOption as Entry, SessionMode, SessionModeState, SessionUpdate,
};
use event_converter::one_line;
use futures::StreamExt;
use futures::future::{BoxFuture, OptionFuture};
use tokio_util::task::AbortOnDropHandle;

use super::lead::Lead;
use super::lead_choice::{LeadChoice, stored_setup};
use super::subagent_picker::SUBAGENTS;
use super::{RequestError, Session};
use crate::permissions::PermissionMode;

const AGENT: &str = "agent";
const MODEL: &str = "model";
const MODE: &str = "mode";

/// What is left to do after an option has been chosen.
type Remainder = BoxFuture<'static, Result<(), RequestError>>;

impl Session {
    pub(crate) fn modes(&self) -> SessionModeState {
        let available = PermissionMode::ALL
            .map(|mode| SessionMode::new(mode.id(), mode.label()).description(mode.description()));
        SessionModeState::new(self.services.permissions.mode().id(), available.into())
    }

    pub(crate) fn options(&self) -> Vec<SessionConfigOption> {
        let modes = PermissionMode::ALL
            .map(|mode| Entry::new(mode.id(), mode.label()).description(mode.description()));
        let mode = self.services.permissions.mode().id();
        let mut options = vec![
            SessionConfigOption::select(MODE, "Permissions", mode, Vec::from(modes))
                .category(Category::Mode),
        ];
        let Ok(lead) = &self.lead else {
            return options;
        };
        let choice = lead.choice();
        let agents = lead.config.agents.iter().map(|agent| {
            let about = agent.description.as_deref().map(one_line);
            Entry::new(agent.name.clone(), &agent.name).description(about)
        });
        let agents: Vec<_> = agents.collect();
        options.push(SessionConfigOption::select(
            AGENT,
            "Lead",
            choice.agent.name.clone(),
            agents,
        ));
        if let Some(model) = choice.model_name() {
            let models = models_for(lead).into_iter();
            let models: Vec<_> = models.map(|name| Entry::new(name.clone(), name)).collect();
            let option = SessionConfigOption::select(MODEL, "Model", model, models);
            options.push(option.category(Category::Model));
        }
        options.extend(lead.agent().controls().options);
        options.extend(self.subagent_picker());
        options
    }

    pub(crate) fn set_mode(&self, id: &str) -> Result<(), RequestError> {
        self.choose_mode(id).map_err(RequestError::InvalidParams)?;
        self.send_options();
        Ok(())
    }

    /// Applies the choice at once, so that a prompt right behind it sees it.
    pub(crate) fn set_option(
        self: Arc<Self>,
        id: Arc<str>,
        value: SessionConfigOptionValue,
    ) -> Result<Option<Remainder>, RequestError> {
        let name = match &value {
            SessionConfigOptionValue::ValueId { value } => &*value.0,
            _ => "",
        };
        let chosen = match &*id {
            MODE => self.choose_mode(name).map(|()| {
                self.send(SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(
                    name.to_owned(),
                )));
                None
            }),
            AGENT => self.choose_agent(name).map(|()| Some(self.save_lead())),
            MODEL => self.choose_model(name).map(|()| Some(self.save_lead())),
            SUBAGENTS => Ok(self.choose_subagent(name)),
            _ => Ok(Some(self.set_option_of_lead(id, value))),
        };
        chosen.map_err(RequestError::InvalidParams)
    }

    fn choose_mode(&self, id: &str) -> Result<(), String> {
        self.services.permissions.set_mode(id.parse()?);
        Ok(())
    }

    fn choose_agent(self: &Arc<Self>, name: &str) -> Result<(), String> {
        let lead = self.lead.as_ref()?;
        let choice = LeadChoice::named(&lead.config, name)?;
        if choice.agent.name != lead.choice().agent.name {
            lead.replace(choice);
        }
        self.watch_lead();
        self.send_commands();
        Ok(())
    }

    fn choose_model(&self, name: &str) -> Result<(), String> {
        let lead = self.lead.as_ref()?;
        let models = models_for(lead);
        // In a terminal, the user types the name.
        let meta = self.editor.capabilities().meta.as_ref();
        let takes_any = meta.and_then(|meta| meta.get("unlisted_models")) == Some(&true.into());
        if !takes_any && !models.iter().any(|model| model == name) {
            let models = models.join(", ");
            return Err(format!(
                "`{name}` is not a model on offer; choose one of: {models}"
            ));
        }
        lead.replace(lead.choice().with_model(&lead.config, name)?);
        Ok(())
    }

    fn save_lead(self: Arc<Self>) -> Remainder {
        Box::pin(async move {
            let Ok(lead) = &self.lead else { return Ok(()) };
            let setup = stored_setup(Some(&lead.choice()), &self.services.workspace);
            self.store.set_up(self.id(), setup).await?;
            // If the lead fails to start, the next prompt says why.
            lead.open().await;
            Ok(())
        })
    }

    fn set_option_of_lead(&self, id: Arc<str>, value: SessionConfigOptionValue) -> Remainder {
        let agent = self.lead.as_ref().ok().map(Lead::agent);
        Box::pin(async move {
            let set = OptionFuture::from(agent.as_ref().map(|agent| agent.set_option(&id, value)));
            let unknown = || {
                Err(format!(
                    "there is no option `{id}`; choose `{AGENT}`, `{MODEL}` or `{MODE}`"
                ))
            };
            set.await
                .flatten()
                .unwrap_or_else(unknown)
                .map_err(RequestError::InvalidParams)
        })
    }

    /// Passes on changes to the lead's own options and commands, as fast as the editor reads.
    pub(super) fn watch_lead(self: &Arc<Self>) {
        let Ok(lead) = &self.lead else { return };
        let (mut changes, mut known) = (lead.agent().control_changes(), lead.agent().controls());
        // Neither may be kept alive by this task, which the session owns.
        let (session, agent) = (Arc::downgrade(self), Arc::downgrade(&lead.agent()));
        let editor = Arc::clone(&self.editor);
        let watcher = tokio::spawn(async move {
            while changes.next().await.is_some() {
                OptionFuture::from(editor.backlog()).await;
                let Some((session, agent)) = session.upgrade().zip(agent.upgrade()) else {
                    return;
                };
                let before = std::mem::replace(&mut known, agent.controls());
                if before.options != known.options {
                    session.send_options();
                }
                if before.commands != known.commands && !session.command_list.lock().is_due {
                    session.send_commands();
                }
            }
        });
        *self.lead_watcher.lock() = Some(AbortOnDropHandle::new(watcher));
    }

    pub(super) fn send_options(&self) {
        self.send(SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(
            self.options(),
        )));
    }
}

/// The models that the lead can be given, including its current one.
fn models_for(lead: &Lead) -> Vec<String> {
    let Some(current) = lead.choice().model_name() else {
        return Vec::new();
    };
    let mut models = lead.config.model_names();
    if !models.contains(&current) {
        models.insert(0, current);
    }
    models
}
