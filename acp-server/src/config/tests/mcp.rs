//! `mcp_servers`, and who gets the shared ones.

use super::*;
use crate::config::McpTransport;

fn servers(config: &Config) -> String {
    let all = config
        .mcp_servers
        .iter()
        .chain(&native(&config.lead).mcp_servers);
    join(all, "; ", |server| match &server.transport {
        McpTransport::Stdio { command, args, env } => {
            format!("{}: {command} {} {env:?}", server.name, args.join("|"))
        }
        McpTransport::Http { url, headers } => format!("{}: {url} {headers:?}", server.name),
    })
}

#[test]
fn each_way_to_write_a_server() {
    for (yaml, expected) in [
        (
            "uvx mcp-server-git -r 'a b'",
            "mcp-server-git: uvx mcp-server-git|-r|a b {}",
        ),
        (
            "['npx -y @acme/files@1.2', 'https://example.com/mcp']",
            "files: npx -y|@acme/files@1.2 {}; example.com: https://example.com/mcp {}",
        ),
        (
            "[{type: stdio, name: a, command: x, args: [y], env: {K: v}}]",
            r#"a: x y {"K"}"#,
        ),
        (
            "[{type: streamable-http, url: 'http://h/mcp', headers: {X-Key: '${K}'}}]",
            r#"h: http://h/mcp {"X-Key"}"#,
        ),
        (
            "{a: {command: x y}, b: {type: http, url: 'http://h'}, c: z}",
            "a: x y {}; b: http://h {}; c: z  {}",
        ),
        (
            "[x a, x b]\nagents: {a: {mcp_servers: [x c]}}",
            "x: x a {}; x-2: x b {}; x-3: x c {}",
        ),
        (
            "[{command: x, enabled: false}, {command: y, disabled: true}]",
            "",
        ),
        (
            "[{command: x, disabled_tools: [rm]}]",
            "\nwarning: agents.yml:1: `disabled_tools` cannot be honoured, so this server is left out; remove it to use all its tools",
        ),
        (
            "['http://h/sse']",
            "\nwarning: agents.yml:1: the old SSE transport is not supported, so this server is left out; use its HTTP URL, which often ends in /mcp",
        ),
        (
            "['x ${KEY}']",
            "x: x ${KEY} {}\nwarning: agents.yml:1: `${…}` is passed on as it is here; only `env`, `url` and `headers` expand variables",
        ),
        (
            "[{name: a, command: x}, {name: a, command: y}]",
            "a: x  {}\nleft out: agents.yml:1: two MCP servers are called `a`; rename one (`a` is left out)",
        ),
        (
            "{a: {type: http, command: x}}",
            "\nleft out: agents.yml:1: an MCP server needs either a `command` (type `stdio`) or a `url` (type `http`) (`a` is left out)",
        ),
        (
            "[{comand: x, args: [y]}]",
            "\nleft out: agents.yml:1: `comand` is not a key of an MCP server; did you mean `command`? (this server is left out)",
        ),
        (
            "[{comand: x}]",
            "\nleft out: agents.yml:1: `comand` is not a key of an MCP server; did you mean `command`? (this server is left out)",
        ),
        (
            "{a: {url: 'h:80/mcp'}}",
            "\nleft out: agents.yml:1: `url` must be a URL that starts with http:// or https:// (`a` is left out)",
        ),
        (
            "[\"x 'y\"]",
            "\nleft out: agents.yml:1: `mcp_servers` must be a command line whose quotes are closed (this server is left out)",
        ),
    ] {
        check(format!("mcp_servers: {yaml}"), servers, expected);
    }
}

#[test]
fn an_agent_limited_to_single_tools_gets_no_shared_servers() {
    for (keys, expected) in [
        ("type: native", "true"),
        ("tools: [bash, File-Access]", "true"),
        ("toolsets: [{type: subagent}]", "true"),
        ("tools: [read, grep, glob]", "false"),
        ("tools: [read, {type: subagent, enabled: false}]", "false"),
        ("tools: []", "false"),
    ] {
        check(
            agent(keys),
            |config| native(&config.lead).uses_shared_mcp.to_string(),
            expected,
        );
    }
}

#[test]
fn a_url_takes_variables_and_a_bad_one_costs_only_its_server() {
    let yaml =
        "mcp_servers: {a: {url: '${SET}/mcp'}, b: {url: '${UNSET}'}, c: {url: <yours>}, d: x}";
    let config = (Home::from(yaml).vars(&[("SET", "http://h")]).load(None)).unwrap();
    assert_eq!(join(&config.mcp_servers, " ", |it| it.name.clone()), "a d");
    assert!(servers(&config).contains("http://h/mcp"));
    let errors = config.errors.join("\n");
    assert!(
        errors.contains("UNSET is not set") && errors.contains("`c` is left out"),
        "{errors}"
    );
}
