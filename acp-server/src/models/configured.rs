//! Builds the models that a config chooses.

use super::Model;
use super::http::HttpModel;
use super::script::ScriptModel;
use crate::config::{ModelChoice, Price};

/// A model, with the name and the limits from its config.
pub(crate) struct ConfiguredModel {
    pub(crate) name: String,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_tokens: Option<u32>,
    pub(crate) price: Option<Price>,
    pub(crate) model: Box<dyn Model>,
}

impl ConfiguredModel {
    /// At least one model, in the order in which they are tried. The error says what to fix.
    pub(crate) fn list(choice: &ModelChoice) -> Result<Vec<Self>, String> {
        let mut list = Vec::new();
        Self::add(choice, true, &mut list)?;
        Ok(list)
    }

    fn add(choice: &ModelChoice, is_last: bool, list: &mut Vec<Self>) -> Result<(), String> {
        match choice {
            ModelChoice::Http(config) => {
                let mut config = (**config).clone();
                if !is_last {
                    // Another model is quicker than a back-off.
                    config.max_retries = 0;
                }
                list.push(Self {
                    name: choice.name().unwrap_or_default(),
                    context_window: config.context_window,
                    max_tokens: config.max_tokens,
                    price: config.price,
                    model: Box::new(HttpModel(config)),
                });
            }
            ModelChoice::Script(source) => list.push(Self {
                name: format!("script {}", source.name),
                context_window: None,
                max_tokens: None,
                price: Some(Price::FREE),
                model: Box::new(ScriptModel::parse(source)?),
            }),
            ModelChoice::Fallback(choices) => {
                for (choice, number) in choices.iter().zip(1..) {
                    Self::add(choice, number == choices.len(), list)?;
                }
            }
            ModelChoice::Missing(what_to_set) => return Err(what_to_set.clone()),
        }
        Ok(())
    }
}
