//! Parses a command line into the commands and redirections that it holds.
//!
//! The grammar is tree-sitter's. It takes some text that bash reads differently, so a line counts
//! as understood only if each of its nodes is of a kind listed here, with nothing else in between.

use tree_sitter::{Node, Parser};

/// A longer line is not parsed.
const MAX_BYTES: usize = 256 * 1024;
/// Nor is one with more substitutions, each of which repeats the text of those inside it.
const MAX_SUBSTITUTIONS: usize = 200;
/// How deep `sh -c` and `eval` are followed.
const MAX_DEPTH: usize = 4;

const PLAIN_NODES: &str = "program list pipeline subshell negated_command redirected_statement \
    command command_name variable_assignment variable_name file_redirect file_descriptor \
    command_substitution process_substitution simple_expansion concatenation string number \
    && || ; & | |& ! ( ) $( <( >( < > >> &> &>> >& = \"";
/// Variables that change only how a program reports.
const HARMLESS_VARIABLES: &str = "CI NO_COLOR FORCE_COLOR TERM LANG LC_ALL TZ RUST_LOG \
    RUST_BACKTRACE NODE_ENV PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE";
/// These run the rest of the line unchanged, so an `allow` rule sees past them.
const NEUTRAL_WRAPPERS: &str = "time nice nohup command builtin xargs";
/// These run one of their later words, so `deny` and `ask` rules try each.
const OTHER_WRAPPERS: &str =
    "timeout stdbuf env sudo doas exec setsid ionice chrt watch flock find";
const SHELLS: &str = "sh bash zsh dash ksh eval";
const HARMLESS_FILES: [&str; 3] = ["/dev/null", "/dev/stdout", "/dev/stderr"];

pub(super) fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

#[derive(Debug, Default)]
pub(super) struct Script {
    pub(super) commands: Vec<SimpleCommand>,
    /// The files that redirections name, and whether each is written.
    pub(super) redirections: Vec<(String, bool)>,
    /// Whether the line does nothing but run `commands` with `redirections`.
    pub(super) is_understood: bool,
    /// Whether it may run a command that is not among `commands`.
    pub(super) hides_commands: bool,
    has_background_job: bool,
}

#[derive(Debug, Default)]
pub(super) struct SimpleCommand {
    pub(super) words: Vec<Word>,
}

#[derive(Debug)]
pub(super) struct Word {
    pub(super) source: String,
    /// Without its quotes. `None` if it has an expansion.
    pub(super) value: Option<String>,
}

/// Whether the line starts a command in the background, and neither waits for it nor kills it.
pub(crate) fn leaves_a_job(line: &str) -> bool {
    let script = Script::parse(line);
    let mut names = script.commands.iter().filter_map(|it| it.words.first());
    script.has_background_job && !names.any(|it| is_in("wait kill", it.name()))
}

impl Script {
    pub(super) fn parse(line: &str) -> Self {
        Self::parse_within(line, 0)
    }

    fn parse_within(line: &str, depth: usize) -> Self {
        let mut parser = Parser::new();
        let is_ready = parser
            .set_language(&tree_sitter_bash::LANGUAGE.into())
            .is_ok();
        let is_ready = is_ready && line.len() <= MAX_BYTES && depth <= MAX_DEPTH;
        let is_ready = is_ready
            && ["$(", "<(", ">("]
                .iter()
                .all(|it| line.matches(it).count() <= MAX_SUBSTITUTIONS);
        // To bash, a continued line is one line, also in the middle of a word.
        let joined = line.replace("\\\n", "");
        let Some(tree) = is_ready.then(|| parser.parse(&joined, None)).flatten() else {
            return Self {
                hides_commands: true,
                ..Self::default()
            };
        };
        let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !" \t\n".contains(c);
        let has_error = tree.root_node().has_error();
        let mut script = Self {
            is_understood: !has_error && joined == line && !line.contains(is_odd),
            // But a comment ends with its line.
            hides_commands: has_error
                || line
                    .lines()
                    .any(|it| it.contains('#') && it.ends_with('\\')),
            ..Self::default()
        };
        let (mut pending, mut end) = (vec![tree.root_node()], 0);
        while let Some(node) = pending.pop() {
            script.visit(node, &joined);
            if node.child_count() == 0 {
                let gap = joined.get(end..node.start_byte()).unwrap_or("?");
                script.is_understood &= gap.trim_matches([' ', '\t', '\n']).is_empty();
                end = node.end_byte();
            }
            let first = pending.len();
            pending.extend(node.children(&mut node.walk()));
            pending[first..].reverse();
        }
        script.is_understood &= joined[end..].trim().is_empty() && !script.commands.is_empty();
        script.follow_shells(depth);
        // After a `cd`, it is not known which file a redirection names.
        let moves =
            |it: &SimpleCommand| it.words.iter().any(|it| is_in("cd pushd popd", it.name()));
        script.is_understood &=
            script.redirections.is_empty() || !script.commands.iter().any(moves);
        script
    }

