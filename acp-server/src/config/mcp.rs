//! `mcp_servers`, at the top level or in an agent.

use std::path::Path;

use strum::{AsRefStr, VariantArray};
use url::Url;

use super::error::Result;
use super::loader::Loader;
use super::names::quoted;
use super::section::{Ignored, Keys, Section};
use super::yaml::Node;
use super::{McpServerConfig, McpTransport, Variables, agentpool, command, variables};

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

#[derive(Clone, Copy, AsRefStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum TransportType {
    Stdio,
    Http,
    StreamableHttp,
    Sse,
}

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
    loader: &mut Loader,
) -> Result<Vec<McpServerConfig>> {
    let written = node.map(list).transpose()?.unwrap_or_default();
    let mut servers = Vec::<McpServerConfig>::new();
    for &(name, entry) in &written {
        let is_used = |name: &str| servers.iter().any(|server| server.name == name);
        let server = read_server(entry, loader).and_then(|server| match name {
            Some(name) if server.is_some() && is_used(name) => Err(entry.diagnostic(format!(
                "two MCP servers are called {}; rename one",
                quoted(name)
            ))),
            _ => Ok(server),
        });
        let what = name.map_or_else(|| "this server".to_owned(), quoted);
        let Some(transport) = loader.or_leave_out(server, &what).flatten() else {
            continue;
        };
        let name = match name {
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
        if item.is_map() && is_by_name(item.entries()?, node) {
            servers.extend(item.entries()?.iter().map(|it| (Some(&*it.key), it)));
        } else {
            let name = item.get("name").map(Node::text).transpose()?;
            servers.push((name.filter(|name| !name.is_empty()), item));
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
    let is_key = |entry: &Node| KEYS.known.contains(&entry.key.as_str()) && !entry.is_map();
    if list.is_map() {
        return !entries.iter().any(is_key);
    }
    entries.iter().all(Node::is_map)
}

/// Gives nothing for a server that is switched off or left out.
fn read_server(node: &Node, loader: &mut Loader) -> Result<Option<McpTransport>> {
    if !node.is_map() {
        return read_short_form(node, loader);
    }
    // Ignoring a filter would offer the tools that it hides.
    if let Some(filter) = node.get_any(agentpool::MCP_FILTERS) {
        loader.warn(filter, format!(
            "`{}` cannot be honoured, so this server is left out; remove it to use all its tools",
            filter.key
        ));
        return Ok(None);
    }
    let section = KEYS.check(node, loader)?;
    if section.read("enabled", Node::flag)? == Some(false)
        || section.read("disabled", Node::flag)? == Some(true)
    {
        return Ok(None);
    }
    let kind = section.either("type", "transport")?;
    let kind = (kind.map(|kind| kind.choice("a type of MCP server"))).transpose()?;
    match (kind, section.get("command"), section.get("url")) {
        (Some(TransportType::Sse), ..) => Ok(leave_out_sse(node, loader)),
        (None | Some(TransportType::Stdio), Some(program), None) => {
            warn_of_unused(&section, &["headers"], "command", loader);
            let (command, args) = command::read(program, section.get("args"), loader)?;
            let env = Variables::read_env(section.get("env"), loader)?;
            Ok(Some(McpTransport::Stdio { command, args, env }))
        }
        (None | Some(TransportType::Http | TransportType::StreamableHttp), None, Some(url)) => {
            warn_of_unused(&section, &["args", "env"], "url", loader);
            let headers = Variables::read_headers(section.get("headers"), loader)?;
            let url = read_url(url, loader)?;
            Ok(Some(McpTransport::Http { url, headers }))
        }
        _ => Err(node.diagnostic(
            "an MCP server needs either a `command` (type `stdio`) or a `url` (type `http`)",
        )),
    }
}

/// Reads the short form: a command line or a URL.
fn read_short_form(node: &Node, loader: &mut Loader) -> Result<Option<McpTransport>> {
    let line = node.text()?;
    let first_word = line.split(' ').next().unwrap_or_default();
    if !first_word.contains("://") {
        let (command, args) = command::read(node, None, loader)?;
        let env = Variables::default();
        return Ok(Some(McpTransport::Stdio { command, args, env }));
    }
    if line.ends_with("/sse") {
        return Ok(leave_out_sse(node, loader));
    }
    Ok(Some(McpTransport::Http {
        url: read_url(node, loader)?,
        headers: Variables::default(),
    }))
}

fn leave_out_sse(node: &Node, loader: &mut Loader) -> Option<McpTransport> {
    loader.warn(
        node,
        "the old SSE transport is not supported, so this server is left out; \
         use its HTTP URL, which often ends in /mcp",
    );
    None
}

fn warn_of_unused(section: &Section<'_>, keys: &[&str], with: &str, loader: &mut Loader) {
    for node in keys.iter().filter_map(|key| section.get(key)) {
        let message = format!("`{}` is ignored in a server with a `{with}`", node.key);
        loader.warn(node, message);
    }
}

fn read_url(node: &Node, loader: &mut Loader) -> Result<String> {
    let written = variables::read_now(node, loader)?;
    match Url::parse(&written) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(written),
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
