//! A program and its arguments, for an external agent, an MCP server or a host.
//!
//! The program will start in the workspace, so whatever the user meant to be
//! beside the configuration file is made absolute here.

use std::path::{self, Path};

use super::error::Result;
use super::loader::Loader;
use super::yaml::{Content, Node};

/// Reads `command`, which may be a whole command line, and appends `args`.
pub(super) fn read(
    command: &Node,
    args: Option<&Node>,
    loader: &mut Loader,
) -> Result<(String, Vec<String>)> {
    let written = command.text()?;
    let is_one_path = loader.resolve(written).is_ok_and(|path| path.is_file());
    let words = if is_one_path {
        vec![written.to_owned()]
    } else {
        split(command)?
    };
    warn_of_variables(command, &words, loader);
    let (program, mut words) = split_program(command, words)?;
    let program = resolve_program(program, command, loader)?;
    words.iter_mut().for_each(|word| expand_path(word, loader));
    words.extend(read_args(args, loader)?);
    Ok((program, words))
}

/// Reads a list of arguments, or one line of them.
pub(super) fn read_args(args: Option<&Node>, loader: &mut Loader) -> Result<Vec<String>> {
    let mut words = words_of(args)?;
    args.inspect(|args| warn_of_variables(args, &words, loader));
    words.iter_mut().for_each(|word| expand_path(word, loader));
    Ok(words)
}

/// As [`read`], for a `command` that may be a list of the program and its arguments.
pub(super) fn read_line_or_list(
    command: &Node,
    loader: &mut Loader,
) -> Result<(String, Vec<String>)> {
    let Content::List(_) = command.content else {
        return read(command, None, loader);
    };
    let (program, args) = split_program(command, read_args(Some(command), loader)?)?;
    Ok((resolve_program(program, command, loader)?, args))
}

/// As [`read`], for a program on another machine, whose paths mean nothing here.
pub(super) fn read_as_written(
    command: &Node,
    args: Option<&Node>,
) -> Result<(String, Vec<String>)> {
    split_program(command, [split(command)?, words_of(args)?].concat())
}

/// The words of a list or of a line.
pub(super) fn words_of(node: Option<&Node>) -> Result<Vec<String>> {
    match node {
        Some(line) if matches!(line.content, Content::Scalar(_)) => split(line),
        _ => node
            .iter()
            .flat_map(|it| it.items())
            .map(read_word)
            .collect(),
    }
}

fn split_program(command: &Node, mut words: Vec<String>) -> Result<(String, Vec<String>)> {
    if words.first().is_none_or(String::is_empty) {
        return Err(command.must_be("a program's name or path"));
    }
    Ok((words.remove(0), words))
}

fn resolve_program(program: String, command: &Node, loader: &Loader) -> Result<String> {
    if !program.contains(path::is_separator) {
        return Ok(program);
    }
    let path = (loader.resolve(&program)).map_err(|error| command.diagnostic(error))?;
    Ok(path.display().to_string())
}

fn read_word(item: &Node) -> Result<String> {
    match &item.content {
        Content::Scalar(text) => Ok(text.clone()),
        _ => Err(item.must_be("a list of words; put this one in quotes")),
    }
}

fn split(line: &Node) -> Result<Vec<String>> {
    let mut text = line.text()?.to_owned();
    if cfg!(windows) {
        text = text.replace('\\', "\\\\");
    }
    shlex::split(&text).ok_or_else(|| line.must_be("a command line whose quotes are closed"))
}

fn warn_of_variables(node: &Node, words: &[String], loader: &mut Loader) {
    // A shell expands what follows its `-c`.
    let mut ours = words.iter().take_while(|word| *word != "-c");
    if ours.any(|word| word.contains("${")) {
        loader.warn(
            node,
            "`${…}` is passed on as it is here; only `env`, `url` and `headers` expand variables",
        );
    }
}

/// Expands `~`, and makes `./server.js` absolute if it is beside the configuration.
fn expand_path(word: &mut String, loader: &Loader) {
    let starts_with = |start| Path::new(word).starts_with(start);
    if (starts_with(".") || starts_with("..") || starts_with("~"))
        && let Ok(path) = loader.resolve(word)
        && (starts_with("~") || path.is_file())
    {
        *word = path.display().to_string();
    }
}
