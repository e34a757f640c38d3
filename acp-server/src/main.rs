//! The `acp-server` binary.

fn main() -> std::process::ExitCode {
    acp_server::cli::main()
}
