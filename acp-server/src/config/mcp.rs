//! `mcp_servers`, at the top level or in an agent.

use std::path::Path;

use url::Url;

use super::error::Result;
use super::names::quoted;
use super::section::{self, Ignored, Keys, Section};
use super::source::Source;
use super::yaml::{Node, Value};
use super::{McpServerConfig, McpTransport, Variables, agentpool, command};

pub(super) const KEYS: Keys = Keys {
    of: "an MCP server",
    known: &[
        "name",
        "type",
        "transport",
        "command",
        "args",
        "env",
        "url",
        "headers",
        "enabled",
        "disabled",
    ],
    ignored: Ignored::AllButTypos,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TransportType {
    Stdio,
    Http,
    Sse,
}

pub(super) const TYPES: &[(&str, TransportType)] = &[
    ("stdio", TransportType::Stdio),
    ("http", TransportType::Http),
    ("streamable-http", TransportType::Http),
    ("sse", TransportType::Sse),
];

/// Programs and verbs that run a server, and so do not name it.
const RUNNERS: &[&str] = &[
    "bun", "bunx", "deno", "dlx", "docker", "node", "npx", "pipx", "pnpm", "python", "python3",
    "run", "tool", "uv", "uvx",
];

/// Reads a list of servers, or a mapping by name. An unnamed server gets a name
/// that is unique in this list and `shared`.
pub(super) fn read(
    node: Option<&Node>,
    shared: &[McpServerConfig],
    source: &mut Source<'_>,
) -> Result<Vec<McpServerConfig>> {
    let written = node.map(list).transpose()?.unwrap_or_default();
    let mut servers = Vec::<McpServerConfig>::new();
    for &(name, entry) in &written {
        let Some(transport) = read_server(entry, source)? else {
            continue;
        };
        let is_used = |name: &str| servers.iter().any(|server| server.name == name);
        let name = match name {
            Some(name) if is_used(name) => {
                return Err(entry.diagnostic(format!(
                    "two MCP servers are called {}; rename one",
                    quoted(name)
                )));
            }
            Some(name) => name.to_owned(),
            None => unique_name(&default_name(&transport), |name| {
                is_used(name)
                    || shared.iter().any(|server| server.name == name)
                    || written.iter().any(|(given, _)| *given == Some(name))
            }),
        };
        servers.push(McpServerConfig { name, transport });
    }
    Ok(servers)
}

/// Each server, with the name that the file gives it.
fn list(node: &Node) -> Result<Vec<(Option<&str>, &Node)>> {
    const MAX_SERVERS: usize = 256;
    let mut servers = Vec::new();
    for item in node.items() {
        match &item.value {
            Value::Map(entries) if is_by_name(entries, node) => {
                servers.extend(
                    entries
                        .iter()
                        .map(|entry| (Some(entry.key.as_str()), entry)),
                );
            }
            _ => {
                let name = section::peek(item, "name").map(Node::text).transpose()?;
                servers.push((name.filter(|name| !name.is_empty()), item));
            }
        }
    }
    if servers.len() > MAX_SERVERS {
        return Err(node.must_be(format!("at most {MAX_SERVERS} servers")));
    }
    Ok(servers)
}

/// Whether a mapping holds servers by name, and not the keys of one server.
/// In a list each server must be a mapping, or a misspelt `command` would pass for a name.
fn is_by_name(entries: &[Node], list: &Node) -> bool {
    let is_mapping = |entry: &Node| matches!(entry.value, Value::Map(_));
    let is_key = |entry: &Node| KEYS.known.contains(&entry.key.as_str()) && !is_mapping(entry);
    if is_mapping(list) {
        return !entries.iter().any(is_key);
    }
    entries.iter().all(is_mapping)
}

/// Gives nothing for a server that is switched off or left out.
fn read_server(node: &Node, source: &mut Source<'_>) -> Result<Option<McpTransport>> {
    if !matches!(node.value, Value::Map(_)) {
        return read_short_form(node, source);
    }
    // Ignoring a filter would offer the tools that it hides.
    if let Some(filter) = (agentpool::MCP_FILTERS.iter()).find_map(|key| section::peek(node, key)) {
        source.warn(filter.diagnostic(format!(
            "`{}` cannot be honoured, so this server is left out; remove it to use all its tools",
            filter.key
        )));
        return Ok(None);
    }
    let section = KEYS.check(node, source)?;
    if section.read("enabled", Node::flag)? == Some(false)
        || section.read("disabled", Node::flag)? == Some(true)
    {
        return Ok(None);
    }
    let kind = section.either("type", "transport")?;
    let kind = (kind.map(|kind| kind.choice("a type of MCP server", TYPES))).transpose()?;
    match (kind, section.get("command"), section.get("url")) {
        (Some(TransportType::Sse), ..) => Ok(leave_out_sse(node, source)),
        (None | Some(TransportType::Stdio), Some(program), None) => {
            warn_of_unused(&section, &["headers"], "command", source);
            let (command, args) = command::read(program, section.get("args"), source)?;
            let env = Variables::read_env(section.get("env"), source)?;
            Ok(Some(McpTransport::Stdio { command, args, env }))
        }
        (None | Some(TransportType::Http), None, Some(url)) => {
            warn_of_unused(&section, &["args", "env"], "url", source);
            let headers = Variables::read_headers(section.get("headers"), source)?;
            let url = read_url(url)?;
            Ok(Some(McpTransport::Http { url, headers }))
        }
        _ => Err(node.diagnostic(
            "an MCP server needs either a `command` (type `stdio`) or a `url` (type `http`)",
        )),
    }
}

/// Reads the short form: a command line or a URL.
fn read_short_form(node: &Node, source: &mut Source<'_>) -> Result<Option<McpTransport>> {
    let line = node.text()?;
    if !line
        .split(' ')
        .next()
        .is_some_and(|word| word.contains("://"))
    {
        let (command, args) = command::read(node, None, source)?;
        let env = Variables::default();
        return Ok(Some(McpTransport::Stdio { command, args, env }));
    }
    if line.ends_with("/sse") {
        return Ok(leave_out_sse(node, source));
    }
    Ok(Some(McpTransport::Http {
        url: read_url(node)?,
        headers: Variables::default(),
    }))
}

fn leave_out_sse(node: &Node, source: &mut Source<'_>) -> Option<McpTransport> {
    source.warn(node.diagnostic(
        "the old SSE transport is not supported, so this server is left out; \
         use its HTTP URL, which often ends in /mcp",
    ));
    None
}

fn warn_of_unused(section: &Section<'_>, keys: &[&str], with: &str, source: &mut Source<'_>) {
    for node in keys.iter().filter_map(|key| section.get(key)) {
        source.warn(node.diagnostic(format!(
            "`{}` is ignored in a server with a `{with}`",
            node.key
        )));
    }
}

fn read_url(node: &Node) -> Result<String> {
    let written = node.text()?;
    if written.contains("${") {
        return Err(node.must_be("the URL itself; only `env` and `headers` expand variables"));
    }
    match Url::parse(written) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(written.to_owned()),
        _ => Err(node.must_be("a URL that starts with http:// or https://")),
    }
}

/// `mcp-server-git` for `uvx mcp-server-git`, and the host for a URL.
fn default_name(transport: &McpTransport) -> String {
    let name = match transport {
        McpTransport::Http { url, .. } => {
            (Url::parse(url).ok()).and_then(|url| url.host_str().map(str::to_owned))
        }
        McpTransport::Stdio { command, args, .. } => ([command].into_iter().chain(args))
            .filter(|word| !word.starts_with('-') && !word.contains('='))
            .filter_map(|word| Path::new(word).file_stem()?.to_str()?.split('@').next())
            .find(|word| !word.is_empty() && !RUNNERS.contains(word))
            .map(str::to_owned),
    };
    name.unwrap_or_else(|| "mcp".to_owned())
}

fn unique_name(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let (mut name, mut number) = (stem.to_owned(), 1);
    while is_taken(&name) {
        number += 1;
        name = format!("{stem}-{number}");
    }
    name
}
