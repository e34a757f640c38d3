//! Which file is read, and the files that it names.

use super::*;

const BUILT_IN: &str = "lead* explorer worker";

#[test]
fn the_argument_beats_the_variable_which_beats_the_default() {
    for (variable, argument, expected) in [
        ("", None, "default*"),
        ("~/variable.yml", None, "variable*"),
        ("~/variable.yml", Some("~/argument.yml"), "argument*"),
        (
            "~/gone.yml",
            None,
            "error: ~/gone.yml: there is no such file; check the path",
        ),
        (
            "",
            Some("~/gone.yml"),
            "error: ~/gone.yml: there is no such file; check the path",
        ),
        (
            "",
            Some("~/.config"),
            "error: ~/.config: this is a folder; name a file",
        ),
        (
            "Cargo.toml",
            None,
            "error: ACP_SERVER_CONFIG is relative, so each workspace could supply its own `Cargo.toml`; give an absolute path",
        ),
    ] {
        let user = Home::from("agents: {default: {}}")
            .file("variable.yml", "agents: {variable: {}}")
            .file("argument.yml", "agents: {argument: {}}")
            .vars(&[("ACP_SERVER_CONFIG", variable)]);
        assert_eq!(user.outcome(argument, names), expected);
    }
}

#[test]
fn without_a_file_the_pool_is_built_in() {
    check(Home::new(), names, BUILT_IN);
    check(
        "# later\n",
        names,
        &format!(
            "{BUILT_IN}\nwarning: agents.yml: the file is empty, so the built-in pool is used"
        ),
    );
    let user = Home::new().file(".config/acp-server/agents.yaml", "agents: {a: {}}");
    check(
        user,
        names,
        &format!("{BUILT_IN}\nwarning: agents.yaml is not read; rename it to agents.yml"),
    );
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_not_an_absent_file() {
    let user = Home::new().file(".config/acp-server/other", "");
    std::os::unix::fs::symlink("gone", user.home.path().join(DEFAULT_FILE)).unwrap();
    check(
        user,
        names,
        "error: agents.yml: there is no such file; check the path",
    );
}

#[test]
fn relative_folders_are_not_looked_up_in_the_workspace() {
    let env = Environment::new(|_| None, Some(".".into()), Some(".config".into()));
    assert_eq!(env.default_config_file, None);
    assert_eq!(env.expand_home(Path::new("~/a")), Path::new("~/a"));
}

#[test]
fn scripts_are_found_from_the_files_folder() {
    let user = |keys| {
        (Home::from(agent(keys)).file(".config/acp-server/near.yml", "near"))
            .file("far.yml", "\u{feff}far")
    };
    check(user("model: script:near.yml"), model, "near.yml holds near");
    check(
        user("model: script:~/far.yml"),
        model,
        "~/far.yml holds far",
    );
    check(
        user("model: script:Cargo.toml"),
        model,
        "error: agents.yml:3: Cargo.toml: there is no such file; check the path",
    );
    let with_variable = |value| user("type: native").vars(&[("ACP_SERVER_MODEL", value)]);
    check(
        with_variable("script:~/far.yml"),
        model,
        "~/far.yml holds far",
    );
    check(
        with_variable("script:near.yml"),
        model,
        "error: agents.yml: ACP_SERVER_MODEL: `near.yml` is relative, which only works in a configuration file; give an absolute path",
    );
}
