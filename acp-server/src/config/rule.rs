//! One permission rule, in Claude Code's syntax.

use std::path::{Path, PathBuf};

use globset::Glob;

use super::names::{self, quoted};

const MAX_BYTES: usize = 4096;
const TOOLS: [&str; 12] = [
    "Bash",
    "Read",
    "Grep",
    "Glob",
    "Edit",
    "Write",
    "MultiEdit",
    "NotebookEdit",
    "WebFetch",
    "Agent",
    "Task",
    "Skill",
];
/// Claude Code's tools that have no counterpart here. A rule for one matches nothing.
const OTHER_TOOLS: &str = "AskUserQuestion BashOutput EnterPlanMode EnterWorktree ExitPlanMode \
    ExitWorktree KillShell LS LSP Monitor NotebookRead PowerShell SlashCommand TodoWrite \
    ToolSearch WebSearch";

/// What a rule does with an action that it matches, from the least strict to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Rule {
    pub(crate) effect: Effect,
    /// As it was written.
    pub(crate) text: String,
    pub(crate) pattern: Pattern,
}

/// What a rule is about. In each text, `*` stands for any text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Pattern {
    Everything,
    Nothing,
    /// Here `\*` is a star.
    Command(String),
    /// A glob below a folder. Without a folder, that is the session's.
    Read(Option<PathBuf>, String),
    Edit(Option<PathBuf>, String),
    /// A host's name. Here `*` crosses no dot, except at the start.
    Fetch(String),
    /// `mcp__SERVER__TOOL`.
    Mcp(String),
    Agent(String),
    Skill(String),
}

impl Rule {
    /// `/x` starts at `top`, or else at the session's folder. The error has the cause and the fix.
    pub(crate) fn parse(
        text: &str,
        effect: Effect,
        top: Option<&Path>,
        home: Option<&Path>,
    ) -> Result<Self, String> {
        let text = text.trim();
        let wrong = |why: &str| format!("the rule {} {why}", quoted(text));
        if text.len() > MAX_BYTES {
            return Err(format!(
                "a rule has over {MAX_BYTES} bytes; shorten it with `*`"
            ));
        }
        let (tool, argument) = match text.split_once('(') {
            None => (text, None),
            Some((tool, rest)) => match rest.strip_suffix(')').map(str::trim) {
                Some("") => {
                    return Err(wrong("is empty; for every use, write only the tool's name"));
                }
                Some(argument) => (tool.trim_end(), Some(argument)),
                None => {
                    return Err(wrong(
                        "has no `)` at its end; add one, or if it has a comma, put it in quotes",
                    ));
                }
            },
        };
        let path = || path_pattern(argument, effect, top, home).map_err(|why| wrong(&why));
        let is_broad = tool == "*"
            || tool
                .strip_prefix("mcp__")
                .is_some_and(|it| it.starts_with('*'));
        let known = TOOLS.iter().find(|it| it.eq_ignore_ascii_case(tool));
        let pattern = match (known.copied().unwrap_or(tool), argument) {
            _ if is_broad && effect == Effect::Allow => {
                return Err(wrong(
                    "counts only in `deny` and `ask`; name a tool or a server",
                ));
            }
            ("*", None) => Pattern::Everything,
            ("Bash", _) => Pattern::Command(match argument.unwrap_or("*") {
                command if let Some(start) = command.strip_suffix(":*") => format!("{start} *"),
                command => command.to_owned(),
            }),
            // These switch off one of Claude Code's tools, and leave it others for the same files.
            ("Grep" | "Glob" | "MultiEdit" | "NotebookEdit", None) => Pattern::Nothing,
            ("Read" | "Grep" | "Glob", _) => {
                path().map(|(base, glob)| Pattern::Read(base, glob))?
            }
            ("Edit" | "Write" | "MultiEdit" | "NotebookEdit", _) => {
                path().map(|(base, glob)| Pattern::Edit(base, glob))?
            }
            ("WebFetch", _) => match argument.map_or(Some("*"), |it| it.strip_prefix("domain:")) {
                Some(host) => Pattern::Fetch(host.trim().to_lowercase()),
                None => return Err(wrong("needs a host, as in `WebFetch(domain:docs.rs)`")),
            },
            ("Agent" | "Task", _) => Pattern::Agent(argument.unwrap_or("*").to_lowercase()),
            ("Skill", _) => {
                let name = argument.unwrap_or("*").to_lowercase();
                Pattern::Skill(name.trim_end_matches(" *").to_owned())
            }
            (_, None)
                if let Some(name) = tool.strip_prefix("mcp__").filter(|it| !it.is_empty()) =>
            {
                Pattern::Mcp(if name.contains("__") {
                    tool.to_owned()
                } else {
                    format!("{tool}__*")
                })
            }
            _ if tool.starts_with("mcp__") => {
                return Err(wrong(
                    "must be `mcp__SERVER` or `mcp__SERVER__TOOL`, with no argument",
                ));
            }
            _ if OTHER_TOOLS.split(' ').any(|it| it == tool) => Pattern::Nothing,
            _ => return Err(names::unknown(tool, "a tool that a rule can name", TOOLS)),
        };
        Ok(Self {
            effect,
            text: text.to_owned(),
            pattern,
        })
    }

    /// A warning if the rule has one slash before what can only be meant as an absolute path.
    pub(crate) fn absolute_by_mistake(&self, cwd: &Path, home: Option<&Path>) -> Option<String> {
        let path = self.text.split_once('(')?.1.trim_start();
        let is_of_files = matches!(self.pattern, Pattern::Read(..) | Pattern::Edit(..));
        let mut known = home
            .into_iter()
            .chain([cwd])
            .filter(|it| it.iter().count() > 2);
        (is_of_files && !path.starts_with("//") && known.any(|it| Path::new(path).starts_with(it))).then(|| {
            format!("in the rule {}, one `/` starts at the project; for an absolute path, write `//`", quoted(&self.text))
        })
    }
}

fn path_pattern(
    argument: Option<&str>,
    effect: Effect,
    top: Option<&Path>,
    home: Option<&Path>,
) -> Result<(Option<PathBuf>, String), String> {
    let (base, glob) = match argument.unwrap_or("//") {
        path if let Some(rest) = path.strip_prefix("//") => (Some(Path::new("/")), rest.to_owned()),
        path if path == "~" || path.starts_with("~/") => (
            Some(home.ok_or("needs a home folder, and there is none")?),
            path[1..].to_owned(),
        ),
        path if path.starts_with('/') => (top, path.to_owned()),
        path if path.starts_with('!') => {
            return Err(
                "starts with `!`, but a rule cannot make an exception to another".to_owned(),
            );
        }
        path => {
            let rest = path
                .strip_prefix("./")
                .unwrap_or(path)
                .trim_end_matches('/');
            let floats = match effect {
                Effect::Allow => !path.trim_end_matches('/').contains('/'),
                _ => !rest.strip_suffix("/**").unwrap_or(rest).contains('/'),
            };
            let floats = floats && !matches!(rest, "" | "." | ".." | "../**" | "**");
            (
                None,
                if floats {
                    format!("**/{rest}")
                } else {
                    rest.to_owned()
                },
            )
        }
    };
    let glob = glob.trim_matches('/');
    Glob::new(glob).map_err(|error| format!("has no valid pattern: {}", error.kind()))?;
    Ok((base.map(Path::to_owned), glob.to_owned()))
}
