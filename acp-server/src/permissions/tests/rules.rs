//! Which paths and names a rule covers.

use Effect::{Allow, Deny};

use super::*;

#[test]
fn a_denied_pattern_covers_what_it_does_in_claude_code() {
    for (rule, covered, others) in [
        (
            "Read(./secrets/**)",
            "secrets/a secrets/b/c SECRETS/d",
            "secrets.md a/secret/b",
        ),
        (
            "Read(secrets/**)",
            "secrets/a deep/secrets/a",
            "my-secrets/a",
        ),
        (
            "Read(./config/db.yml)",
            "config/db.yml",
            "a/config/db.yml config/db.yml.example",
        ),
        ("Read(*.tfstate)", "a.tfstate b/c.tfstate", "tfstate"),
        ("Read(/top/*.txt)", "top/a.txt", "top/b/a.txt c/top/a.txt"),
        ("Read(~/notes/)", "../home/notes/a", "notes/a"),
        ("Read(//**/vault)", "../vault/a b/vault", "vaults"),
        ("Read", "a ../b", ""),
    ] {
        let rig = Rig::new(&[(Deny, rule)]);
        for (paths, is_denied) in [(covered, true), (others, false)] {
            for path in paths.split_whitespace() {
                let file = rig.file(path, "");
                for action in [Action::Read(&file), Action::Change(&file)] {
                    assert_eq!(
                        rig.decide(action) == Decision::Deny,
                        is_denied,
                        "{rule} {path}"
                    );
                }
            }
        }
    }
}

#[test]
fn secrets_ask_and_their_templates_do_not() {
    let rig = Rig::new(&[(Allow, "Read(./**)"), (Allow, "Read(./fixtures/*.pem)")]);
    let key = "-----BEGIN PRIVATE KEY-----";
    for (path, text, asks) in [
        (".env", "", true),
        ("web/.env.production", "", true),
        ("deploy/id_ed25519", "", true),
        ("tls/server.pem", key, true),
        ("fixtures/server.pem", key, false),
        ("tls/chain.pem", "-----BEGIN CERTIFICATE-----", false),
        ("deploy/id_ed25519.pub", "", false),
        (".env.example", "", false),
        (".env.local.sample", "", false),
        ("venv/.env/pyvenv.cfg", "", false),
    ] {
        let decision = rig.decide(Action::Read(&rig.file(path, text)));
        assert_eq!(decision == Decision::Ask, asks, "{path}");
    }
}

#[cfg(unix)]
#[test]
fn a_link_is_allowed_only_for_where_it_leads() {
    let rig = Rig::new(&[(Allow, "Edit(./src/**)")]);
    let (own, outside) = (rig.file("src/a", ""), rig.file("../b", ""));
    std::os::unix::fs::symlink(outside.real, rig.folder.path().join("work/src/link")).unwrap();
    let link = rig.workspace.resolve("src/link").unwrap();
    assert_eq!(
        [&own, &link].map(|it| rig.decide(Action::Change(it))),
        [Decision::Allow, Decision::Ask]
    );
}

#[test]
fn hosts_tools_and_agents_are_matched_by_name() {
    let mcp = |name| Action::CallMcpTool {
        key: name,
        name,
        title: name,
    };
    for (rule, action, is_covered) in [
        ("WebFetch(domain:Docs.rs)", Action::Fetch("docs.rs"), true),
        (
            "WebFetch(domain:docs.rs)",
            Action::Fetch("docs.rs.example"),
            false,
        ),
        (
            "WebFetch(domain:*.a.example)",
            Action::Fetch("b.c.a.example"),
            true,
        ),
        (
            "WebFetch(domain:*.a.example)",
            Action::Fetch("a.example"),
            false,
        ),
        ("WebFetch(domain:a.*)", Action::Fetch("a.b.example"), false),
        ("mcp__db", mcp("mcp__db__query"), true),
        ("mcp__db", mcp("mcp__db2__query"), false),
        ("mcp__db__query", mcp("mcp__db__query_all"), false),
        ("Agent(Codex)", Action::Start("codex"), true),
        ("Agent", Action::Start("the MCP server `db`"), false),
    ] {
        let decision = Rig::new(&[(Allow, rule)]).decide(action);
        assert_eq!(decision == Decision::Allow, is_covered, "{rule} {action:?}");
    }
}
