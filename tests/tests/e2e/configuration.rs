//! Where the configuration comes from, and what happens when it is missing or broken.

use std::process::Command;

use tests::{Api, Editor, MockModel, TestDirs, text};

use crate::support::{assert_contains, setup};

/// A file whose only agent runs on the mock model of this name.
fn pool_on(model: &MockModel, name: &str) -> String {
    let provider = model.provider();
    format!(
        "providers:\n  mock: {provider}\nagents:\n  solo:\n    type: native\n    model: mock:{name}\n"
    )
}

/// What a new server answers to a prompt.
fn answer(dirs: &TestDirs, command: &mut Command) -> String {
    let editor = Editor::start(command, &[]);
    let session = editor.new_session(&dirs.workspace());
    session.prompt("Who are you?").finish();
    session.transcript().text
}

/// The error of a new server's first prompt. Editors hide stderr, so this is all that a user sees.
fn complaint(dirs: &TestDirs, command: &mut Command) -> String {
    let editor = Editor::start(command, &[]);
    editor
        .new_session(&dirs.workspace())
        .prompt("Hello")
        .error()
        .message
}

#[test]
fn the_argument_beats_the_variable_which_beats_the_users_folder() {
    let (model, dirs) = (MockModel::start(Api::OpenAiChat), TestDirs::default());
    for name in ["folder", "variable", "argument"] {
        model.always(name, [text(name)]);
    }
    dirs.configure(&pool_on(&model, "folder"));
    let variable = dirs.write("../variable.yml", &pool_on(&model, "variable"));
    let argument = dirs.write("../argument.yml", &pool_on(&model, "argument"));

    let mut command = dirs.command();
    assert_eq!(answer(&dirs, &mut command), "folder");
    assert_eq!(
        answer(&dirs, command.env("ACP_SERVER_CONFIG", variable)),
        "variable"
    );
    assert_eq!(answer(&dirs, command.arg(argument)), "argument");
}

#[test]
fn the_agent_flag_picks_the_lead_under_each_name_of_serve() {
    let (model, dirs) = setup().prepare();
    model.always("worker", [text("The worker.")]);

    for subcommand in [None, Some("serve"), Some("serve-acp")] {
        let mut command = dirs.command();
        command.args(subcommand).args(["--agent", "worker"]);
        assert_eq!(answer(&dirs, &mut command), "The worker.");
    }
}

#[test]
fn with_no_model_a_session_opens_and_its_prompt_says_what_to_set() {
    let dirs = TestDirs::default();
    let message = complaint(&dirs, &mut dirs.command());
    assert_contains(&message, "ANTHROPIC_API_KEY");
    assert_contains(&message, "ACP_SERVER_MODEL");
}

#[test]
fn a_file_in_the_workspace_is_not_configuration() {
    let (model, dirs) = (MockModel::start(Api::OpenAiChat), TestDirs::default());
    dirs.write("agents.yml", &pool_on(&model, "planted"));

    complaint(&dirs, dirs.command().current_dir(dirs.workspace()));

    assert!(model.requests("planted").is_empty());
}

#[test]
fn a_broken_file_is_reported_at_the_prompt_with_its_place() {
    let dirs = TestDirs::default();
    let path = dirs.configure("agents:\n  lead:\n    model: [not, a, name]\n");

    let message = complaint(&dirs, &mut dirs.command());

    assert_contains(&message, &path.to_string_lossy());
    assert!(
        message.contains("line 3") || message.contains(":3:"),
        "{message}"
    );
}

#[test]
fn a_missing_file_is_reported_at_the_prompt() {
    let dirs = TestDirs::default();
    assert_contains(
        &complaint(&dirs, dirs.command().arg("missing.yml")),
        "missing.yml",
    );
}

#[test]
fn an_unknown_lead_is_reported_with_the_known_agents() {
    let (_model, dirs) = setup().prepare();
    let message = complaint(&dirs, dirs.command().args(["--agent", "wizard"]));
    assert_contains(&message, "wizard");
    assert_contains(&message, "explorer");
}

#[test]
fn each_new_session_reads_the_file_again_and_open_ones_keep_theirs() {
    let (model, dirs) = (MockModel::start(Api::OpenAiChat), TestDirs::default());
    model
        .always("old", [text("old")])
        .always("new", [text("new")]);
    dirs.configure(&pool_on(&model, "old"));
    let editor = Editor::start(&mut dirs.command(), &[]);
    let first = editor.new_session(&dirs.workspace());

    dirs.configure(&pool_on(&model, "new"));
    let second = editor.new_session(&dirs.workspace());
    dirs.configure("agents: [");
    let third = editor.new_session(&dirs.workspace());

    assert_contains(&third.prompt("Hi").error().message, "not valid YAML");
    for (session, name) in [(first, "old"), (second, "new")] {
        session.prompt("Hi").finish();
        assert_eq!(session.transcript().text, name);
    }
}

#[test]
fn the_editor_shows_each_warning_once_in_a_session() {
    let (model, dirs) = setup()
        .config(|it| it["mcp_servers"]["db"]["url"] = "<yours>".into())
        .prepare();
    dirs.write(".claude/agents/a.md", "No front matter");
    model.always("lead", [text("Yes.")]);
    let mut id = None;

    for _restart in 0..2 {
        let editor = Editor::start(&mut dirs.command(), &[]);
        let id = id.get_or_insert_with(|| editor.new_session(&dirs.workspace()).id);
        let session = editor.session(id);
        session.load(&dirs.workspace()).result();
        session.prompt("Hi").finish();
        session.prompt("Again").finish();

        let shown = session.transcript();
        let [about_file, about_agent] = &shown.rows[..] else {
            panic!("{:?}", shown.rows);
        };
        assert_contains(&about_file.text(), "`db` is left out");
        assert_contains(&about_agent.text(), "a.md");
    }
}
