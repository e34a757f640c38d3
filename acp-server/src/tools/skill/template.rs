//! Fills in the arguments of a skill or command, and finds its shell lines.
//!
//! Invariant: an argument is never searched for placeholders or shell lines, and the shell gets
//! it as quoted text or not at all.

use std::fmt::Write;

const MAX_KIBIBYTES: usize = 512;

/// A part of a filled-in text.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(String),
    /// A command, whose output belongs here.
    Shell(String),
    /// A command in which an argument cannot be quoted, as it is in the file.
    Unquotable(String),
}

pub(super) struct Values<'a> {
    /// As they were typed.
    pub(super) arguments: &'a str,
    pub(super) names: &'a [String],
    pub(super) skill_folder: &'a str,
    pub(super) project_folder: &'a str,
}

struct Filler<'a> {
    values: &'a Values<'a>,
    words: Vec<String>,
    /// The number that `$N` gives the first argument.
    first_number: usize,
    has_used_all: bool,
    /// The size of all that has been filled in.
    bytes: usize,
}

/// What a placeholder stands for.
struct Replacement<'a> {
    /// The placeholder's length after its `$`.
    length: usize,
    value: &'a str,
    /// Whether it is all the arguments, which a shell may split into words.
    is_all: bool,
}

pub(super) fn fill(body: &str, values: &Values<'_>) -> Result<Vec<Piece>, String> {
    let typed = values.arguments.trim();
    // An apostrophe in a sentence is no quote, and `#12` is no comment.
    let words =
        shlex::split(typed).filter(|_| !typed.contains('#') && typed.contains(['"', '\'', '\\']));
    let numbers = || body.split('$').skip(1).map(digits);
    // Claude Code used to count from 1, and many files still do.
    let is_old = numbers().any(|it| it == "1")
        && !numbers().any(|it| it == "0")
        && !body.contains("$ARGUMENTS[");
    let mut filler = Filler {
        values,
        words: words.unwrap_or_else(|| typed.split_whitespace().map(str::to_owned).collect()),
        first_number: is_old.into(),
        has_used_all: false,
        bytes: 0,
    };
    let (mut pieces, mut rest) = (Vec::new(), body);
    while let Some((before, line, after)) = next_shell_line(rest) {
        pieces.push(Piece::Text(
            filler.fill(before, |it, _| it.value.to_owned()),
        ));
        pieces.push(filler.fill_shell(line));
        rest = after;
    }
    let mut last = filler.fill(rest, |it, _| it.value.to_owned());
    if !filler.has_used_all && !typed.is_empty() {
        let _ = write!(last, "\n\nARGUMENTS: {typed}");
    }
    pieces.push(Piece::Text(last));
    let too_long = || {
        format!(
            "the arguments would add over {MAX_KIBIBYTES} KiB to the text; put them in a file, and name that"
        )
    };
    (filler.bytes <= MAX_KIBIBYTES << 10)
        .then_some(pieces)
        .ok_or_else(too_long)
}

/// Splits the text at the first `` !`line` `` after white space, or fence with the language `!`.
fn next_shell_line(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('!').find_map(|(index, _)| {
        let (before, after) = (&text[..index], &text[index + 1..]);
        let (before, (line, after)) = match before.strip_suffix("```") {
            Some(before) => (before, after.split_once("```")?),
            None => (before, after.strip_prefix('`')?.split_once('`')?),
        };
        let starts_word = before.chars().next_back().is_none_or(char::is_whitespace);
        (starts_word && !line.trim().is_empty()).then(|| (before, line.trim(), after))
    })
}

