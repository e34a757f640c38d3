//! A command line, with the files that it names resolved.

use super::shell::{Script, is_in};
use crate::workspace::{Target, Workspace};

/// Programs whose arguments are files that they show, so that `Read` rules apply to those.
const READERS: &str = "cat head tail less more tac nl grep egrep rg sed awk cut sort uniq diff \
    cp base64 xxd od hexdump strings jq source .";
const MAX_FILES: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Command {
    pub(crate) text: String,
    pub(super) script: Script,
    /// What its redirections write and read.
    pub(super) written: Vec<Target>,
    pub(super) redirected: Vec<Target>,
    /// What it gives to a program such as `cat`.
    pub(super) shown: Vec<Target>,
    /// Whether the mode `sandboxed` would run it in the sandbox.
    pub(crate) is_confined: bool,
    /// The host on which it would run, if not on this machine.
    pub(crate) host: Option<String>,
}

impl Command {
    /// Blocks on the disk.
    pub(crate) fn new(text: &str, workspace: &Workspace) -> Self {
        let mut command = Self {
            text: text.to_owned(),
            script: Script::parse(text),
            ..Self::default()
        };
        let resolve = |path: &str| workspace.resolve_as_given(path.as_ref()).ok();
        let script = &mut command.script;
        script.is_understood &= script.redirections.len() <= MAX_FILES;
        for (path, is_written) in script.redirections.iter().take(MAX_FILES) {
            match (resolve(path), is_written) {
                (Some(target), true) => command.written.push(target),
                (Some(target), false) => command.redirected.push(target),
                (None, _) => script.is_understood = false,
            }
        }
        let starts = script.commands.iter().flat_map(|it| it.possible_starts());
        let readers = starts.filter(|words| is_in(READERS, words[0].name()));
        let paths = readers
            .flat_map(|words| &words[1..])
            .filter_map(|it| it.value.as_deref());
        let files = paths.take(MAX_FILES).filter_map(resolve);
        command.shown = files.filter(|it| it.real.exists()).collect();
        command
    }
}