    fn visit(&mut self, node: Node<'_>, line: &str) {
        let text = |node: Node<'_>| line.get(node.byte_range()).unwrap_or_default();
        self.is_understood &= match node.kind() {
            "word" => !unescaped(text(node)).any(|c| ";&|<>()$`'\"# \t\n".contains(c)),
            "string_content" => !unescaped(text(node)).any(|c| "$`\"".contains(c)),
            "raw_string" => text(node).matches('\'').count() == 2,
            "$" => node
                .parent()
                .is_some_and(|it| it.kind() == "simple_expansion"),
            kind => is_in(PLAIN_NODES, kind),
        };
        match node.kind() {
            "command" => self.add_command(node, line),
            "file_redirect" => self.add_redirection(node, line),
            "variable_assignment" => {
                let name = node.child_by_field_name("name").map(text);
                self.is_understood &= name.is_some_and(|it| is_in(HARMLESS_VARIABLES, it));
            }
            // `$(<file)` reads a file, and `$((…))` evaluates text.
            "command_substitution" => {
                self.is_understood &= !text(node)
                    .get(2..)
                    .unwrap_or("(")
                    .trim_start()
                    .starts_with(['<', '(']);
            }
            "&" => self.has_background_job = true,
            _ => {}
        }
    }

    fn add_command(&mut self, node: Node<'_>, line: &str) {
        let (mut words, mut end) = (Vec::<Word>::new(), None);
        for child in node.children(&mut node.walk()) {
            let gap = end.and_then(|end| line.get(end..child.start_byte()));
            // The grammar may take a word of the next line, or half of one, for an argument.
            self.is_understood &= gap.is_none_or(|it| !it.contains('\n'));
            self.is_understood &= gap != Some("") || child.kind() == "file_redirect";
            end = Some(child.end_byte());
            if !child.kind().ends_with("_redirect") && child.kind() != "variable_assignment" {
                words.push(Word::new(child, line));
            }
        }
        // A program's name that is an expansion or a pattern may turn into any command.
        let is_prefix = |it: &&Word| {
            is_wrapper(it) && it.name() != "find"
                || it.source.starts_with('-')
                || is_duration(&it.source)
                || it
                    .source
                    .split_once('=')
                    .is_some_and(|(name, _)| !name.contains(['$', '`']))
        };
        let name = words.iter().find(|it| !is_prefix(it)).or(words.first());
        let name = name.and_then(|it| it.value.as_deref());
        self.hides_commands |= name.is_none_or(|it| it.contains(['*', '?', '{']));
        self.is_understood &= !self.hides_commands;
        self.commands.push(SimpleCommand { words });
    }

    fn add_redirection(&mut self, node: Node<'_>, line: &str) {
        let children: Vec<_> = node.children(&mut node.walk()).collect();
        let Some(at) = children.iter().position(|it| !it.is_named()) else {
            return self.is_understood = false;
        };
        let (operator, words) = (children[at].kind(), &children[at + 1..]);
        let mut words = words.iter().map(|it| Word::new(*it, line));
        let file = words.next().and_then(|it| it.value);
        // The grammar takes the arguments after a redirection for further files.
        let more: Vec<_> = words.collect();
        self.is_understood &= more.is_empty() && !line[node.byte_range()].contains('\n');
        if let Some(command) = self.commands.last_mut() {
            command.words.extend(more);
        }
        match file {
            Some(file) if operator == ">&" && file.parse::<u8>().is_ok() => {}
            Some(file) if HARMLESS_FILES.contains(&&*file) => {}
            // Bash opens a connection for `/dev/tcp/HOST/PORT`.
            Some(file)
                if !file.contains(['*', '?', '[', '{', '~']) && !file.starts_with("/dev/") =>
            {
                self.redirections.push((file, operator != "<"));
            }
            _ => self.is_understood = false,
        }
    }

