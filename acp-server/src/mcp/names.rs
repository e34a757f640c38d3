//! Tool names that every provider accepts.

use std::collections::HashSet;

use crate::config::{McpServerConfig, McpTransport};

const MAX_CHARS: usize = 64;
/// Leaves most of the 64 characters for the tool's own name.
const MAX_SERVER_CHARS: usize = 24;

/// The names that one agent's tools have so far.
#[derive(Default)]
pub(super) struct UniqueNames(HashSet<String>);

impl UniqueNames {
    /// `mcp__server__tool`, with a hash at its end if it is too long or taken.
    pub(super) fn add(&mut self, server: &str, tool: &str) -> String {
        let mut prefix = sanitize(server);
        prefix.truncate(MAX_SERVER_CHARS);
        let mut name = format!("mcp__{prefix}__{}", sanitize(tool));
        let mut hash = 0;
        while name.len() > MAX_CHARS || self.0.contains(&name) {
            hash = fnv1a(&format!("{hash}/{server}/{tool}"));
            let suffix = format!("_{hash:08x}");
            name.truncate(MAX_CHARS - suffix.len());
            name.push_str(&suffix);
        }
        self.0.insert(name.clone());
        name
    }
}

/// The name by which a permission rule knows a tool.
pub(super) fn in_full(server: &str, tool: &str) -> String {
    format!("mcp__{}__{}", sanitize(server), sanitize(tool))
}

/// Tells a server from another of the same name, also when its session is reopened.
/// Variables and headers are left out, since their tokens change.
pub(super) fn identity(server: &McpServerConfig) -> String {
    let place = match &server.transport {
        McpTransport::Stdio { command, args, .. } => format!("{command}\0{}", args.join("\0")),
        McpTransport::Http { url, .. } => url.clone(),
    };
    format!("{}/{:08x}", server.name, fnv1a(&place))
}

fn sanitize(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Stored conversations hold these names, and the standard hasher may change between releases.
fn fnv1a(text: &str) -> u32 {
    let step = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    text.bytes().fold(0x811c_9dc5, step)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn names_are_valid_and_unique(
            tools in prop::collection::vec(("[a.é]{0,2}|a{30}", "[b /]{0,2}|b{70}"), 0..30),
        ) {
            let (mut names, mut seen) = (UniqueNames::default(), HashSet::new());
            for (server, tool) in tools {
                let name = names.add(&server, &tool);
                prop_assert!(name.len() <= 64);
                prop_assert!(name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c)));
                prop_assert!(seen.insert(name));
            }
        }
    }
}
