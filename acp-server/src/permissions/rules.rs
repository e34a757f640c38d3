//! Matches actions against a session's rules.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use super::command::Command;
use super::grant::{Action, escape};
use crate::config::{Effect, Pattern, Rule};
use crate::workspace::{Target, follow_links};

/// The rules that hold in one workspace.
#[derive(Debug, Default)]
pub(crate) struct Rules {
    all: Vec<(Rule, Option<PathPattern>)>,
    /// The real paths of the files that the rules come from.
    pub(crate) sources: Vec<PathBuf>,
}

/// The paths that a `Read` or an `Edit` rule covers.
#[derive(Debug)]
pub(crate) struct PathPattern {
    /// Each folder at which it starts, without wildcards, and the rest of the pattern.
    pub(crate) places: Vec<(PathBuf, String)>,
    globs: GlobSet,
}

impl Rules {
    /// Relative patterns start at `cwd`. Blocks on the disk.
    pub(crate) fn new(
        rules: impl IntoIterator<Item = Rule>,
        sources: &[PathBuf],
        cwd: &Path,
    ) -> Self {
        let compile = |rule: Rule| {
            let paths =
                match &rule.pattern {
                    Pattern::Read(base, glob) | Pattern::Edit(base, glob) => Some(
                        PathPattern::new(base.as_deref().unwrap_or(cwd), glob, rule.effect),
                    ),
                    _ => None,
                };
            (rule, paths)
        };
        Self {
            all: rules.into_iter().map(compile).collect(),
            sources: sources.iter().filter_map(|it| follow_links(it)).collect(),
        }
    }

    /// The patterns of the `deny` and `ask` rules for reads, or else of those for edits.
    pub(crate) fn restrictions(&self, of_reads: bool) -> impl Iterator<Item = &PathPattern> {
        let strict = self.all.iter().filter(move |(rule, _)| {
            rule.effect > Effect::Allow && matches!(rule.pattern, Pattern::Read(..)) == of_reads
        });
        strict.filter_map(|(_, paths)| paths.as_ref())
    }

    pub(super) fn of_files(&self) -> impl Iterator<Item = &Rule> {
        let strict = self
            .all
            .iter()
            .filter(|(rule, paths)| rule.effect > Effect::Allow && paths.is_some());
        strict.map(|(rule, _)| rule)
    }

    /// The first rule with this effect, `deny` or `ask`, that matches any part of the action.
    pub(super) fn restriction(&self, effect: Effect, action: Action<'_>) -> Option<&Rule> {
        let mut rules = self.all.iter().filter(|(rule, _)| rule.effect == effect);
        let found = rules.find(|(rule, paths)| {
            let covers = |target: &Target| {
                paths
                    .as_ref()
                    .is_some_and(|it| target.spellings().any(|path| it.matches(path)))
            };
            match (&rule.pattern, action) {
                (Pattern::Everything, _) => true,
                // What may not be read may not be changed either.
                (Pattern::Read(..), Action::Read(target) | Action::Change(target))
                | (Pattern::Edit(..), Action::Change(target)) => covers(target),
                (Pattern::Read(..), Action::Run(it) | Action::Check(it)) => it
                    .written
                    .iter()
                    .chain(&it.redirected)
                    .chain(&it.shown)
                    .any(covers),
                (Pattern::Edit(..), Action::Run(it) | Action::Check(it)) => {
                    it.written.iter().any(covers)
                }
                (Pattern::Command(pattern), Action::Run(it) | Action::Check(it)) => {
                    runs_any(pattern, it)
                }
                (pattern, action) => matches_name(pattern, action),
            }
        });
        found.map(|(rule, _)| rule)
    }

    /// Whether a command that a rule with this effect names could hide in the action.
    pub(super) fn may_be_evaded(&self, effect: Effect, action: Action<'_>) -> bool {
        let names_commands =
            |(it, _): &(Rule, _)| it.effect == effect && matches!(it.pattern, Pattern::Command(_));
        matches!(action, Action::Run(it) | Action::Check(it) if it.script.hides_commands)
            && self.all.iter().any(names_commands)
    }

    /// Whether `allow` rules cover all of the action. A command's files are not looked at here.
    pub(super) fn allows(&self, action: Action<'_>) -> bool {
        let rules = || {
            self.all
                .iter()
                .filter(|(rule, _)| rule.effect == Effect::Allow)
        };
        let allows_text = |text: &str| {
            rules().any(
                |(it, _)| matches!(&it.pattern, Pattern::Command(it) if matches_command(it, text)),
            )
        };
        match action {
            Action::Run(it) | Action::Check(it) => {
                let is_everything = |(rule, _): &(Rule, _)| matches!(&rule.pattern, Pattern::Command(it) if it == "*");
                let mut commands = it.script.commands.iter();
                rules().any(is_everything)
                    || it.script.is_understood
                        && commands.all(|it| it.spellings().any(|it| allows_text(&it)))
            }
            _ => rules().any(|(rule, paths)| match (&rule.pattern, paths, action) {
                (Pattern::Read(..), Some(paths), Action::Read(target))
                | (Pattern::Edit(..), Some(paths), Action::Read(target) | Action::Change(target)) =>
                {
                    // A rule for a whole folder does not open the secrets in it.
                    let path = target.as_original();
                    paths.matches(path)
                        && !(target.is_secret && paths.matches(&path.with_file_name("other")))
                }
                // No wildcard covers a private address.
                (Pattern::Fetch(named), _, Action::FetchPrivate(host, _)) => named == host,
                (pattern, _, action) => matches_name(pattern, action),
            }),
        }
    }

