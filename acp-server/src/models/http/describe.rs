//! Error messages that name the cause and the fix, and keep the API key secret.

use reqwest::StatusCode;

use super::endpoint::{Endpoint, key_advice};
use crate::config::{Api, ReasoningEffort};
use crate::models::wire::error::{AttemptError, Rejection, RejectionKind};
use crate::models::wire::settings::{gpt_version, openai_settings};
use crate::text::cut::clip;

/// How much of the server's text an error message quotes.
const MAX_QUOTE_CHARS: usize = 400;

/// A shorter key is a placeholder, and hiding it would garble ordinary words.
const MIN_SECRET_BYTES: usize = 4;

impl Endpoint<'_> {
    /// One bounded line with the model, the cause and the fix, and no secret.
    pub(super) fn describe(&self, failure: &AttemptError) -> String {
        let provider = &self.config.provider;
        let url = self.url.origin().ascii_serialization() + self.url.path();
        let address = provider.base_url_variable.unwrap_or("`base_url`");
        let quote = self.quote(failure.detail());
        let problem = match failure {
            AttemptError::Rejected(rejection) => {
                let advice = match rejection.kind {
                    RejectionKind::Quota => {
                        "; the quota is used up, so check the account's plan and billing".to_owned()
                    }
                    RejectionKind::Key => {
                        format!("; {}", key_advice(self.config, self.key.is_some()))
                    }
                    RejectionKind::NotFound => {
                        format!("; check the model name and {address} (tried {url})")
                    }
                    RejectionKind::Other | RejectionKind::Image if self.needs_responses_api() => {
                        format!(
                            "; this model takes tools while it reasons only on the Responses API, so \
                         write `openai:{}`",
                            self.config.name
                        )
                    }
                    _ => String::new(),
                };
                match (headline(rejection), quote.is_empty()) {
                    (headline, true) => headline + &advice,
                    (headline, false) => format!("{headline} ({quote}){advice}"),
                }
            }
            // `needs_key` marks a vendor's own host, whose address is known to be right.
            AttemptError::Unreachable(_) if provider.needs_key => {
                format!("cannot reach {url} ({quote}); check the network and any proxy")
            }
            AttemptError::Unreachable(_) => format!(
                "cannot reach {url} ({quote}); check that the server is running, and {address}"
            ),
            AttemptError::Setup(_) => format!(
                "cannot connect securely to {url} ({quote}); check the system's CA certificates"
            ),
            AttemptError::Stalled => format!(
                "{url} stalled: it sent nothing for {}; if the model is just slow, raise `limits.stall_timeout`",
                humantime::format_duration(self.config.stall_timeout)
            ),
            AttemptError::Disconnected(_) => format!("the reply broke off ({quote})"),
            AttemptError::Unreadable(_) => format!("{url} sent an unreadable frame ({quote})"),
            AttemptError::NotAReply(_) => {
                format!("{url} sent no model's reply ({quote}); check {address} and `api`")
            }
            AttemptError::Ambiguous(cause) => {
                format!("the server's tool calls are ambiguous, so none was run ({cause})")
            }
            AttemptError::TooLarge(what, limit) => {
                format!("the server sent a {what} of more than {} MiB", limit >> 20)
            }
        };
        format!("{}: {problem}", self.config.full_name())
    }

    fn needs_responses_api(&self) -> bool {
        self.config.provider.api == Api::OpenAiChat
            && gpt_version(&self.config.name) >= Some((5, 6))
            && openai_settings(self.config).0 != Some(ReasoningEffort::None)
    }

    /// Makes the server's text safe to show. Hides the key before truncating, which could split it.
    fn quote(&self, text: &str) -> String {
        let secrets = self.key.iter().chain(&self.secrets);
        let secrets = secrets.filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        let text = secrets.fold(text.to_owned(), |text, it| text.replace(it, "[hidden]"));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let words: Vec<_> = words
            .filter(|word| !word.is_empty())
            .take(MAX_QUOTE_CHARS)
            .collect();
        clip(&words.join(" "), MAX_QUOTE_CHARS).into_owned()
    }
}

fn headline(rejection: &Rejection) -> String {
    let Some(status) = rejection.status else {
        return "the server reported an error".to_owned();
    };
    let code = StatusCode::from_u16(status).ok();
    let name = code.and_then(|code| code.canonical_reason());
    format!("HTTP {status} {}", name.unwrap_or("error"))
}
