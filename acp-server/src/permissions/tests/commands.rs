//! What a `Bash` rule lets through. The lines run nothing here, except in the test against bash.

use Effect::{Allow, Deny};

use super::*;

fn allowing_status() -> Rig {
    let rig = Rig::new(&[(Allow, "Bash(git status *)")]);
    rig.file(".env", "");
    rig
}

fn asking_lines() -> impl Iterator<Item = String> {
    (include_str!("asking.txt").lines()).map(|it| it.replace('⏎', "\n").replace('␍', "\r"))
}

#[test]
fn a_line_whose_every_part_is_allowed_runs() {
    let rig = allowing_status();
    for line in [
        "git status",
        "git status && git status -s",
        "  git   status -s\n",
        "git status; git status || git status | git status",
        "git status\ngit status -s",
        "(git status) && ! git status",
        "git status 'a; evil' \"b && evil\" c\\;evil '$(evil)'",
        "git status \"$HOME\" src/*.rs $(git status -s)",
        "git status 2>&1 >/dev/null",
        "CI=1 timeout 5s git status",
    ] {
        assert_eq!(rig.run(line), Decision::Allow, "{line:?}");
    }
}

#[test]
fn every_way_to_add_a_command_or_a_file_asks() {
    let rig = allowing_status();
    let allowed: Vec<_> = asking_lines()
        .filter(|it| rig.run(it) != Decision::Ask)
        .collect();
    assert_eq!(allowed, [""; 0]);
}

#[test]
fn a_denied_command_is_refused_or_asks_however_it_is_written() {
    let rig = Rig::new(&[(Deny, "Bash(git push *)"), (Deny, "Read(./secrets/**)")]);
    rig.permissions.set_mode(PermissionMode::AllowAll);
    rig.file("secrets/key", "");
    for line in [
        "git push",
        "ls && git  push -f",
        "A=1 /usr/bin/git 'pu'sh",
        "echo $(git push)",
        "if true; then git push; fi",
        "env A=1 timeout 5 git push",
        "bash -lc 'cd a; git push'",
        "git pu\\\nsh",
        "cat secrets/key",
        "wc -l < ./secrets/../secrets/key",
        "echo > secrets/new",
    ] {
        assert_eq!(rig.run(line), Decision::Deny, "{line:?}");
    }
    for line in ["$GIT push", "eval \"$x\"", "git push-all '"] {
        assert_eq!(rig.run(line), Decision::Ask, "{line:?}");
    }
    for line in ["echo git push", "git pushy", "for a in b; do echo $a; done"] {
        assert_eq!(rig.run(line), Decision::Allow, "{line:?}");
    }
}

#[test]
fn a_huge_or_deep_line_asks() {
    let rig = allowing_status();
    let deep = "git status $(".repeat(5000) + &")".repeat(5000);
    for line in [deep, "(".repeat(100_000), "git status; ".repeat(100_000)] {
        assert_eq!(rig.run(&line), Decision::Ask);
    }
}

/// Bash gets no `PATH`, so it can start no program. It reports each command that it is given.
#[cfg(target_os = "linux")]
#[test]
fn bash_runs_only_the_allowed_command_in_any_line_that_is_allowed() {
    const PIECES: &[&str] = &[
        "git status",
        "git status",
        " git status",
        " ",
        " ",
        "evil",
        " evil",
        " -s",
        ";",
        "&&",
        "||",
        "|",
        "&",
        "\n",
        "\t",
        "'",
        "'",
        "\"",
        "\"",
        "\\",
        "`",
        "$",
        "$(",
        "<(",
        "(",
        ")",
        ")",
        "{",
        "}",
        "${",
        "[",
        "]",
        "#",
        "!",
        "=",
        "*",
        "~",
        "$'",
        "$x",
        "CI=",
        ">",
        "<",
        "<<",
        "2>&1",
        " >/dev/null",
        "time ",
        "-",
        "1",
        ",",
    ];
    let (rig, mut random) = (allowing_status(), fastrand::Rng::with_seed(27));
    let hard: Vec<_> = asking_lines().collect();
    let lines = (0..40_000).map(|_| {
        let mut line = if random.bool() {
            "git status ".to_owned()
        } else {
            random.choice(&hard).unwrap().clone()
        };
        for _ in 0..random.usize(1..6) {
            let at = if random.bool() {
                line.len()
            } else {
                line.floor_char_boundary(random.usize(..=line.len()))
            };
            line.insert_str(at, random.choice(PIECES).unwrap());
        }
        line
    });
    let allowed: std::collections::BTreeSet<_> =
        lines.filter(|it| rig.run(it) == Decision::Allow).collect();
    assert!(allowed.len() > 500, "{}", allowed.len());

    let log = rig.folder.path().join("log");
    let script = r#"PATH=/nowhere; exec 9>>"$0"
        command_not_found_handle() { [[ $1 == git && $2 == status ]] || echo "$1 in ${line@Q}" >&9; }
        for line; do (eval -- "$line"; wait) </dev/null; done"#;
    let mut bash = std::process::Command::new("/bin/bash");
    bash.env_clear()
        .current_dir(rig.workspace.cwd())
        .args(["-c", script])
        .arg(&log);
    bash.args(&allowed).arg("control").output().unwrap();
    assert_eq!(fs::read_to_string(log).unwrap(), "control in 'control'\n");
    assert_eq!(fs::read_dir(rig.workspace.cwd()).unwrap().count(), 1);
}
