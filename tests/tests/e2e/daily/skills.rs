//! Skills and commands.

use super::*;

const FILES: &[(&str, &str)] = &[
    (
        ".claude/skills/pdf/SKILL.md",
        "---\nname: PDF Tools\ndescription: Use when: a PDF\nlicense: MIT\n---\nSee $ARGUMENTS in forms.md. !`touch ran`",
    ),
    (".claude/skills/pdf/forms.md", "Forms."),
    (".claude/skills/pdf/.env", "KEY=1"),
    (".claude/skills/pdf/samples/inner/SKILL.md", "A sample."),
    (
        ".agents/skills/ops/deploy/SKILL.md",
        "---\ndescription: Ship: now\ndisable-model-invocation: true\n---\nShip it.",
    ),
    ("../home/.claude/skills/pdf/SKILL.md", "The user's."),
    (
        "../home/.agents/skills/lore/skill.md",
        "---\nuser-invocable: false\n---\n# Old lore\n\nMore.",
    ),
    ("../home/.agents/skills/lore/notes.md", "Notes."),
    (
        ".claude/commands/git/fix.md",
        "---\nargument-hint: [issue] [why]\nallowed-tools: Bash(*)\nmodel: haiku\n---\nFix $1: !`echo \"seen $2\"`",
    ),
    (
        ".claude/commands/x/usage.md",
        "No list has this as `/usage`.",
    ),
    (".claude/commands/undo.md", "Revert the last commit."),
    (".claude/commands/worker.md", "Hidden by the agent."),
];

fn load(name: &str) -> Step {
    call("skill", json!({"name": name, "arguments": "page 2"}))
}

/// The last list, once it has a command of this name.
fn commands_with(test: &Fixture, name: &str) -> Vec<Value> {
    let last = |shown: &tests::Transcript| {
        let update = shown.updates_of("available_commands_update").pop();
        update
            .and_then(|it| it["availableCommands"].as_array().cloned())
            .unwrap_or_default()
    };
    test.session.wait_until(name, |shown| {
        last(shown).iter().any(|it| it["name"] == name)
    });
    last(&test.session.transcript())
}

#[test]
fn the_model_sees_descriptions_and_loads_a_skill_without_running_anything() {
    let test = project(
        with_permissions(json!({"mode": "allow-all"})),
        "web",
        FILES,
        "",
    );

    let result = lead_calls(&test, load("PDF-Tools"));

    let folder = test.dirs.path(".claude/skills/pdf");
    let start = format!(
        "[This skill's files are in {}.]\n\nSee page 2 in forms.md. !`touch ran`\n\n[The shell",
        folder.display()
    );
    assert!(result.starts_with(&start), "{result}");
    assert_eq!(test.dirs.read("web/ran"), None);
    let request = test.model.last_request("lead");
    let listed = "Skills:\n- pdf: Use when: a PDF\n- lore: Old lore\n- git:fix: Fix";
    assert_contains(
        request.tool("skill")["description"].as_str().unwrap(),
        listed,
    );
    assert_contains(&lead_calls(&test, load("deploy")), "Only the user");
    assert_contains(
        &lead_calls(&test, load("inner")),
        "Choose one of: pdf, lore,",
    );
}

#[test]
fn a_skills_own_files_are_read_without_a_question_and_nothing_else_is() {
    let script = "mkdir docs; echo All. > docs/SKILL.md; ln -s ../../docs .claude/skills/all; ln -s ../../../.gitignore .claude/skills/pdf/link";
    let test = project(setup(), "web", FILES, script);

    assert_contains(
        &lead_calls(&test, read("../.claude/skills/pdf/forms.md")),
        "Forms.",
    );
    assert_contains(
        &lead_calls(&test, read("~/.agents/skills/lore/notes.md")),
        "Notes.",
    );
    for path in [
        "../.claude/skills/pdf/.env",
        "../.claude/skills/pdf/link",
        "../.claude/skills/all/SKILL.md",
    ] {
        assert_asks(&test, read(path));
    }
    assert_asks(&test, tests::write("~/.agents/skills/lore/notes.md", ""));
}

