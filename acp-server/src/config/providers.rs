//! The `providers` section, which extends and overrides the built-in providers.

use super::catalog::{self, BuiltInProvider};
use super::environment::Environment;
use super::error::{Diagnostic, Result};
use super::loader::Loader;
use super::names::{self, quoted};
use super::section::{Ignored, Keys};
use super::yaml::Node;
use super::{Api, Provider, Variables, base_url, variables};

/// Takes the place of a provider in `script:<file>`.
pub(super) const SCRIPT: &str = "script";

pub(super) const KEYS: Keys = Keys {
    of: "a provider",
    known: &["api", "base_url", "api_key_env", "headers", "query"],
    ignored: Ignored::Only(&[]),
};

/// A built-in provider whose key is set.
pub(crate) struct KeyedProvider {
    pub(crate) name: &'static str,
    /// The variable that holds the key.
    pub(crate) key_variable: String,
    /// The provider's name for its default model.
    pub(crate) default_model: &'static str,
}

/// Every provider that a model may name.
#[derive(Debug, Default)]
pub(super) struct Providers {
    pub(super) from_file: Vec<Provider>,
    pub(super) env: Environment,
}

impl Providers {
    pub(super) fn read(entries: &[Node], loader: &mut Loader) -> Result<Self> {
        let (from_file, env) = (Vec::new(), loader.env.clone());
        let mut providers = Self { from_file, env };
        for entry in entries {
            let provider = read_provider(entry, loader)?;
            if let Some(duplicate) = providers.defined(&provider.name) {
                return Err(entry.diagnostic(format!(
                    "{} is the provider {} again; remove or rename one",
                    quoted(&entry.key),
                    quoted(&duplicate.name)
                )));
            }
            providers.from_file.push(provider);
        }
        Ok(providers)
    }

    fn defined(&self, name: &str) -> Option<&Provider> {
        (self.from_file.iter()).find(|own| names::same(&own.name, name))
    }

    /// A built-in provider's variables are read only here, so a wrong value
    /// for an unused provider does no harm.
    pub(super) fn get(&self, name: &str) -> Result<Provider, String> {
        let built_in = catalog::provider(name);
        let name = built_in.map_or(name, |provider| provider.name);
        if let Some(provider) = self.defined(name) {
            return Ok(provider.clone());
        }
        let Some(built_in) = built_in else {
            let mut message = names::unknown(name, "a provider", self.names());
            if names::nearest(name, self.names()).is_none() {
                message.push_str(", or add it under `providers`");
            }
            return Err(message);
        };
        let (api, env) = (built_in.api, &self.env);
        let base = built_in_url(built_in, api, env)?;
        Ok(provider(name, api, base, key_variable(built_in, env), env))
    }

