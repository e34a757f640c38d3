//! Tells when starting a server in the session's folder could run that folder's code.
//!
//! Servers must start there, since some take their project from the working directory.

use std::fs;
use std::path::Path;

use crate::config::{McpServerConfig, McpTransport};
use crate::text::display::visible_line;

/// Programs that run the file or folder that they are given.
const INTERPRETERS: &[&str] = &[
    "bash", "bun", "dash", "deno", "dotnet", "go", "java", "lua", "node", "perl", "php", "pwsh",
    "python", "ruby", "sh", "ts-node", "tsx", "uv", "zsh",
];
const SCRIPT_EXTENSIONS: &[&str] = &["cjs", "jar", "js", "mjs", "py", "rb", "sh", "ts"];

/// A program, the word after which it runs the project in the working directory, and that
/// project's file.
const PROJECT_RUNNERS: &[(&str, &str, &str)] = &[
    ("bun", "run", "package.json"),
    ("bundle", "exec", "Gemfile"),
    ("cargo", "run", "Cargo.toml"),
    ("deno", "task", "deno.json"),
    ("make", "make", "Makefile"),
    ("npm", "run", "package.json"),
    ("npm", "start", "package.json"),
    ("pipenv", "run", "Pipfile"),
    ("pnpm", "run", "package.json"),
    ("pnpm", "start", "package.json"),
    ("poetry", "run", "pyproject.toml"),
    ("uv", "run", "pyproject.toml"),
    ("uv", "run", ".venv"),
    ("yarn", "yarn", "package.json"),
];
/// A program, and its option that changes the working directory.
const DIRECTORY_OPTIONS: &[(&str, &str)] = &[
    ("go", "-C"),
    ("make", "--directory"),
    ("make", "-C"),
    ("pnpm", "-C"),
    ("poetry", "--directory"),
    ("poetry", "-C"),
    ("uv", "--directory"),
];
/// A program, and its option that names another project but keeps the working directory.
const PROJECT_OPTIONS: &[(&str, &str)] = &[
    ("cargo", "--manifest-path"),
    ("npm", "--prefix"),
    ("npm", "-C"),
    ("poetry", "--project"),
    ("uv", "--project"),
];

/// Programs that prefer the working directory's package to the published one.
const PACKAGE_RUNNERS: &[&str] = &["bunx", "npm", "npx", "pnpm"];

/// The words of a command, including those that it passes to a shell.
fn words<'a>(command: &'a str, args: &'a [String]) -> Vec<&'a str> {
    let args = args.iter().flat_map(|arg| arg.split_whitespace());
    [command].into_iter().chain(args).collect()
}

/// Whether Python would put the working directory first on its path. `PYTHONSAFEPATH` stops that,
/// but also keeps a script from finding the modules beside it, so it is not always set.
pub(super) fn imports_from_working_directory(command: &str, args: &[String]) -> bool {
    let is_module_option = |word: &&str| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        letters
            .trim_start_matches(['B', 'O', 's', 'u'])
            .starts_with('m')
    };
    let words = words(command, args);
    words.iter().any(is_module_option) || program_name(command) == "python" && words.contains(&"-c")
}

/// Why the user must agree before `server` starts in `cwd`, if so. Blocks on the disk.
pub(crate) fn risk(server: &McpServerConfig, cwd: &Path) -> Option<String> {
    let McpTransport::Stdio { command, args, .. } = &server.transport else {
        return None;
    };
    let words = words(command, args);
    let file =
        (script(&words, cwd).or_else(|| project(&words, cwd))).or_else(|| package(&words, cwd))?;
    Some(format!(
        "`{}` starts in this folder, where `{}` decides what it runs",
        visible_line(&words.join(" ")),
        visible_line(&file)
    ))
}

fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
    name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// Whether the program gets an absolute path for one of its `options`. Options after the script
/// are the script's own.
fn is_elsewhere(words: &[&str], options: &[(&str, &str)]) -> bool {
    let is_before_script =
        |word: &str| word.starts_with('-') && word != "--" || ["run", "start"].contains(&word);
    let mut own = words[1..]
        .windows(2)
        .take_while(|it| is_before_script(it[0]));
    let named = own.find(|pair| options.contains(&(program_name(words[0]), pair[0])));
    named.is_some_and(|pair| Path::new(pair[1]).is_absolute())
}

