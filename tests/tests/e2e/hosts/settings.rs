//! Mistakes under `hosts`, and `doctor`.

use super::*;
use crate::command_line::start;

/// What `doctor` prints for a pool with these hosts, and these further keys of `worker`.
fn doctor(dirs: &TestDirs, hosts: &str, worker: &str) -> String {
    dirs.write("../script.yml", "- say: hi\n");
    dirs.configure(&format!(
        "hosts: {hosts}\nagents:\n  lead: {{model: 'script:../../../script.yml'}}\n  worker: {{{worker}}}\n"
    ));
    start(dirs, &["doctor"]).exit().stdout
}

#[test]
fn a_mistake_leaves_the_agent_out_and_names_the_fix() {
    let dirs = TestDirs::default();
    for (host, worker, expected) in [
        (
            "{type: ssh}",
            "host: box",
            "`box` needs `destination`, such as",
        ),
        (
            "{type: ssh, destination: '-oProxyCommand=x'}",
            "host: box",
            "`ssh://USER@MACHINE:PORT`",
        ),
        (
            "{type: ssh, destination: 'me@box:2222'}",
            "host: box",
            "`ssh://USER@MACHINE:PORT`",
        ),
        (
            "{type: ssh, destination: a, image: b}",
            "host: box",
            "`image` is not a key of an `ssh` host",
        ),
        (
            "{type: kubernets}",
            "host: box",
            "did you mean `kubernetes`?",
        ),
        (
            "{type: kubernetes, image: a, folder: b}",
            "host: box",
            "an absolute path",
        ),
        (
            "{type: exec, command: []}",
            "host: box",
            "a program's name or path",
        ),
        (
            "{type: exec, command: none}",
            "host: bax",
            "did you mean `box`?",
        ),
        (
            "{type: exec, command: none}",
            "host: box, isolation: none",
            "remove `isolation`",
        ),
        (
            "{type: exec, command: none}",
            "type: acp, command: a, host: box, cwd: /",
            "remove `cwd`",
        ),
    ] {
        let printed = doctor(&dirs, &format!("{{box: {host}}}"), worker);

        let error = printed
            .lines()
            .find(|it| it.ends_with("(`worker` is left out)"));
        assert_contains(error.unwrap_or_else(|| panic!("{printed}")), expected);
    }
}

#[test]
fn doctor_tries_each_host_and_its_agents_and_leaves_nothing_there() {
    let dirs = TestDirs::default();
    reach_with(&dirs, "");
    let hosts = "{box: {type: exec, command: ../../../reach}, other: {type: ssh, destination: a}}";

    let printed = doctor(&dirs, hosts, "type: acp, command: no-such-agent, host: box");

    let system = dirs.sh("echo $(uname -sm), $(git --version)");
    assert_contains(&printed, &format!("ok    host      box: {system}"));
    assert_contains(
        &printed,
        "FAIL  host      on the host `other`, `ssh` is not on this machine's PATH; install it",
    );
    assert_contains(
        &printed,
        "FAIL  agent     worker: `worker` (no-such-agent) on the host `box` failed",
    );
    assert_eq!(dirs.sh("ls -A ../far/.cache/acp-server"), "");
}