    /// Adds the commands that `sh -c` and `eval` are given, for `deny` and `ask` rules.
    fn follow_shells(&mut self, depth: usize) {
        let mut inner = Vec::new();
        for words in self
            .commands
            .iter()
            .flat_map(SimpleCommand::possible_starts)
        {
            let is_option = |it: &Word| it.source.starts_with('-');
            let is_script = |it: &Word| {
                is_option(it) && !it.source.starts_with("--") && it.source.contains('c')
            };
            let rest = match words[0].name() {
                "eval" => &words[1..],
                name if is_in(SHELLS, name)
                    && let Some(at) = words.iter().position(is_script) =>
                {
                    let at = at + words[at..].iter().take_while(|it| is_option(it)).count();
                    &words[at..words.len().min(at + 1)]
                }
                // With no file to run, a shell reads its commands from its input.
                name if is_in(SHELLS, name) && words[1..].iter().all(is_option) => {
                    let only_reports = words.get(1).is_some_and(|it| it.source == "--version");
                    inner.extend((!only_reports).then_some(None));
                    continue;
                }
                _ => continue,
            };
            let values: Option<Vec<_>> = rest.iter().map(|it| it.value.as_deref()).collect();
            // Each of a wrapper's words may start a script, so their number is bounded too.
            let values = values.filter(|_| inner.len() < MAX_DEPTH);
            inner.push(values.map(|it| Self::parse_within(&it.join(" "), depth + 1)));
        }
        for script in inner {
            self.hides_commands |= script.as_ref().is_none_or(|it| it.hides_commands);
            self.is_understood &= script.as_ref().is_some_and(|it| it.is_understood);
            if let Some(script) = script {
                self.commands.extend(script.commands);
                self.redirections.extend(script.redirections);
            }
        }
    }
}

/// The characters of `text` that no backslash precedes.
fn unescaped(text: &str) -> impl Iterator<Item = char> {
    let mut chars = text.chars();
    std::iter::from_fn(move || {
        loop {
            match chars.next()? {
                // One at the end escapes what the grammar took for the next token.
                '\\' if chars.next().is_none() => return Some('$'),
                '\\' => {}
                c => return Some(c),
            }
        }
    })
}

impl Word {
    fn new(node: Node<'_>, line: &str) -> Self {
        let source = line.get(node.byte_range()).unwrap_or_default();
        let is_quoted = node.kind() == "raw_string";
        let is_literal = is_quoted || !source.contains(['$', '`', '(']);
        let parts = is_literal.then(|| shlex::split(source)).flatten();
        Self {
            source: source.to_owned(),
            value: parts.filter(|it| it.len() == 1).and_then(|mut it| it.pop()),
        }
    }

    /// The program that this word names, without its folder.
    pub(super) fn name(&self) -> &str {
        let value = self.value.as_deref().unwrap_or_default();
        value.rsplit('/').next().unwrap_or(value)
    }
}

impl SimpleCommand {
    /// The command as it was written, for `allow` rules, with and without its wrappers.
    pub(super) fn spellings(&self) -> impl Iterator<Item = String> {
        let unwrapped = std::iter::successors(Some(&self.words[..]), |words| match words {
            [first, time, rest @ ..] if first.source == "timeout" && is_duration(&time.source) => {
                Some(rest)
            }
            [first, rest @ ..] if is_in(NEUTRAL_WRAPPERS, &first.source) => Some(rest),
            _ => None,
        });
        unwrapped.take(MAX_DEPTH).map(|words| {
            let words = words.iter().map(|it| &*it.source);
            words.collect::<Vec<_>>().join(" ")
        })
    }

    /// Each tail of the words at which a program may be named.
    pub(super) fn possible_starts(&self) -> impl Iterator<Item = &[Word]> {
        const MAX_STARTS: usize = 24;
        let count = if self.words.first().is_some_and(is_wrapper) {
            MAX_STARTS
        } else {
            1
        };
        (0..self.words.len().min(count)).map(|start| &self.words[start..])
    }
}

fn is_wrapper(word: &Word) -> bool {
    is_in(NEUTRAL_WRAPPERS, word.name()) || is_in(OTHER_WRAPPERS, word.name())
}

fn is_duration(word: &str) -> bool {
    word.trim_end_matches(['s', 'm', 'h'])
        .parse::<f32>()
        .is_ok()
}
