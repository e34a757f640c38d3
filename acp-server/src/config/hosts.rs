//! The `hosts` section, and an agent's `host`.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use strum::{AsRefStr, VariantArray};

use super::command;
use super::error::Result;
use super::loader::Loader;
use super::names::{self, quoted};
use super::section::{Ignored, Keys, Section};
use super::yaml::Node;

const DEADLINE: Duration = Duration::from_hours(4);
const IDLE_TIMEOUT: Duration = Duration::from_mins(10);

/// Another machine, on which subagents run their commands.
#[derive(Debug)]
pub(crate) struct HostConfig {
    pub(crate) name: String,
    pub(crate) kind: HostKind,
    /// Where the copies lie there. A relative path starts at the home folder there.
    pub(crate) folder: Option<String>,
    pub(crate) max_concurrent: Option<u32>,
    /// The user's word that commands can do no harm there.
    pub(crate) is_sandboxed: bool,
}

/// How to reach a host.
#[derive(Debug)]
pub(crate) enum HostKind {
    Ssh { destination: String },
    Kubernetes(Arc<ClusterConfig>),
    Exec { program: String, args: Vec<String> },
}

/// The Jobs of a host.
#[derive(Debug)]
pub(crate) struct ClusterConfig {
    pub(crate) context: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) image: String,
    /// Quantities by the name of their resource.
    pub(crate) resources: Value,
    /// To merge into the pod's template.
    pub(crate) pod: Value,
    pub(crate) deadline: Duration,
    pub(crate) idle_timeout: Duration,
}

#[derive(Clone, Copy, AsRefStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
enum HostType {
    Ssh,
    Kubernetes,
    Exec,
}

macro_rules! keys {
    ($of:literal, $($key:literal),*) => {
        Keys {
            of: $of,
            known: &["type", $($key,)* "folder", "max_concurrent", "sandboxed"],
            ignored: Ignored::Only(&[]),
        }
    };
}

pub(super) const SSH_KEYS: Keys = keys!("an `ssh` host", "destination");
pub(super) const EXEC_KEYS: Keys = keys!("an `exec` host", "command");
pub(super) const KUBERNETES_KEYS: Keys = keys!(
    "a `kubernetes` host",
    "context",
    "namespace",
    "image",
    "cpu",
    "memory",
    "pod",
    "deadline",
    "idle_timeout"
);

/// The file's hosts.
#[derive(Default)]
pub(super) struct HostList {
    pub(super) all: Vec<Arc<HostConfig>>,
    /// The name of each wrong entry, with its line and its mistake.
    wrong: Vec<(String, String)>,
}

/// A mistake here is a warning, since another program's file may have a section of this name.
/// It is an error for each agent that names the host.
pub(super) fn read(node: Option<&Node>, loader: &mut Loader) -> HostList {
    let entries = node.map_or(Ok(&[][..]), Node::entries);
    let mut list = HostList::default();
    for entry in (loader.or_warn(entries, "`hosts` is ignored")).unwrap_or_default() {
        let host = read_host(entry, loader);
        let why = host
            .as_ref()
            .err()
            .map(|it| it.clone().in_file(None).to_string());
        list.wrong.extend(why.map(|why| (entry.key.clone(), why)));
        let effect = format!("the host {} is left out", quoted(&entry.key));
        list.all.extend(loader.or_warn(host, &effect).map(Arc::new));
    }
    list
}

impl HostList {
    /// The host that an agent's `host` names.
    pub(super) fn find(&self, choice: &Node) -> Result<Arc<HostConfig>> {
        let name = choice.text()?;
        let wrong = self.wrong.iter().find(|it| names::same(&it.0, name));
        let found = match wrong {
            Some((_, why)) => Err(format!("the host {} is wrong at {why}", quoted(name))),
            None if self.all.is_empty() => Err(format!(
                "there is no host {}; describe it under `hosts`",
                quoted(name)
            )),
            None => names::find(name, "a host", &self.all, |it| &it.name),
        };
        found.cloned().map_err(|message| choice.diagnostic(message))
    }
}

