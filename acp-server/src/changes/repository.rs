//! Reads the user's repository, and makes git folders of our own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use bstr::{ByteSlice, ByteVec};

use super::error::{At, Result};
use super::files;
use super::git::{Git, both, items};
use crate::os::repository::{is_repository, top_of};

/// Files keep the bytes that they have on the disk, and no `.gitattributes` hides a diff.
pub(super) const RAW_BYTES: &str = "* -text -filter -ident -working-tree-encoding !eol !diff\n";
const SETTINGS: &str = r"^(user\.(name|email)|core\.excludesfile|extensions\.objectformat)$";

/// The repository that holds a workspace.
#[derive(Debug)]
pub(super) struct Repository {
    git: Git,
    /// The folder that all its worktrees share.
    common: PathBuf,
    settings: HashMap<String, String>,
}

/// The folder whose files a copy holds: the top of the repository that has `cwd`, or else `cwd`.
pub(super) fn root_of(cwd: &Path) -> Result<PathBuf> {
    let cwd = cwd.canonicalize().at(cwd)?;
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let Some(top) = top_of(&cwd, home.as_deref()) else {
        return Ok(cwd);
    };
    let is_ignored = match files::name_of(top, &cwd) {
        Some(name) => {
            let path = [b"./", &name[..], b"/\0"].concat();
            let args = ["check-ignore", "-z", "--stdin"];
            Git::users(top).query(&args, &path)?.status.success()
        }
        None => false,
    };
    Ok(if is_ignored { &cwd } else { top }.to_owned())
}

impl Repository {
    /// `None` if `root` is no repository.
    pub(super) fn at(root: &Path) -> Result<Option<Self>> {
        if !is_repository(root) {
            return Ok(None);
        }
        let git = Git::users(root);
        let (common, settings) = both(
            || git.run(&["rev-parse", "--path-format=absolute", "--git-common-dir"]),
            || git.query(&["config", "-z", "--get-regexp", SETTINGS], b""),
        )?;
        let settings = items(&settings.stdout).filter_map(|item| {
            let (key, value) = item.to_str().ok()?.split_once('\n')?;
            Some((key.to_owned(), value.to_owned()))
        });
        let common = common.strip_suffix(b"\n").unwrap_or(&common);
        Ok(Some(Self {
            common: common.to_path_lossy().into_owned(),
            settings: settings.collect(),
            git,
        }))
    }

    pub(super) fn objects(&self) -> PathBuf {
        self.common.join("objects")
    }

    pub(super) fn object_format(&self) -> Option<&str> {
        self.settings.get("extensions.objectformat").map(|it| &**it)
    }

    /// The ignore rules that are in no `.gitignore`.
    pub(super) fn excludes(&self) -> Vec<u8> {
        let own = self.settings.get("core.excludesfile").map(|path| {
            let in_home = path.strip_prefix("~/").zip(std::env::home_dir());
            in_home.map_or_else(|| path.into(), |(rest, home)| home.join(rest))
        });
        let paths = own.into_iter().chain([self.common.join("info/exclude")]);
        let texts = paths.filter(|it| it.is_file()).flat_map(std::fs::read);
        bstr::join("\n", texts)
    }

    /// Gives the git folder `dir` this repository's refs and author.
    /// Returns the commit of HEAD, if there is one.
    pub(super) fn share_history(&self, dir: &Path) -> Result<Option<String>> {
        let refs = self.git.query(&["show-ref", "--head"], b"")?.stdout;
        let (head, refs): (Vec<_>, Vec<_>) =
            (refs.lines_with_terminator()).partition(|line| line.ends_with(b" HEAD\n"));
        let refs = refs
            .into_iter()
            .filter(|it| !it.ends_with(b" refs/stash\n"));
        files::write(&dir.join("packed-refs"), bstr::concat(refs))?;
        let shallow = files::read(&self.common.join("shallow"))?;
        if !shallow.is_empty() {
            files::write(&dir.join("shallow"), shallow)?;
        }
        for key in ["name", "email"] {
            if let Some(value) = self.settings.get(&format!("user.{key}")) {
                let value = value.replace('\\', r"\\").replace('"', "\\\"");
                let line = format!("[user]\n{key} = \"{}\"\n", value.replace('\n', r"\n"));
                files::append(&dir.join("config"), line)?;
            }
        }
        let commit = head.first().and_then(|line| line.fields().next());
        Ok(commit.map(|it| it.to_str_lossy().into_owned()))
    }
}

/// What a git folder of ours is made with.
pub(super) struct GitFolder<'a> {
    pub(super) object_format: Option<&'a str>,
    /// The objects that it may borrow.
    pub(super) alternate: Option<PathBuf>,
    pub(super) excludes: Vec<u8>,
    pub(super) config: &'a str,
}

impl GitFolder<'_> {
    /// Makes or updates the folder. `git init` would copy the user's hooks into it.
    pub(super) fn write(self, dir: &Path) -> Result<()> {
        let format = self.object_format.unwrap_or("sha1");
        let config = format!(
            "[core]\nrepositoryformatversion = 1\nfilemode = {}\n[extensions]\nobjectformat = {format}\n{}",
            cfg!(unix),
            self.config
        );
        for folder in ["refs/heads", "objects/pack"] {
            std::fs::create_dir_all(dir.join(folder)).at(dir)?;
        }
        let alternate = self.alternate.unwrap_or_default();
        for (name, bytes) in [
            ("config", config.as_bytes()),
            ("info/attributes", RAW_BYTES.as_bytes()),
            ("info/exclude", &self.excludes),
            ("objects/info/alternates", &Vec::from_path_lossy(&alternate)),
            ("HEAD", b"ref: refs/heads/main\n"),
        ] {
            let path = dir.join(name);
            if files::read(&path)? != bytes {
                files::write(&path, bytes)?;
            }
        }
        Ok(())
    }
}
