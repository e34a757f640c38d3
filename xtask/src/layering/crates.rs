//! Checks the workspace's layers against `cargo metadata`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use serde_json::Value;

use crate::json::items;

/// The members. Each may depend only on those before it.
const LAYERS: [&str; 7] = [
    "acp-schema",
    "subagent-meta",
    "event-converter",
    "session-manager",
    "acp-server",
    "xtask",
    "tests",
];

/// How many of the first layers do no I/O, so that any program can embed them.
const PURE_LAYERS: usize = 3;

fn does_io(package: &str) -> bool {
    package == "tokio" || package.contains("sqlite")
}

/// The dependency graph, by package name.
#[derive(Debug, Default)]
struct Graph {
    members: BTreeSet<String>,
    /// Normal and build dependencies: what a user of the package compiles too.
    shipped: BTreeMap<String, BTreeSet<String>>,
    dev: BTreeMap<String, BTreeSet<String>>,
}

impl Graph {
    fn of_this_workspace() -> Self {
        let output = Command::new(env!("CARGO"))
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            // The filter keeps cargo from downloading other platforms' packages.
            .args([
                "metadata",
                "--format-version=1",
                "--all-features",
                "--filter-platform=host-tuple",
            ])
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();

        let name = |id: &Value| {
            let package = items(&metadata["packages"]).find(|it| it["id"] == *id);
            package.unwrap()["name"].as_str().unwrap().to_owned()
        };
        let mut graph = Self {
            members: items(&metadata["workspace_members"]).map(name).collect(),
            ..Self::default()
        };
        for node in items(&metadata["resolve"]["nodes"]) {
            for dependency in items(&node["deps"]) {
                let dev_only = items(&dependency["dep_kinds"]).all(|it| it["kind"] == "dev");
                let edges = if dev_only {
                    &mut graph.dev
                } else {
                    &mut graph.shipped
                };
                edges
                    .entry(name(&node["id"]))
                    .or_default()
                    .insert(name(&dependency["pkg"]));
            }
        }
        graph
    }

    /// All that `package` ships with, directly or not.
    fn closure<'a>(&'a self, package: &'a str) -> BTreeSet<&'a str> {
        let mut found = BTreeSet::new();
        let mut pending = vec![package];
        while let Some(next) = pending.pop() {
            let dependencies = self.shipped.get(next).into_iter().flatten();
            pending.extend(
                dependencies
                    .map(String::as_str)
                    .filter(|it| found.insert(*it)),
            );
        }
        found
    }

    fn violations(&self) -> Vec<String> {
        let mut found = Vec::new();
        for member in self
            .members
            .iter()
            .filter(|it| !LAYERS.contains(&it.as_str()))
        {
            found.push(format!("{member} is a member but not a layer"));
        }
        for (index, layer) in LAYERS.into_iter().enumerate() {
            if !self.members.contains(layer) {
                found.push(format!("{layer} is not a member"));
            }
            let direct = [&self.shipped, &self.dev]
                .into_iter()
                .filter_map(|edges| edges.get(layer));
            for above in direct
                .flatten()
                .filter(|it| LAYERS[index..].contains(&it.as_str()))
            {
                found.push(format!("{layer} depends upward on {above}"));
            }
            if index < PURE_LAYERS {
                for package in self.closure(layer).into_iter().filter(|it| does_io(it)) {
                    found.push(format!("{layer} must do no I/O but pulls in {package}"));
                }
            }
        }
        found
    }
}

#[test]
fn the_workspace_keeps_its_layers() {
    let graph = Graph::of_this_workspace();
    assert!(
        graph.closure("acp-server").contains("tokio"),
        "the graph was misread"
    );
    assert_eq!(graph.violations(), [""; 0]);
}

#[test]
fn each_kind_of_violation_is_found() {
    let edges = |pairs: &[(&str, &str)]| {
        let edge = |&(from, to): &(&str, &str)| (from.to_owned(), BTreeSet::from([to.to_owned()]));
        pairs.iter().map(edge).collect()
    };
    let graph = Graph {
        members: LAYERS[1..]
            .iter()
            .chain(&["utils"])
            .map(ToString::to_string)
            .collect(),
        shipped: edges(&[
            ("subagent-meta", "innocent"),
            ("innocent", "tokio"),
            ("event-converter", "rusqlite"),
            ("session-manager", "tokio"),
            ("acp-server", "xtask"),
        ]),
        dev: edges(&[("xtask", "tests")]),
    };
    assert_eq!(
        graph.violations(),
        [
            "utils is a member but not a layer",
            "acp-schema is not a member",
            "subagent-meta must do no I/O but pulls in tokio",
            "event-converter must do no I/O but pulls in rusqlite",
            "acp-server depends upward on xtask",
            "xtask depends upward on tests",
        ]
    );
}
