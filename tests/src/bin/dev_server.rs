//! Stands in for a dev server: it writes its port to the file `port`, and greets each connection.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};

fn main() -> io::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    std::fs::write("port", listener.local_addr()?.port().to_string())?;
    writeln!(io::stdout(), "listening")?;
    for socket in listener.incoming() {
        writeln!(io::stdout(), "served a request")?;
        writeln!(socket?, "hello from the server")?;
    }
    Ok(())
}