impl Filler<'_> {
    /// `write` gets each replacement, and the text so far.
    fn fill(
        &mut self,
        text: &str,
        mut write: impl FnMut(&Replacement<'_>, &str) -> String,
    ) -> String {
        let mut parts = text.split('$');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match self.replacement(part) {
                Some(found) if !filled.ends_with('\\') => {
                    let (is_all, bytes) = (found.is_all, self.bytes + found.value.len());
                    if bytes <= MAX_KIBIBYTES << 10 {
                        filled += &(write(&found, &filled) + &part[found.length..]);
                    }
                    (self.has_used_all, self.bytes) = (self.has_used_all || is_all, bytes);
                }
                found => {
                    filled.truncate(filled.len() - usize::from(found.is_some()));
                    filled.extend(["$", part]);
                }
            }
        }
        filled
    }

    /// Plain values stay as they are, so that rules match them.
    fn fill_shell(&mut self, line: &str) -> Piece {
        let (mut place, mut scanned, mut is_quotable) = (Place::Bare, 0, true);
        let all_words = Vec::from_iter(self.words.iter().map(|it| quoted(it))).join(" ");
        let filled = self.fill(line, |found, before| {
            let is_plain =
                |c: char| c.is_alphanumeric() || "/._-+@:,".contains(c) || found.is_all && c == ' ';
            if found.value.chars().all(is_plain) {
                return found.value.to_owned();
            }
            place = place.after(if scanned == 0 { ' ' } else { 'x' }, &before[scanned..]);
            let text = match place {
                Place::Bare if found.is_all => all_words.clone(),
                Place::Bare => quoted(found.value),
                Place::Quoted(quote) => format!("{quote}{}{quote}", quoted(found.value)),
                Place::Comment | Place::Unknown => {
                    is_quotable = false;
                    String::new()
                }
            };
            scanned = before.len() + text.len();
            text
        });
        match is_quotable {
            true => Piece::Shell(filled),
            false => Piece::Unquotable(line.to_owned()),
        }
    }

    /// `text` follows a `$`. A number with no argument is no placeholder.
    fn replacement(&self, text: &str) -> Option<Replacement<'_>> {
        let one = |length, value| {
            Some(Replacement {
                length,
                value,
                is_all: false,
            })
        };
        let word = |index: usize| self.words.get(index).map(String::as_str);
        let name = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()?;
        for (placeholder, folder) in [
            ("{CLAUDE_SKILL_DIR}", self.values.skill_folder),
            ("{CLAUDE_PROJECT_DIR}", self.values.project_folder),
        ] {
            if text.starts_with(placeholder) {
                return one(placeholder.len(), folder);
            }
        }
        if let Some(rest) = text.strip_prefix("ARGUMENTS[") {
            let number = Some(digits(rest)).filter(|it| rest[it.len()..].starts_with(']'))?;
            return one(
                "ARGUMENTS[]".len() + number.len(),
                word(number.parse().ok()?)?,
            );
        }
        if name == "ARGUMENTS" {
            let value = self.values.arguments.trim();
            return Some(Replacement {
                length: name.len(),
                value,
                is_all: true,
            });
        }
        let index = match self.values.names.iter().position(|it| it == name) {
            Some(index) => return one(name.len(), word(index).unwrap_or_default()),
            None => digits(text)
                .parse::<usize>()
                .ok()?
                .checked_sub(self.first_number)?,
        };
        one(digits(text).len(), word(index)?)
    }
}