#[test]
fn each_is_a_slash_command_whose_shell_lines_follow_the_mode() {
    let test = project(setup(), "web", FILES, "");
    let commands = commands_with(&test, "git:fix");
    let names = Vec::from_iter(commands.iter().filter_map(|it| it["name"].as_str())).join(" ");
    assert_contains(
        &names,
        "worker tester explorer compact deploy pdf git:fix undo x:usage continue",
    );
    assert_contains(&names, "pool:undo");
    assert_eq!(commands[6]["input"]["hint"], "[issue] [why]");

    test.model.reply("lead", [text("Done.")]);
    let turn = test.session.prompt("/fix 12 '$(touch ran); x'");
    test.editor.permission().allow();
    turn.finish();

    assert_contains(
        &test.model.last_request("lead").user_text(),
        "/git:fix, which says:]\n\nFix 12: seen $(touch ran); x",
    );
    assert_eq!(test.dirs.read("web/ran"), None);

    assert_contains(&command(&test, "/usage"), "From cache");

    test.session.set_mode("read-only").result();
    assert_contains(
        &refusal(&test, "/git:fix 1 2"),
        "`echo \"seen 2\"` failed: The session is read-only",
    );
    assert_eq!(test.model.requests("lead").len(), 1);
    assert_eq!(
        (notices(&test, "`model`"), notices(&test, "allowed-tools")),
        (1, 1)
    );
    assert_contains(
        &request_for(&test, "/deploy now").user_text(),
        "Ship it.\n\nARGUMENTS: now",
    );
    assert!(request_for(&test, "/lore").user_text().ends_with("/lore"));
}

#[test]
fn a_bad_file_costs_only_itself_and_one_warning() {
    let long = "x".repeat(200_000);
    let files = [
        ("../outside/SKILL.md", "Outside."),
        (".env", "KEY=1"),
        (
            ".claude/skills/good/SKILL.md",
            "\u{feff}\r\n---\r\ndescription: Fine\r\n---\r\nGood.",
        ),
        (".claude/skills/open/SKILL.md", "---\nname: open"),
        (".claude/skills/long/SKILL.md", &long),
        (".claude/skills/z/good/SKILL.md", "A twin."),
        (".claude/commands/empty.md", "\n"),
        (
            ".claude/commands/flag.md",
            "---\ndisable-model-invocation: maybe\n---\nGo.",
        ),
    ];
    let links = "cd .claude; ln -s ../../../outside skills/out; ln -s nowhere skills/broken; ln -s ../../.env commands/secret.md";
    let test = project(setup(), ".", &files, links);

    request_for(&test, "One");

    let request = request_for(&test, "Two");
    assert!(
        request.tool("skill")["description"]
            .as_str()
            .unwrap()
            .ends_with("Skills:\n- good: Fine")
    );
    for name in "open/ long/ z/good/ empty.md flag.md skills/out skills/broken secret.md".split(' ')
    {
        assert_eq!(notices(&test, name), 1, "{name}");
    }
}

#[test]
fn the_configuration_adds_folders_and_rules_hold() {
    let setup = with_permissions(json!({"deny": ["Skill(pdf *)"], "ask": ["Skill(git:*)"]}))
        .config(|it| {
            it["skills"] =
                json!({"paths": ["~/mine", "https://example.invalid/a"], "include_default": false})
        });
    let files = [FILES, &[("../home/mine/pdf/SKILL.md", "Mine.")]].concat();
    let test = project(setup, ".", &files, "");

    assert_contains(&lead_calls(&test, load("pdf")), "`Skill(pdf *)` denies it");

    assert_contains(
        &test.model.last_request("lead").raw_body,
        r"Skills:\n- pdf: Mine.\n- git:fix",
    );
    assert_eq!(notices(&test, "not loaded from a URL"), 1);
    assert_asks(&test, load("fix"));
}

#[test]
fn an_isolated_child_is_told_if_its_copy_lacks_a_skills_files() {
    let files = [FILES, &[(".gitignore", ".claude")]].concat();
    let test = project(setup(), ".", &files, "");
    calls_then_done(&test.model, "worker", [load("pdf")]);

    lead_calls(&test, task_with("work", json!({"isolation": "worktree"})));

    assert_contains(&last_result(&test, "worker"), "are not in your copy");
}

#[test]
fn doctor_lists_what_a_session_would_load() {
    let dirs = tests::TestDirs::default();
    let more = [
        ("CLAUDE.md", "Be brief."),
        (".claude/commands/empty.md", ""),
    ];
    (FILES.iter().chain(&more)).for_each(|(path, text)| drop(dirs.write(path, text)));

    let output = dirs
        .command()
        .arg("doctor")
        .current_dir(dirs.workspace())
        .output();

    let output = String::from_utf8(output.unwrap().stdout).unwrap();
    assert_contains(
        &output,
        "ok    project   CLAUDE.md, 3 skills, 4 commands\nok    project   hidden by one of the same name: `~/.claude/skills/pdf/SKILL.md`\nwarn  project ",
    );
}
