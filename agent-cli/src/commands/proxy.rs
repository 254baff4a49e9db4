//! `agent proxy`: the daemon's socket on stdin and stdout, as for `ssh HOST agent proxy`.

use std::{
    io::{self, Read, Write},
    net::Shutdown,
};

use anyhow::Result;
use protocol::Locations;

use crate::client::{Client, start};

pub async fn run(locations: &Locations) -> Result<()> {
    // The handshake replaces an idle daemon of another build, and checks whose socket it is.
    drop(Client::connect_or_start(locations).await?);
    let socket = start::connect_or_start(locations)?;
    let sender = socket.try_clone()?;
    std::thread::spawn(move || {
        let _ = relay(io::stdin(), &sender);
        sender.shutdown(Shutdown::Write)
    });
    Ok(tokio::task::spawn_blocking(move || relay(&socket, io::stdout())).await??)
}

/// Not `io::copy`: it splices, which holds a pipe's lock while it waits and so blocks the reader.
fn relay(mut from: impl Read, mut to: impl Write) -> io::Result<()> {
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = from.read(&mut buffer)? {
        to.write_all(&buffer[..count])?;
    }
    to.flush()
}