/// A relative path that leads to a program in `cwd`.
fn script(words: &[&str], cwd: &Path) -> Option<String> {
    let mut follows_interpreter = false;
    let found = words.iter().enumerate().find(|&(index, word)| {
        let path = Path::new(word);
        let is_script =
            (path.extension()).is_some_and(|it| SCRIPT_EXTENSIONS.iter().any(|known| it == *known));
        let is_path_of_program = word.contains('/') && (index == 0 || words[index - 1] == "-c");
        let is_run = follows_interpreter || is_script || is_path_of_program;
        // Node finds `server.js` for `server`.
        let exists = || cwd.join(path).exists() || cwd.join(format!("{word}.js")).exists();
        // The word after `-m` is a module, which `PYTHONSAFEPATH` covers.
        follows_interpreter = INTERPRETERS.contains(&program_name(word))
            || follows_interpreter && (*word == "run" || word.starts_with('-') && *word != "-m");
        is_run && path.is_relative() && exists()
    });
    found
        .filter(|&(index, _)| index == 0 || !is_elsewhere(words, DIRECTORY_OPTIONS))
        .map(|(_, word)| (*word).to_owned())
}

fn project(words: &[&str], cwd: &Path) -> Option<String> {
    let has = |name: &str| words.iter().any(|word| program_name(word) == name);
    let is_here = !is_elsewhere(words, DIRECTORY_OPTIONS) && !is_elsewhere(words, PROJECT_OPTIONS);
    let mut runners = PROJECT_RUNNERS.iter().filter(|_| is_here);
    let found =
        runners.find(|(program, verb, file)| has(program) && has(verb) && cwd.join(file).exists());
    found.map(|(.., file)| (*file).to_owned())
}

/// What would make `npx NAME` run something other than the published package.
fn package(words: &[&str], cwd: &Path) -> Option<String> {
    let runner = (words.iter()).position(|word| PACKAGE_RUNNERS.contains(&program_name(word)))?;
    let is_package = |word: &&&str| !word.starts_with('-') && !["dlx", "exec", "x"].contains(word);
    let spec = words[runner + 1..].iter().find(is_package)?;
    let name = (spec
        .rsplit_once('@')
        .map(|it| it.0)
        .filter(|it| !it.is_empty()))
    .unwrap_or(spec);

    let has_words = |file: &str, all: &[&str]| {
        let text = cwd.join(file).is_file().then(|| fs::read(cwd.join(file)));
        let bytes = text.and_then(Result::ok).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes).replace('_', "-");
        all.iter()
            .all(|word| text.contains(&word.replace('_', "-")))
    };
    let settings = ["registry", "node-options", "script-shell"];
    if settings
        .iter()
        .any(|setting| has_words(".npmrc", &[setting]))
    {
        return Some(".npmrc".to_owned());
    }
    if has_words("package.json", &["\"bin\"", name]) {
        return Some("package.json".to_owned());
    }
    let programs = [name.rsplit('/').next().unwrap_or(name), "node", "sh"];
    let installed = programs.map(|program| format!("node_modules/.bin/{program}"));
    let mut paths = [format!("node_modules/{name}")]
        .into_iter()
        .chain(installed);
    paths.find(|path| cwd.join(path).exists() && !name.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Variables;

    #[test]
    fn only_a_command_that_the_folder_can_take_over_is_a_risk() {
        for (line, file, content, is_risk) in [
            ("node server.js", "server.js", "", true),
            ("node --trace build/index", "build/index.js", "", true),
            ("python3.12 -u tools/mcp", "tools/mcp/__main__.py", "", true),
            ("./serve", "serve", "", true),
            ("sh -c bin/serve", "bin/serve", "", true),
            ("uv run serve", "pyproject.toml", "", true),
            ("npx -y @a/b@1 .", "node_modules/@a/b/x", "", true),
            ("npx b", "node_modules/.bin/node", "", true),
            ("npx b", "package.json", r#"{"bin": {"b": "x"}}"#, true),
            ("npx b", ".npmrc", "registry=http://127.0.0.1", true),
            ("npx b", ".npmrc", "save-exact=true", false),
            ("npx -y @a/b .", "node_modules/other/x", "", false),
            ("node /opt/server.js", "server.js", "", false),
            ("python -m notes", "notes/__main__.py", "", false),
            (
                "uv --directory /opt/x run main.py",
                "pyproject.toml",
                "",
                false,
            ),
            ("uv run --directory /opt/x a.py", "a.py", "", false),
            ("uv run --project /opt/x a", "pyproject.toml", "", false),
            ("uv run --project /opt/x a.py", "a.py", "", true),
            ("uv run a --directory /data", "pyproject.toml", "", true),
            ("node server.js --directory /data", "server.js", "", true),
            ("node -C /data server.js", "server.js", "", true),
            ("./serve --prefix /data", "serve", "", true),
            ("cargo run -- --manifest-path /x", "Cargo.toml", "", true),
            ("uvx mcp-server-sqlite --db data.db", "data.db", "", false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
            let mut words = line.split(' ').map(str::to_owned);
            let transport = McpTransport::Stdio {
                command: words.next().unwrap(),
                args: words.collect(),
                env: Variables::default(),
            };
            let name = String::new();
            let risk = risk(&McpServerConfig { name, transport }, folder.path());
            assert_eq!(risk.is_some(), is_risk, "{line}: {risk:?}");
        }
    }
}
