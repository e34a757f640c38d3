//! Which commands one "always allow" covers.
//!
//! Nothing here parses shell. A command is either a plain list of words that
//! starts with a known prefix, or it is covered only by an exact match.

/// Commands whose arguments usually only choose what to build, test or show.
/// `*` is any word but an option, and becomes part of the scope.
#[rustfmt::skip]
const KNOWN_PREFIXES: &[&str] = &[
    "cargo build", "cargo check", "cargo clippy", "cargo doc", "cargo fmt", "cargo nextest run", "cargo test",
    "git blame", "git diff", "git log", "git show", "git status",
    "go build", "go test", "go vet",
    "npm test", "npm run *", "pnpm test", "pnpm run *", "yarn test", "yarn run *", "bun test",
    "pytest", "python -m pytest", "python3 -m pytest", "uv run pytest", "mypy", "ruff check",
    "dotnet build", "dotnet test", "ls", "tsc",
];

/// Options that, after every known prefix, only choose what to work on or how to report.
/// Any other may write a file or run a program, and many have abbreviations too.
#[rustfmt::skip]
const HARMLESS_OPTIONS: &[&str] = &[
    "--", "-a", "-al", "-h", "-k", "-l", "-la", "-lah", "-lh", "-m", "-n", "-p", "-q", "-R", "-s", "-t", "-v", "-vv", "-x",
    "-count", "-race", "-run", "-short", "-timeout",
    "--all", "--all-features", "--all-targets", "--bin", "--bins", "--cached", "--check", "--doc", "--exact",
    "--example", "--examples", "--features", "--filter", "--graph", "--ignored", "--lib", "--locked",
    "--name-only", "--name-status", "--no-default-features", "--no-deps", "--no-fail-fast", "--nocapture",
    "--noEmit", "--offline", "--oneline", "--package", "--porcelain", "--quiet", "--release", "--short",
    "--staged", "--stat", "--strict", "--tb", "--test", "--tests", "--verbose", "--workspace",
];

/// Two commands share a grant exactly when their scopes are equal.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CommandScope {
    Prefix(String),
    Exact(String),
}

impl CommandScope {
    pub(crate) fn of(command: &str) -> Self {
        let words: Vec<_> = command.split(' ').filter(|word| !word.is_empty()).collect();
        if words.iter().all(|word| is_plain(word))
            && let Some(prefix) = KNOWN_PREFIXES
                .iter()
                .find_map(|known| match_prefix(known, &words))
        {
            return Self::Prefix(prefix.join(" "));
        }
        Self::Exact(command.to_owned())
    }
}

/// The start of `words`, if it matches `prefix`.
fn match_prefix<'a>(prefix: &str, words: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let start = words.get(..prefix.split(' ').count())?;
    let mut pairs = prefix.split(' ').zip(start);
    pairs
        .all(|(expected, word)| expected == *word || (expected == "*" && !word.starts_with('-')))
        .then_some(start)
}

/// Whether the shell takes `word` literally, it names nothing outside the
/// workspace, and it does not change what the command does.
fn is_plain(word: &str) -> bool {
    let literal = |c: char| c.is_ascii_alphanumeric() || "-_./:=,@+".contains(c);
    let leaves_workspace =
        |path: &str| path.starts_with('/') || path.split('/').any(|part| part == "..");
    let name = word.split_once('=').map_or(word, |(name, _value)| name);
    let harmless = match name.strip_prefix('-') {
        Some(rest) => HARMLESS_OPTIONS.contains(&name) || rest.parse::<u32>().is_ok(),
        // `a=b` sets a build property, and `@a` reads more options from a file.
        None => name == word && !word.starts_with('@'),
    };
    harmless && word.chars().all(literal) && !word.split(['=', ':', ',', '@']).any(leaves_workspace)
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
            ("git log", "git log -5 --oneline -- src", true),
            ("go test", "go test -count=1 -run Parse", true),
            ("python -m pytest", "python -m pytest -k parse", true),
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
    fn options_that_write_or_run_something_need_an_exact_match() {
        for command in [
            "cargo clippy --fix --allow-dirty",
            "ruff check --fix",
            "go test -coverprofile=.git/config",
            "pytest --junitxml src/main.py",
            "tsc --outFile src/index.ts",
            "mypy --install-types --non-interactive",
            "npm test --script-sh=./other",
            "dotnet build -p:PreBuildEvent=other",
            "dotnet build -p PreBuildEvent=other",
            "pytest @options",
        ] {
            assert_eq!(
                CommandScope::of(command),
                CommandScope::Exact(command.into())
            );
        }
    }

    #[test]
    fn shell_syntax_and_outside_paths_need_an_exact_match() {
        #[rustfmt::skip]
        let suffixes = [
            "; x", "&& x", "& x", "| x", "\nx", "$(x)", "`x`", "$X", "> x", "< x", "<(x)", "{a,b}",
            "*", "~", "'x'", "\\x", "/x", "../x", "--a=/x", "-O/x", "--output=x", "--output x",
        ];
        for suffix in suffixes {
            let command = format!("git diff {suffix}");
            assert_eq!(CommandScope::of(&command), CommandScope::Exact(command));
        }
    }
}
