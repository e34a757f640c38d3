//! What to start, and the environment that it gets.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use tokio::process::Command;

/// A program to start. It inherits the server's environment, except for credentials.
pub(crate) struct CommandSpec<'a> {
    pub(crate) program: &'a str,
    pub(crate) args: &'a [String],
    /// Set on top of the inherited variables, even if they look like credentials.
    pub(crate) env: Vec<(OsString, OsString)>,
    pub(crate) cwd: &'a Path,
    /// Variables to withhold besides those whose names look like credentials.
    pub(crate) key_variables: &'a [String],
}

impl CommandSpec<'_> {
    /// The names of the server's variables that the program does not get.
    pub(crate) fn withheld_variables(&self) -> Vec<String> {
        env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| self.withholds(name) && self.env.iter().all(|(set, _)| set != name))
            .map(|name| name.to_string_lossy().into_owned())
            .collect()
    }

    fn withholds(&self, name: &OsStr) -> bool {
        let upper = name.to_string_lossy().to_ascii_uppercase();
        let credential_words = ["KEY", "PASSWORD", "SECRET", "TOKEN"];
        credential_words.iter().any(|word| upper.contains(word))
            || (self.key_variables.iter()).any(|key| name.eq_ignore_ascii_case(key))
    }

    /// For a short run that is waited for on a blocking thread. Of the server's variables, it gets
    /// only those named. It has a group of its own, so that Ctrl-C does not cut it short.
    pub(crate) fn blocking_command(&self, inherited: &[&str]) -> std::process::Command {
        let inherited = (inherited.iter()).filter_map(|it| Some((it.into(), env::var_os(it)?)));
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut command = self.command(&[], inherited);
        #[cfg(unix)]
        command.process_group(0);
        command.into_std()
    }

    /// The command to spawn, where `inherited` is the server's environment. `prefix` is a program
    /// that starts it, with that program's arguments.
    pub(super) fn command(
        &self,
        prefix: &[OsString],
        inherited: impl Iterator<Item = (OsString, OsString)>,
    ) -> Command {
        let mut words = prefix.iter().map(|it| &**it).chain([self.program.as_ref()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command
            .args(words)
            .args(self.args)
            .current_dir(self.cwd)
            .env_clear()
            .envs(inherited.filter(|(name, _)| !self.withholds(name)))
            // Git does not start if this counts `GIT_CONFIG_KEY_<n>` variables that are gone.
            .env_remove("GIT_CONFIG_COUNT")
            .envs(self.env.iter().cloned());
        keep_path_absolute(&mut command);
        command
    }
}

/// The first absolute folder of `path` that has `program`.
pub(crate) fn folder_with(program: &str, path: &OsStr) -> Option<PathBuf> {
    absolute_folders(path).find(|folder| can_run(&folder.join(program)))
}

/// Whether a shell would take this file for a program.
pub(crate) fn can_run(path: &Path) -> bool {
    let file = path.metadata().ok().filter(|it| it.is_file());
    #[cfg(unix)]
    let file = file.filter(|it| std::os::unix::fs::MetadataExt::mode(it) & 0o111 != 0);
    file.is_some()
}

/// A relative or empty entry of `PATH` leads into the workspace, which may be untrusted.
pub(super) fn absolute_folders(path: &OsStr) -> impl Iterator<Item = PathBuf> {
    env::split_paths(path).filter(|folder| folder.is_absolute())
}

/// Leaves only absolute folders in the child's `PATH`, where its interpreter is looked up too.
fn keep_path_absolute(command: &mut Command) {
    let is_path =
        |name: &OsStr| name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH");
    let given = command.as_std().get_envs().find(|(name, _)| is_path(name));
    let path = given.map_or_else(|| env::var_os("PATH"), |(_, path)| path.map(OsString::from));
    let path = path.unwrap_or_default();
    let folders = absolute_folders(&path);
    let path = env::join_paths(folders).ok().filter(|it| !it.is_empty());
    // An empty `PATH` means the working directory, and so does a missing one to some shells.
    command.env("PATH", path.unwrap_or_else(|| "/usr/bin:/bin".into()));
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_withheld_in_any_case_unless_the_spec_sets_them() {
        let secrets = [
            "OPENAI_API_KEY",
            "db_password",
            "MySecret",
            "TOKENS",
            "LLM_AUTH",
        ];
        let names = secrets.into_iter().chain(["PATH", "GIT_CONFIG_COUNT"]);
        let spec = CommandSpec {
            program: "program",
            args: &[],
            env: vec![("TOKENS".into(), "own".into())],
            cwd: Path::new("/"),
            key_variables: &["LLM_AUTH".to_owned()],
        };

        let command = spec.command(&[], names.clone().map(|name| (name.into(), "/1".into())));

        let withheld: Vec<_> = names.filter(|name| spec.withholds(name.as_ref())).collect();
        assert_eq!(withheld, secrets);
        let passed: Vec<_> = command.as_std().get_envs().collect();
        let expected = [("PATH", "/1"), ("TOKENS", "own")];
        assert_eq!(
            passed,
            expected.map(|(name, value)| (name.as_ref(), Some(value.as_ref())))
        );
    }
}