fn read_host(node: &Node, loader: &mut Loader) -> Result<HostConfig> {
    if let Some(message) = names::why_not_a_name(&node.key, "a host") {
        return Err(node.diagnostic(message));
    }
    node.entries()?;
    let needs = |what: &str| node.diagnostic(format!("{} needs {what}", quoted(&node.key)));
    let required = |key, example| {
        let value = node.get(key).filter(|it| it.text().ok() != Some(""));
        value.ok_or_else(|| needs(&format!("`{key}`, such as `{key}: {example}`")))
    };
    let kind = required("type", "ssh")?.choice("a type of host")?;
    let keys = match kind {
        HostType::Ssh => &SSH_KEYS,
        HostType::Kubernetes => &KUBERNETES_KEYS,
        HostType::Exec => &EXEC_KEYS,
    };
    let section = keys.check(node, loader)?;
    let kind = match kind {
        HostType::Ssh => HostKind::Ssh {
            destination: read_destination(required("destination", "me@build.example.com")?)?,
        },
        HostType::Kubernetes => {
            let image = required("image", "rust:1.95")?.text()?;
            HostKind::Kubernetes(Arc::new(read_cluster(image, &section)?))
        }
        HostType::Exec => {
            let line = required("command", "[docker, exec, -i, builder]")?;
            let (program, args) = command::read_line_or_list(line, loader)?;
            HostKind::Exec { program, args }
        }
    };
    let folder = section
        .read("folder", Node::text)?
        .filter(|it| !it.is_empty());
    if matches!(kind, HostKind::Kubernetes(_)) && folder.is_some_and(|it| !it.starts_with('/')) {
        return Err(needs("an absolute path as its `folder`"));
    }
    Ok(HostConfig {
        name: node.key.clone(),
        kind,
        folder: folder.map(|it| match it.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!(".{rest}"),
            _ => it.to_owned(),
        }),
        max_concurrent: section.read("max_concurrent", |it| it.whole_number(1..=10_000))?,
        is_sandboxed: section.read("sandboxed", Node::flag)?.unwrap_or(false),
    })
}

fn read_destination(node: &Node) -> Result<String> {
    let text = node.text()?;
    let has_bare_port = text.matches(':').count() == 1 && !text.starts_with("ssh://");
    if text.starts_with('-') || text.contains(char::is_whitespace) || has_bare_port {
        return Err(node.must_be(
            "`USER@MACHINE`, `ssh://USER@MACHINE:PORT` or a name from ~/.ssh/config, \
             which is also the place for options",
        ));
    }
    Ok(text.to_owned())
}

fn read_cluster(image: &str, section: &Section<'_>) -> Result<ClusterConfig> {
    let text = |key| {
        let text = section.read(key, Node::text)?;
        Ok(text.filter(|it| !it.is_empty()).map(str::to_owned))
    };
    let mut resources = json!({});
    for key in ["cpu", "memory"] {
        if let Some(quantity) = text(key)? {
            resources[key] = quantity.into();
        }
    }
    // `nodeSelector` can only mean `spec.nodeSelector`.
    let mut pod = json!({"metadata": {}, "spec": {}});
    for entry in section.entries("pod")? {
        match &*entry.key {
            part @ ("metadata" | "spec") => {
                for field in entry.entries()? {
                    pod[part][&field.key] = field.to_json();
                }
            }
            field => pod["spec"][field] = entry.to_json(),
        }
    }
    Ok(ClusterConfig {
        context: text("context")?,
        namespace: text("namespace")?,
        image: image.to_owned(),
        resources,
        pod,
        deadline: section
            .read("deadline", Node::duration)?
            .unwrap_or(DEADLINE),
        idle_timeout: (section.read("idle_timeout", Node::duration)?).unwrap_or(IDLE_TIMEOUT),
    })
}