    /// The built-in providers that have a default model and whose key is set.
    pub(super) fn with_key(&self) -> impl Iterator<Item = KeyedProvider> {
        catalog::PROVIDERS.iter().filter_map(|built_in| {
            let variable = match self.defined(built_in.name) {
                Some(own) => own.api_key_env.as_deref(),
                None => key_variable(built_in, &self.env),
            }?;
            self.env.var(variable)?;
            Some(KeyedProvider {
                name: built_in.name,
                key_variable: variable.to_owned(),
                default_model: built_in.default_model?,
            })
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let own = self.from_file.iter().map(|provider| provider.name.as_str());
        own.filter(|name| catalog::provider(name).is_none())
            .chain(catalog::PROVIDERS.iter().map(|provider| provider.name))
            .chain([SCRIPT])
    }
}

fn read_provider(node: &Node, loader: &mut Loader) -> Result<Provider> {
    let name = node.key.as_str();
    if name.is_empty() || name.contains(':') || names::same(name, SCRIPT) {
        return Err(node.diagnostic(format!(
            "{} cannot name a provider; choose a name without a colon, other than `{SCRIPT}`",
            quoted(name)
        )));
    }
    if let Some(key) = node.get("api_key") {
        return Err(key.diagnostic("keys are not kept in this file; put the key in a variable and give its name as `api_key_env`"));
    }
    let section = KEYS.check(node, loader)?;
    let built_in = catalog::provider(name);
    let needs = |what: &str| {
        let names = catalog::PROVIDERS.iter().map(|provider| provider.name);
        let or_typo = names::nearest(name, names).map_or_else(String::new, |near| {
            format!("; or did you mean the built-in `{near}`?")
        });
        node.diagnostic(format!(
            "the provider {} needs {what}{or_typo}",
            quoted(name)
        ))
    };

    let api = (section.read("api", |api| api.choice("an API"))?)
        .or(built_in.map(|provider| provider.api))
        .ok_or_else(|| {
            needs("an `api`: openai-chat (most servers), openai-responses, anthropic or gemini")
        })?;
    let env = &loader.env;
    let base = match (section.get("base_url"), built_in) {
        (Some(url), _) => {
            let normal = base_url::normalise(url.text()?, api);
            (normal.map_err(|expected| url.must_be(expected))?, None)
        }
        (None, Some(built_in)) => built_in_url(built_in, api, env).map_err(Diagnostic::new)?,
        (None, None) => return Err(needs("a `base_url`, such as http://127.0.0.1:8080/v1")),
    };
    let api_key_env = (section.read("api_key_env", |name| variable_name(name, env))?)
        .or_else(|| key_variable(built_in?, env));
    let name = built_in.map_or(name, |provider| provider.name);
    let mut provider = provider(name, api, base, api_key_env, env);
    let headers = Variables::read_headers(section.get("headers"), loader)?;
    provider.headers = provider.headers.then(headers);
    provider.query = Variables::read_query(section.get("query"), loader)?;
    if provider.needs_key && provider.api_key_env.is_none() {
        return Err(needs(
            "an `api_key_env`: this host refuses calls without a key",
        ));
    }
    Ok(provider)
}

/// A base URL, and the variable that sets it unless the file does.
type BaseUrl = (String, Option<&'static str>);

fn provider(
    name: &str,
    api: Api,
    base: BaseUrl,
    api_key_env: Option<&str>,
    env: &Environment,
) -> Provider {
    let (base_url, base_url_variable) = base;
    let mut vendors = (catalog::PROVIDERS.iter()).filter(|it| it.name != catalog::OLLAMA);
    let needs_key = vendors.any(|vendor| vendor.base_url == base_url);
    // The variables for a gateway belong together with the variable that names the gateway.
    let is_anthropic_gateway =
        name == catalog::ANTHROPIC && base_url_variable.is_some() && !needs_key;
    Provider {
        name: name.to_owned(),
        api,
        needs_key,
        headers: match is_anthropic_gateway {
            true => anthropic_gateway_headers(env),
            false => Variables::default(),
        },
        query: Variables::default(),
        base_url,
        base_url_variable,
        api_key_env: api_key_env.map(str::to_owned),
    }
}

/// What Anthropic's own client sends besides the key.
fn anthropic_gateway_headers(env: &Environment) -> Variables {
    let token = env.var(catalog::BEARER_VARIABLE);
    let token = token.map(|token| ("authorization".to_owned(), format!("Bearer {token}")));
    let custom = env.var("ANTHROPIC_CUSTOM_HEADERS").unwrap_or_default();
    let custom = custom.lines().filter_map(|line| line.split_once(':'));
    let custom = custom.map(|(name, value)| (name.trim().to_owned(), value.to_owned()));
    Variables::literal(token.into_iter().chain(custom))
}

fn built_in_url(known: &BuiltInProvider, api: Api, env: &Environment) -> Result<BaseUrl, String> {
    let variable = known.base_url_variable;
    let url = match env.var(variable) {
        None => Ok(known.base_url.to_owned()),
        Some(host) if known.name == catalog::OLLAMA => base_url::from_ollama_host(&host),
        Some(url) => base_url::normalise(&url, api),
    };
    let url = url.map_err(|expected| format!("{variable} must be {expected}"))?;
    Ok((url, Some(variable)))
}

fn key_variable(provider: &BuiltInProvider, env: &Environment) -> Option<&'static str> {
    let variables = provider.key_variables;
    (variables.iter().find(|name| env.var(name).is_some()))
        .or(variables.first())
        .copied()
}

/// Reads `NAME`, `$NAME` or `${NAME}`. A pasted key is refused, because
/// later messages name the variable and would print it.
fn variable_name<'a>(node: &'a Node, env: &Environment) -> Result<&'a str> {
    let written = node.text()?;
    let in_braces = (written.strip_prefix("${")).and_then(|rest| rest.strip_suffix('}'));
    let name = in_braces.or(written.strip_prefix('$')).unwrap_or(written);
    if variables::is_identifier(name) && (!looks_random(name) || env.var(name).is_some()) {
        return Ok(name);
    }
    Err(node.must_be("the name of a variable, such as MY_API_KEY, not the key itself"))
}

/// Some keys, such as `gsk_…` and `AIza…`, would pass for names.
fn looks_random(name: &str) -> bool {
    const LONG: usize = 20;
    let mixes_case = name.contains(char::is_lowercase) && name.contains(char::is_uppercase);
    (mixes_case && name.len() >= LONG) || name.split('_').any(|word| word.len() >= LONG)
}
