//! The entry point of `cargo xtask`.

use std::process::ExitCode;

#[cfg(unix)]
fn main() -> ExitCode {
    xtask::cli::main()
}

#[cfg(not(unix))]
fn main() -> ExitCode {
    eprintln!("error: cargo xtask runs only on Unix");
    ExitCode::FAILURE
}
