//! A virtual X display that runs Zed, with keyboard and mouse input and screenshots.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{DESKTOP_LOG, settings};
use crate::isolation::LOOPBACK_UP;
use crate::poll::within;

const WIDTH: &str = "1100";
const HEIGHT: &str = "900";

/// Zed draws on the CPU here, and can be seconds behind on a busy machine.
pub(super) const PATIENCE: Duration = Duration::from_secs(90);
const FRAME: Duration = Duration::from_millis(1500);

/// Its programs run until the PID namespace ends.
#[derive(Debug)]
pub(super) struct Desktop {
    display: String,
    out: PathBuf,
}

impl Desktop {
    pub(super) fn start(zed: &Path, scratch: &Path, out: &Path) -> Result<Self> {
        // The X server listens only on an abstract socket, which is private to
        // the network namespace. A client falls back on the socket file of the
        // same number, so that must not be a real display's.
        let is_free = |number: &u32| !Path::new(&format!("/tmp/.X11-unix/X{number}")).exists();
        let number = (100..1000).find(is_free).context("no display is free")?;
        let desktop = Self {
            display: format!(":{number}"),
            out: out.to_owned(),
        };
        let log = File::create(out.join(DESKTOP_LOG))?;
        desktop.run("ip", &LOOPBACK_UP)?;

        let mut screen = Command::new("Xvfb");
        screen.args([
            &desktop.display,
            "-screen",
            "0",
            &format!("{WIDTH}x{HEIGHT}x24"),
        ]);
        screen.args([
            "-nolock",
            "-noreset",
            "-nolisten",
            "tcp",
            "-nolisten",
            "unix",
        ]);
        // Offered Composite, Zed takes a visual with alpha, and lavapipe draws that black.
        desktop.spawn(screen.args(["-extension", "Composite"]), &log)?;
        let is_up = within(PATIENCE, || desktop.xdotool(&["getmouselocation"]).is_ok());
        ensure!(is_up, "Xvfb did not start");
        desktop.spawn(&mut Command::new("openbox"), &log)?;

        let mut editor = Command::new(zed);
        editor
            .arg("--user-data-dir")
            .arg(scratch.join(settings::FOLDER));
        editor.arg(scratch.join("workspace"));
        editor.env("XDG_RUNTIME_DIR", scratch);
        // In the user namespace everyone is root.
        editor.env("ZED_ALLOW_ROOT", "true");
        editor.env("ZED_ALLOW_EMULATED_GPU", "1");
        desktop.spawn(&mut editor, &File::create(scratch.join(settings::PRINTED))?)?;
        desktop.fill_with_zed()?;
        Ok(desktop)
    }

    fn fill_with_zed(&self) -> Result<()> {
        let find = ["search", "--onlyvisible", "--class", "zed"];
        let arrange = [
            "windowmove",
            "0",
            "0",
            "windowsize",
            WIDTH,
            HEIGHT,
            "windowactivate",
        ];
        let command = [&find[..], &arrange].concat();
        ensure!(
            within(PATIENCE, || self.xdotool(&command).is_ok()),
            "Zed opened no window"
        );
        Ok(())
    }

    pub(super) fn press(&self, key: &str) -> Result<()> {
        self.xdotool(&["key", key])
    }

    /// Types `text`, lets Zed catch up, and presses Return.
    pub(super) fn enter(&self, text: &str) -> Result<()> {
        self.xdotool(&["type", "--delay", "20", "--", text])?;
        self.settle()?;
        self.press("Return")
    }

    pub(super) fn click(&self, (x, y): (u32, u32)) -> Result<()> {
        // Zed takes a click only on what it has seen the pointer reach.
        self.xdotool(&["mousemove", &x.to_string(), &y.to_string()])?;
        thread::sleep(FRAME);
        self.xdotool(&["click", "1"])
    }

    /// Saves the picture once it has settled.
    pub(super) fn photograph(&self, name: &str) -> Result<()> {
        Ok(fs::write(self.out.join(name), self.settle()?)?)
    }

    /// Waits for the picture to stop changing, or for a while if a spinner turns, and gives it.
    pub(super) fn settle(&self) -> Result<Vec<u8>> {
        let mut last = Vec::new();
        for _ in 0..10 {
            thread::sleep(FRAME);
            let picture = self.run("import", &["-silent", "-window", "root", "-strip", "png:-"])?;
            if picture == last {
                break;
            }
            last = picture;
        }
        Ok(last)
    }

    fn xdotool(&self, args: &[&str]) -> Result<()> {
        self.run("xdotool", args).map(drop)
    }

    fn run(&self, program: &str, args: &[&str]) -> Result<Vec<u8>> {
        let output = Command::new(program)
            .args(args)
            .env("DISPLAY", &self.display)
            .output();
        let output = output.with_context(|| format!("cannot start {program}"))?;
        if !output.status.success() {
            bail!(
                "{program} failed: {}",
                String::from_utf8_lossy(&output.stderr).trim()
            );
        }
        Ok(output.stdout)
    }

    fn spawn(&self, command: &mut Command, log: &File) -> Result<()> {
        let child = command
            .env("DISPLAY", &self.display)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log.try_clone()?)
            .spawn();
        let program = command.get_program().display();
        child
            .map(drop)
            .with_context(|| format!("cannot start {program}"))
    }
}
