//! `AGENTS.md`, `CLAUDE.md` and their relatives.

use super::*;

/// The words of the form `RULE_NAME`, in order and without that prefix.
fn rules_in(text: &str) -> String {
    let names = text.split("RULE_").skip(1);
    let names = names.filter_map(|it| it.split(|c: char| !c.is_ascii_uppercase()).next());
    Vec::from_iter(names).join(" ")
}

const MONOREPO: &[(&str, &str)] = &[
    ("../AGENTS.md", "RULE_OUTSIDE"),
    ("../home/.codex/AGENTS.md", "RULE_CODEX"),
    ("../home/.claude/CLAUDE.md", "@~/notes.md"),
    ("../home/notes.md", "RULE_CLAUDE"),
    ("../home/.config/acp-server/AGENTS.md", "RULE_OWN"),
    (".gitignore", "*.local.md"),
    (
        "AGENTS.md",
        "RULE_ROOT <!-- in a line -->\n\n<!-- RULE_COMMENT -->",
    ),
    (
        "CLAUDE.md",
        "@AGENTS.md\nRULE_MORE, as in @docs/a.md. Ask @someone, not `@docs/b.md`.",
    ),
    ("docs/a.md", "RULE_IMPORT @../CLAUDE.md"),
    ("docs/b.md", "RULE_CODE"),
    (
        ".claude/rules/all.md",
        "---\ndescription: x\n---\nRULE_ALWAYS",
    ),
    (
        ".claude/rules/sql.md",
        "---\npaths:\n  - **/*.{sql,ddl}\n---\nRULE_SQL",
    ),
    ("web/AGENTS.md", "RULE_REPLACED"),
    ("web/AGENTS.override.md", "RULE_WEB"),
    ("web/CLAUDE.md", "RULE_WEB\r\n"),
    ("web/CLAUDE.local.md", "RULE_LOCAL"),
    ("web/ui/AGENTS.md", "RULE_UI"),
    ("web/ui/forms/CLAUDE.md", "RULE_FORMS"),
    ("web/ui/forms/a.txt", "a"),
    ("web/api/AGENTS.md", "RULE_API"),
    ("web/node_modules/x/AGENTS.md", "RULE_FOREIGN"),
];
const AT_THE_START: &str = "CODEX CLAUDE OWN ROOT MORE IMPORT ALWAYS WEB LOCAL";

#[test]
fn the_lead_and_an_isolated_child_get_each_text_once_outermost_first() {
    let test = project(setup(), "web", MONOREPO, "");
    calls_then_done(&test.model, "worker", [read("ui/forms/a.txt")]);

    lead_calls(&test, task_with("work", json!({"isolation": "worktree"})));

    for agent in ["lead", "worker"] {
        assert_eq!(
            rules_in(&test.model.last_request(agent).system()),
            AT_THE_START
        );
    }
    assert_eq!(rules_in(&last_result(&test, "worker")), "UI FORMS");
    assert_eq!(notices(&test, ""), 0);
}

#[test]
fn deeper_instructions_join_the_first_result_that_touches_them() {
    let test = project(
        with_permissions(json!({"mode": "allow-all"})),
        "web",
        MONOREPO,
        "",
    );
    for (call, expected) in [
        (read("a.txt"), ""),
        (call("glob", json!({"pattern": "ui/*.ts"})), "UI"),
        (read("ui/forms/a.txt"), "FORMS"),
        (read("ui/forms/a.txt"), ""),
        (bash("cd api && true"), "API"),
        (tests::write("db/new.sql", ""), "SQL"),
        (bash("ls node_modules/x"), ""),
    ] {
        assert_eq!(rules_in(&lead_calls(&test, call)), expected);
    }

    let request = test.model.last_request("lead");
    assert_contains(
        &request.raw_body,
        r"For the files `**/*.{sql,ddl}`:\n\nRULE_SQL",
    );
    assert_contains(
        &request.system(),
        &format!("repository at {}.", test.dirs.workspace().display()),
    );

    test.session.close().result();
    test.session.load(&test.dirs.path("web")).result();
    assert_eq!(rules_in(&lead_calls(&test, read("ui/forms/a.txt"))), "");
}

#[test]
fn a_summary_makes_deeper_instructions_due_again() {
    let test = project(setup(), "web", MONOREPO, "");
    lead_calls(&test, read("ui/forms/a.txt"));
    request_for(&test, "/compact");

    assert_eq!(
        rules_in(&lead_calls(&test, read("ui/forms/a.txt"))),
        "UI FORMS"
    );
}

#[test]
fn a_file_that_may_not_be_given_costs_only_itself_and_one_warning() {
    let long = "RULE_LONG ".to_owned() + &"x".repeat(70_000) + "RULE_CUT";
    let files = [
        ("../outside.md", "RULE_OUTSIDE"),
        ("../linked.md", "RULE_LINKED"),
        (
            "CLAUDE.md",
            "RULE_GOOD @../outside.md @.env @private/a.md @.git/config @1.md @long.md",
        ),
        (".env", "RULE_SECRET"),
        ("private/a.md", "RULE_DENIED"),
        ("1.md", "@2.md"),
        ("2.md", "@3.md"),
        ("3.md", "@4.md"),
        ("4.md", "RULE_FOURTH @5.md"),
        ("5.md", "RULE_FIFTH"),
        ("long.md", &long),
        (".claude/rules/bad.md", "---\npaths: a{\n---\nRULE_BAD"),
        ("CLAUDE.local.md", "R\0U\0"),
    ];
    let setup = with_permissions(json!({"deny": ["Read(./private/**)"]}));
    let test = project(setup, ".", &files, "ln -s ../linked.md AGENTS.md");

    request_for(&test, "One");

    assert_eq!(
        rules_in(&request_for(&test, "Two").system()),
        "GOOD FOURTH LONG"
    );
    let named = "AGENTS.md: outside.md: .env: a.md: config: 5.md: long.md: bad.md:2 local.md:";
    for name in named.split(' ') {
        assert_eq!(notices(&test, name), 1, "{name}");
    }
}

#[test]
fn a_file_is_decoded_by_its_byte_order_mark() {
    let test = setup().open();
    for (bytes, text) in [
        (&b"\xEF\xBB\xBFa\r\nb"[..], "a\nb"),
        (b"\xFF\xFEh\0i\0", "hi"),
        (
            b"\xE9",
            "\u{fffd}\n\n[Some bytes are not valid text, and show as \u{fffd}.]",
        ),
    ] {
        std::fs::write(test.dirs.path("AGENTS.md"), bytes).unwrap();
        let expected = format!("<instructions from=\"AGENTS.md\">\n{text}\n</instructions>");
        assert_contains(&request_for(&test, "Go").system(), &expected);
    }
}