    /// Whether an `allow` rule is this very command line, with its redirections.
    pub(super) fn names_exactly(&self, command: &Command) -> bool {
        let line = Pattern::Command(escape(command.text.trim()));
        (self.all.iter()).any(|(it, _)| it.effect == Effect::Allow && it.pattern == line)
    }
}

impl PathPattern {
    fn new(base: &Path, glob: &str, effect: Effect) -> Self {
        let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        let split = |glob: &str| {
            let literal = glob.split('/').take_while(is_literal);
            let rest: Vec<_> = glob.split('/').skip_while(is_literal).collect();
            (
                literal.fold(base.to_owned(), |path, part| path.join(part)),
                rest.join("/"),
            )
        };
        // A name that matches at any depth may be a link at the top, and then covers its target too.
        let at_top = glob.strip_prefix("**/").filter(|_| effect > Effect::Allow);
        let mut places = Vec::new();
        for (index, (start, rest)) in [Some(glob), at_top]
            .into_iter()
            .flatten()
            .map(split)
            .enumerate()
        {
            let (start, real): (PathBuf, _) = (start.components().collect(), follow_links(&start));
            places.extend(real.filter(|it| *it != start).map(|it| (it, rest.clone())));
            places.extend((index == 0).then_some((start, rest)));
        }
        let patterns = places.iter().flat_map(|(start, rest)| {
            let start = globset::escape(start.to_string_lossy().trim_end_matches('/'));
            let whole = if rest.is_empty() {
                start
            } else {
                format!("{start}/{rest}")
            };
            // `dir/**` hides the folder itself too, and a folder's name covers all that is in it.
            let whole = whole.strip_suffix("/**").unwrap_or(&whole);
            [whole.to_owned(), format!("{whole}/**")]
        });
        let globs = patterns.flat_map(|it| {
            // Some file systems ignore case.
            GlobBuilder::new(&it)
                .literal_separator(true)
                .case_insensitive(effect > Effect::Allow)
                .build()
        });
        Self {
            // Only a pattern that is too large to compile fails. If it is a restriction, it covers all.
            globs: GlobSet::new(globs).unwrap_or_else(|_| {
                let all = globset::Glob::new("**")
                    .into_iter()
                    .filter(|_| effect > Effect::Allow);
                GlobSet::new(all).unwrap_or_default()
            }),
            places,
        }
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        self.globs.is_match(path)
    }
}

fn matches_name(pattern: &Pattern, action: Action<'_>) -> bool {
    match (pattern, action) {
        (Pattern::Mcp(pattern), Action::CallMcpTool { name, .. }) => matches_text(pattern, name),
        (Pattern::Agent(pattern), Action::Delegate(name) | Action::Start(name)) => {
            // No agent's name has a backtick, and what else may be started does.
            !name.contains('`') && matches_text(pattern, &name.to_lowercase())
        }
        (Pattern::Skill(pattern), Action::LoadSkill(name)) => {
            let name = name.to_lowercase();
            // `a:*` is both the old spelling of `a *`, and all the commands in the folder `a`.
            matches_text(pattern, &name) || pattern.strip_suffix(":*") == Some(&name)
        }
        (Pattern::Fetch(pattern), Action::Fetch(host) | Action::FetchPrivate(host, _)) => {
            let (labels, host) = (
                Vec::from_iter(pattern.split('.')),
                Vec::from_iter(host.split('.')),
            );
            let is_as_long =
                labels.len() == host.len() || labels[0] == "*" && labels.len() < host.len();
            is_as_long
                && (labels.iter().rev().zip(host.iter().rev())).all(|(a, b)| matches_text(a, b))
        }
        _ => false,
    }
}

/// Whether any command in the line matches, however it is quoted, wrapped or found.
fn runs_any(pattern: &str, command: &Command) -> bool {
    let commands = command.script.commands.iter();
    let mut spellings = commands
        .flat_map(|it| it.possible_starts())
        .flat_map(|words| {
            let source = words.iter().map(|it| &*it.source);
            let values = words[1..]
                .iter()
                .map(|it| it.value.as_deref().unwrap_or(&it.source));
            let unquoted = [words[0].name()].into_iter().chain(values);
            [
                Vec::from_iter(source).join(" "),
                Vec::from_iter(unquoted).join(" "),
            ]
        });
    matches_command(pattern, command.text.trim())
        || spellings.any(|it| matches_command(pattern, &it))
}

/// `ls *` also matches a bare `ls`.
fn matches_command(pattern: &str, text: &str) -> bool {
    matches_text(pattern, text)
        || pattern
            .strip_suffix(" *")
            .is_some_and(|it| matches_text(it, text))
}

/// `*` is any text, and `\*` is a star.
fn matches_text(pattern: &str, text: &str) -> bool {
    let pattern = pattern.replace(r"\*", "\0");
    let mut pieces = pattern.split('*').map(|it| it.replace('\0', "*"));
    let (first, last) = (pieces.next().unwrap_or_default(), pieces.next_back());
    let Some((rest, last)) = text.strip_prefix(&first).zip(last.as_deref()) else {
        return last.is_none() && text == first;
    };
    let rest = pieces.try_fold(rest, |rest, piece| Some(rest.split_once(&piece)?.1));
    rest.is_some_and(|it| it.ends_with(last))
}
