//! The `teams` section.

use super::*;

fn teams(config: &Config) -> String {
    join(&config.teams, " | ", |team| {
        format!("{} {:?} {}", team.name, team.mode, team.members.join("+"))
    })
}

#[test]
fn teams_and_their_members() {
    for (yaml, expected) in [
        (
            "t: {members: [Coder, u, u]}\n  u: {mode: Sequential, members: 'critic, coder'}",
            "t Parallel coder+u+u | u Sequential critic+coder",
        ),
        (
            "t:\n    members:\n      - coder\n      - critc",
            "\nleft out: agents.yml:6: `critc` is not an agent or team of this pool; did you mean `critic`? (`t` is left out)",
        ),
        (
            "t: {members: []}",
            "\nleft out: agents.yml:3: the team `t` is empty; list its agents, as in `members: [coder]` (`t` is left out)",
        ),
        (
            "coder: {members: [critic]}",
            "error: agents.yml:3: `coder` names both an agent and a team; rename the team, say to `coder-team`",
        ),
        (
            "t: {members: [t]}",
            "\nleft out: agents.yml:3: the team `t` contains itself (t → t); remove `t` from `t` (`t` is left out)",
        ),
        (
            "t: {members: [u]}\n  u: {members: [coder, v]}\n  v: {members: [u]}",
            "\nleft out: agents.yml:5: the team `u` contains itself (u → v → u); remove `u` from `v` (`t` is left out)",
        ),
        (
            "t: {members: [coder], mode: paralel}",
            "\nleft out: agents.yml:3: `paralel` is not a team's mode; did you mean `parallel`? (`t` is left out)",
        ),
        (
            "t: {members: [coder]}\ndefault_agent: t",
            "error: agents.yml:4: `t` is a team, which cannot lead; name an agent, and it can call the team",
        ),
    ] {
        check(
            format!("agents: {{coder: {{}}, critic: {{}}}}\nteams:\n  {yaml}"),
            teams,
            expected,
        );
    }
}

#[test]
fn a_team_that_misses_a_member_is_left_out() {
    check(
        "agents: {a: {}, b: {type: agui}}\nteams:\n  outer: {members: [inner]}\n  inner: {members: [a, b]}\n  whole: {members: [a]}",
        teams,
        "whole Parallel a\n\
         warning: agents.yml:1: `type: agui` needs to be `type: acp` with a `command` here, so `b` is left out\n\
         warning: agents.yml:3: `inner` is left out, and so is its team `outer`\n\
         warning: agents.yml:4: `b` is left out, and so is its team `inner`",
    );
}

#[test]
fn teams_that_double_at_each_level_load_at_once() {
    let levels: String = (1..256)
        .map(|n| format!("  t{}: {{members: [t{n}, t{n}]}}\n", n - 1))
        .collect();
    let yaml = format!("teams:\n{levels}  t255: {{members: [worker]}}");
    check(yaml, |config| config.teams.len().to_string(), "256");
}
