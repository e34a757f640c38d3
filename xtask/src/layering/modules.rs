//! Checks the layers inside `acp-server`, and that its files import each other in no cycle.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use super::imports::{self, Imports, ModulePath};

/// The top-level modules. Each may import only from those after it.
const LAYERS: [&str; 16] = [
    "cli",
    "protocol",
    "session",
    "agents",
    "acp_client",
    "mcp",
    "tools",
    "models",
    "permissions",
    "editor",
    "hosts",
    "changes",
    "workspace",
    "config",
    "os",
    "text",
];

fn violations(imports: &Imports) -> Vec<String> {
    let rank = |module: &ModulePath| LAYERS.iter().position(|it| *it == module[0]);
    let mut found = Vec::new();
    let mut in_reported_cycle = BTreeSet::new();
    for (module, used) in imports.iter().filter(|(module, _)| !module.is_empty()) {
        let name = module.join("::");
        if module.len() == 1 && rank(module).is_none() {
            found.push(format!("{name} is not a layer"));
        }
        for above in used
            .iter()
            .filter(|it| it.is_empty() || rank(it) < rank(module))
        {
            found.push(format!("{name} imports upward from {}", above.join("::")));
        }
        if let Some(cycle) = cycle_through(module, imports)
            && !in_reported_cycle.contains(module)
        {
            let names: Vec<_> = cycle.iter().map(|it| it.join("::")).collect();
            found.push(format!("cycle: {} -> {name}", names.join(" -> ")));
            in_reported_cycle.extend(cycle);
        }
    }
    found
}

/// The shortest cycle through `start`. A module may import its own descendants freely.
fn cycle_through<'a>(start: &'a ModulePath, imports: &'a Imports) -> Option<Vec<&'a ModulePath>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        let last = route[route.len() - 1];
        for next in imports[last].iter().filter(|it| !it.starts_with(last)) {
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                routes.push_back([&route[..], &[next]].concat());
            }
        }
    }
    None
}

#[test]
fn acp_server_keeps_its_layers() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../acp-server/src");
    let imports = imports::read(&|module| {
        let path = root.join(module.join("/"));
        let files = [
            path.join("lib.rs"),
            path.join("mod.rs"),
            path.with_extension("rs"),
        ];
        files
            .iter()
            .find_map(|file| fs::read_to_string(file).ok())
            .unwrap()
    });
    for layer in LAYERS {
        assert!(
            imports.contains_key(&vec![layer.to_owned()]),
            "{layer} is missing"
        );
    }
    let found = violations(&imports);
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn each_kind_of_violation_is_found() {
    let sources = BTreeMap::from([
        ("", "mod cli; mod os; mod tools; mod utils;"),
        ("cli", "fn main() { crate::tools::run() }"),
        (
            "os",
            "fn spawn() { format!(\"{}\", crate::cli::NAME) } #[cfg(test)] mod tests { use crate::tools; }",
        ),
        (
            "tools",
            "mod a; mod b; mod c; use self::{a::A, c::*}; struct Shared;",
        ),
        (
            "tools/a",
            "use super::b::{self}; use super::Shared; struct A(b::B);",
        ),
        ("tools/b", "use super::C; struct B;"),
        ("tools/c", "use crate::tools::A as First; struct C;"),
        ("utils", ""),
    ]);
    let imports = imports::read(&|module| sources[&*module.join("/")].to_owned());
    assert_eq!(
        violations(&imports),
        [
            "os imports upward from cli",
            "cycle: tools::a -> tools::b -> tools::c -> tools::a",
            "utils is not a layer",
        ]
    );
}
