//! Which commands one "always allow" covers.
//!
//! Nothing here parses shell. A command is either a plain list of words that
//! starts like a known routine, or it is covered only letter for letter.

use std::fmt;

/// Commands whose arguments usually only choose what to build, test or show.
/// `*` is one word that is no option, and becomes part of the scope.
#[rustfmt::skip]
const ROUTINES: &[&str] = &[
    "cargo build", "cargo check", "cargo clippy", "cargo doc", "cargo fmt", "cargo nextest run", "cargo test",
    "git blame", "git diff", "git log", "git show", "git status",
    "go build", "go test", "go vet",
    "npm test", "npm run *", "pnpm test", "pnpm run *", "yarn test", "yarn run *", "bun test",
    "pytest", "python -m pytest", "python3 -m pytest", "uv run pytest", "mypy", "ruff check",
    "dotnet build", "dotnet test", "ls", "tsc",
];

/// Options with which a routine writes a file or runs a program of the caller's choice.
#[rustfmt::skip]
const WIDENING_OPTIONS: &[&str] = &[
    "basetemp", "config", "exec", "ldflags", "node-options", "o", "output", "script-shell", "toolexec", "vettool",
];

/// Two commands share a grant exactly when their scopes are equal.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum CommandScope {
    Routine(String),
    Exact(String),
}

impl CommandScope {
    pub(super) fn of(command: &str) -> Self {
        let words: Vec<_> = command.split(' ').filter(|word| !word.is_empty()).collect();
        if words.iter().all(|word| is_plain(word))
            && let Some(start) = ROUTINES.iter().find_map(|routine| start(routine, &words))
        {
            return Self::Routine(start.join(" "));
        }
        Self::Exact(command.to_owned())
    }
}

impl fmt::Display for CommandScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Routine(start) => write!(f, "`{start}` commands"),
            Self::Exact(_) => f.write_str("this exact command"),
        }
    }
}

/// The first of `words`, if they spell `routine`.
fn start<'a>(routine: &str, words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let start = words.get(..routine.split(' ').count())?;
    let mut pairs = routine.split(' ').zip(start);
    pairs
        .all(|(expected, word)| expected == *word || (expected == "*" && !word.starts_with('-')))
        .then_some(start)
}

/// Whether the shell takes `word` literally, and it names nothing outside the workspace.
fn is_plain(word: &str) -> bool {
    let literal = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@+".contains(c);
    let leaves = |path: &str| path.starts_with('/') || path.split('/').any(|part| part == "..");
    let widens = match word.split('=').next() {
        Some(option) if option.starts_with('-') => {
            // A short option can have its value attached, as in `-o/tmp/x`.
            option.contains('/') || WIDENING_OPTIONS.contains(&option.trim_start_matches('-'))
        }
        _ => false,
    };
    word.chars().all(literal) && !word.split(['=', ':', ',', '@']).any(leaves) && !widens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_covers_only_its_own_kind() {
        for (granted, next, covered) in [
            ("cargo test", "cargo  test -p a b::c -- --nocapture", true),
            ("go test ./a", "go test ./...", true),
            ("git diff", "git diff main..topic", true),
            ("npm run lint", "npm run lint -- src", true),
            ("a | b > c", "a | b > c", true),
            ("npm run lint", "npm run deploy", false),
            ("cargo test", "cargo publish", false),
            ("cargo test", "cargo tests", false),
            ("rm a", "rm a b", false),
            ("cargo test | tail", "cargo test", false),
            ("cargo test", "A=b cargo test", false),
        ] {
            let same = CommandScope::of(granted) == CommandScope::of(next);
            assert_eq!(same, covered, "{granted} then {next}");
        }
    }

    #[test]
    fn nothing_rides_on_a_routine() {
        #[rustfmt::skip]
        let riders = [
            "; x", "&& x", "& x", "| x", "\nx", "$(x)", "`x`", "$X", "> x", "< x", "<(x)", "{a,b}",
            "*", "~", "'x'", "\\x", "/x", "../x", "--a=/x", "-O/x", "--output=x", "--output x",
        ];
        for rider in riders {
            let command = format!("git diff {rider}");
            assert_eq!(CommandScope::of(&command), CommandScope::Exact(command));
        }
    }
}