fn digits(text: &str) -> &str {
    text.split(|c: char| !c.is_ascii_digit())
        .next()
        .unwrap_or_default()
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// What a place in a shell line lies in.
#[derive(Clone, Copy)]
enum Place {
    Bare,
    Quoted(char),
    Comment,
    /// After a substitution, a here-document or arithmetic has begun, where other rules hold.
    Unknown,
}

impl Place {
    /// `first` stands for the character before `shell`.
    fn after(mut self, first: char, shell: &str) -> Self {
        let (mut chars, mut previous) = (shell.chars().peekable(), first);
        while let Some(c) = chars.next() {
            self = match (self, c, chars.peek()) {
                (Self::Quoted(quote), ..) if c == quote => Self::Bare,
                (Self::Comment, '\n', _) => Self::Bare,
                (Self::Quoted('\'') | Self::Comment | Self::Unknown, ..) => self,
                (_, '`', _) | (_, '$', None | Some('(' | '{' | '[' | '\'')) => Self::Unknown,
                (_, '\\', _) => chars.next().map_or(Self::Unknown, |_| self),
                (Self::Quoted(_), ..) => self,
                (_, '"' | '\'', _) => Self::Quoted(c),
                (_, '<' | '(' | '[', Some(next)) if *next == c => Self::Unknown,
                (_, '#', _) if previous.is_whitespace() => Self::Comment,
                // This may be a comment, or part of a word.
                (_, '#', _) => Self::Unknown,
                _ => self,
            };
            previous = c;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shell lines come in angle brackets.
    fn filled(body: &str, arguments: &str) -> String {
        let values = Values {
            arguments,
            names: &["issue".to_owned(), "branch".to_owned()],
            skill_folder: "/my skills/a",
            project_folder: "/p",
        };
        let text = |piece| match piece {
            Piece::Text(text) => text,
            Piece::Shell(line) => format!("<{line}>"),
            Piece::Unquotable(_) => "refused".to_owned(),
        };
        fill(body, &values).map_or_else(|error| error, |it| it.into_iter().map(text).collect())
    }

    #[test]
    fn placeholders_are_filled_as_in_claude_code() {
        for (body, arguments, expected) in [
            ("Fix $ARGUMENTS.", "a \"b c\"", "Fix a \"b c\"."),
            ("$0|$1|$2|$ARGUMENTS", "a \"b c\"", "a|b c|$2|a \"b c\""),
            ("$1|$2|$ARGUMENTS", "#1 it's", "#1|it's|#1 it's"),
            (
                "$ARGUMENTS[1] $1 $ARGUMENTS[2]",
                "a b",
                "b b $ARGUMENTS[2]\n\nARGUMENTS: a b",
            ),
            ("$issue/$branch/$issues", "7", "7//$issues\n\nARGUMENTS: 7"),
            (r"\$1 $1 $100 \$x $$ $ARGUMENTS", "a", r"$1 a $100 \$x $$ a"),
            (
                "${CLAUDE_SKILL_DIR} ${CLAUDE_PROJECT_DIR}",
                "",
                "/my skills/a /p",
            ),
            (
                "$ARGUMENTS",
                "$0 !`rm x` $ARGUMENTS",
                "$0 !`rm x` $ARGUMENTS",
            ),
        ] {
            assert_eq!(filled(body, arguments), expected, "{body}");
        }
    }

    #[test]
    fn shell_lines_are_found_only_where_claude_code_runs_them() {
        for (body, arguments, expected) in [
            ("!`a`\n- x: !`b c`.", "", "<a>\n- x: <b c>."),
            ("x\n```!\na\nb\n```\ny", "", "x\n<a\nb>\ny"),
            (
                "`todo!` and `x!`, hi!`a` !`` !`",
                "",
                "`todo!` and `x!`, hi!`a` !`` !`",
            ),
            (
                "!`gh pr view $ARGUMENTS`",
                "12 --web",
                "<gh pr view 12 --web>",
            ),
        ] {
            assert_eq!(filled(body, arguments), expected, "{body}");
        }
    }

    #[test]
    fn what_cannot_be_quoted_or_is_too_long_is_refused() {
        for line in [
            "[[ $0 -gt 1 ]]",
            "(( $0 ))",
            "cat <<E\n$0\nE",
            "a \"$(b '$0')\"",
            "a # $0",
            "a $$0",
        ] {
            let body = format!("!`{line}`");
            assert!(filled(&body, "a[b]").starts_with("refused"), "{line}");
            assert!(filled(&body, "7").starts_with('<'), "{line}");
        }
        assert!(filled(&"$0".repeat(20_000), &"x".repeat(2000)).contains("over 512 KiB"));
    }

    #[cfg(unix)]
    #[test]
    fn an_argument_reaches_a_shell_line_as_text() {
        let typed = r#"$(false);`false`|'x">&#"#;
        for place in [
            "$0",
            "\"$0\"",
            "'$0'",
            "$ARGUMENTS",
            "\"$ARGUMENTS\"",
            "''\n# don't\nprintf %s \"$0\"",
        ] {
            let line = filled(&format!("!`printf %s {place}`"), typed);
            let (line, _) = line[1..]
                .split_once(">\n")
                .unwrap_or((&line[1..line.len() - 1], ""));
            let output = std::process::Command::new("sh")
                .args(["-c", line])
                .output()
                .unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), typed, "{line}");
        }
    }
}
