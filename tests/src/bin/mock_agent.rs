//! A program whose standard streams a test controls, over the socket that its argument names.
//!
//! It sends the test its folder and variables, then each line of its input, then `"eof"`.
//! The first byte of a line from the test says what to do with the rest.

#[cfg(not(unix))]
fn main() {}

#[cfg(unix)]
fn main() -> std::io::Result<()> {
    use std::fs::File;
    use std::io::{BufRead, BufReader, Write, stderr, stdin, stdout};
    use std::os::unix::net::UnixStream;
    use std::{env, io, process, thread};

    let mut socket = UnixStream::connect(env::args_os().nth(1).unwrap_or_default())?;
    let commands = BufReader::new(socket.try_clone()?);
    let variables: serde_json::Value = env::vars().collect();
    let hello = serde_json::json!({"cwd": env::current_dir()?, "env": variables});
    writeln!(socket, "{hello}")?;
    thread::spawn(move || {
        for line in stdin().lines() {
            let line = line? + "\n";
            // Only the thread that reads can close the input without racing a read.
            if line.contains(r#""session/new""#) && env::var_os("MOCK_AGENT_CLOSES_STDIN").is_some()
            {
                nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
                return socket.write_all(line.as_bytes());
            }
            socket.write_all(line.as_bytes())?;
        }
        writeln!(socket, r#""eof""#)?;
        if env::var_os("MOCK_AGENT_IGNORES_EOF").is_none() {
            process::exit(0);
        }
        io::Result::Ok(())
    });
    for command in commands.split(b'\n') {
        let command = [command?, vec![b'\n']].concat();
        match command.split_at(1) {
            (b">", line) => stdout().write_all(line)?,
            (b"!", line) => stderr().write_all(line)?,
            (b"~", _) => loop {
                stdout().write_all(&[b'x'; 65536])?;
            },
            (b"-", _) => nix::unistd::dup2_stdout(File::open("/dev/null")?)?,
            (_, code) => process::exit(String::from_utf8_lossy(code).trim().parse().unwrap_or(1)),
        }
    }
    Ok(())
}
