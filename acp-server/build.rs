//! On Linux, has the linker lay out a release build so that starting it touches few pages.
//! Those pages are most of the start-up time, and of the idle memory.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=start.ld");
    let is_native = var("HOST") == var("TARGET");
    if var("PROFILE") != "release" || var("CARGO_CFG_TARGET_OS") != "linux" || !is_native {
        return;
    }
    // Cargo corrects this path, and not the package's, when the checkout is moved.
    let script = format!("{}/start.ld", var("OUT_DIR"));
    // If this fails, so does the probe.
    _ = fs::copy("start.ld", &script);
    for argument in [
        // The code that runs at the start, in one place.
        format!("-T{script}"),
        // A table of relocations that is a fiftieth of the size.
        "-Wl,-z,pack-relative-relocs".to_owned(),
    ] {
        if works(&argument) {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}

/// Whether a program links and runs with it. Not every linker or C library knows these.
fn works(argument: &str) -> bool {
    let folder = Path::new(&var("OUT_DIR")).to_owned();
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
    let mut rustc = Command::new(var("RUSTC"));
    let flags = var("CARGO_ENCODED_RUSTFLAGS");
    rustc.args(flags.split('\x1f').filter(|it| !it.is_empty()));
    rustc.args(env::var_os("RUSTC_LINKER").map(|it| OsString::from_iter(["-Clinker=".into(), it])));
    rustc.arg(format!("-Clink-arg={argument}"));
    rustc.arg(&source).arg("-o").arg(&program);
    let succeeds = |command: &mut Command| command.output().is_ok_and(|it| it.status.success());
    fs::write(&source, r#"fn main() { println!("linked") }"#).is_ok()
        && succeeds(&mut rustc)
        && succeeds(&mut Command::new(&program))
}

fn var(name: &str) -> String {
    env::var(name).unwrap_or_default()
}
