//! Checks, before anything starts, that this machine can drive Zed.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Each program, with its package in Debian and Ubuntu.
const PROGRAMS: [(&str, &str); 6] = [
    ("unshare", "util-linux"),
    ("ip", "iproute2"),
    ("Xvfb", "xvfb"),
    ("openbox", "openbox"),
    ("xdotool", "xdotool"),
    ("import", "imagemagick"),
];

/// The editor itself. The `zed` command only starts it, or talks to one that runs already.
pub(super) fn editor(path: &Path) -> Result<PathBuf> {
    let found = path.canonicalize().ok().filter(|it| it.is_file());
    let found = found.with_context(|| {
        let path = path.display();
        format!("--zed {path} is not a file; give the path of `zed` or `zed-editor`")
    })?;
    let beside = ["../libexec/zed-editor", "../lib/zed/zed-editor"];
    let mut beside = beside.iter().map(|it| found.with_file_name(it));
    let editor = beside.find_map(|it| it.canonicalize().ok());
    Ok(editor.unwrap_or(found))
}

pub(super) fn check_tools() -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "--zed works only on Linux");
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    check(&folders, Path::new("/usr/share/vulkan/icd.d"))
}

fn check(path: &[PathBuf], vulkan_drivers: &Path) -> Result<()> {
    let is_missing =
        |(program, _): &(&str, &str)| !path.iter().any(|it| it.join(program).is_file());
    let mut missing: Vec<_> = PROGRAMS.into_iter().filter(is_missing).collect();
    let mut drivers = fs::read_dir(vulkan_drivers).into_iter().flatten().flatten();
    if !drivers.any(|it| it.file_name().to_string_lossy().starts_with("lvp_icd")) {
        missing.push(("the lavapipe Vulkan driver", "mesa-vulkan-drivers"));
    }
    let (names, packages): (Vec<_>, Vec<_>) = missing.into_iter().unzip();
    ensure!(
        names.is_empty(),
        "--zed needs {}. On Debian or Ubuntu: apt-get install {}",
        names.join(", "),
        packages.join(" ")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn one_message_names_all_that_is_missing() {
        let scratch = Scratch::new().unwrap();
        let install = |files: &[&str]| {
            for file in files {
                scratch.write(file, "").unwrap();
            }
            check(&[scratch.path("bin")], &scratch.path("icd"))
        };
        let error = install(&[
            "bin/unshare",
            "bin/ip",
            "bin/openbox",
            "bin/xdotool",
            "icd/intel_icd.json",
        ]);
        assert_eq!(
            error.unwrap_err().to_string(),
            "--zed needs Xvfb, import, the lavapipe Vulkan driver. \
             On Debian or Ubuntu: apt-get install xvfb imagemagick mesa-vulkan-drivers"
        );
        install(&["bin/Xvfb", "bin/import", "icd/lvp_icd.x86_64.json"]).unwrap();
    }

    #[test]
    fn the_zed_command_leads_to_its_editor() {
        let scratch = Scratch::new().unwrap();
        let command = scratch.write("zed.app/bin/zed", "").unwrap();
        let real = scratch.write("zed.app/libexec/zed-editor", "").unwrap();
        assert_eq!(editor(&command).unwrap(), real);
        assert_eq!(editor(&real).unwrap(), real);
        assert!(editor(&scratch.path("zed.app")).is_err());
    }
}
