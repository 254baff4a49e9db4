//! `agent daemon`.

use std::{fs::File, io};

use anyhow::{Context, Result};
use protocol::{Locations, api::Stop};
use serde_json::json;

use crate::{
    cli::{DaemonCommand, Format},
    client::{Client, start},
    invocation::Invocation,
    output,
};

pub async fn run(invocation: &Invocation, command: DaemonCommand) -> Result<()> {
    let locations = &invocation.locations;
    match command {
        DaemonCommand::Start => describe(&invocation.connect().await?, invocation.format),
        DaemonCommand::Status => {
            let stream = start::connect(locations)?;
            let stream = stream.context("no daemon is running; `agent daemon start` starts one")?;
            describe(&Client::greet(stream).await?, invocation.format)
        }
        DaemonCommand::Stop => stop(locations).await,
        DaemonCommand::Logs => {
            for path in [locations.log().with_added_extension("1"), locations.log()] {
                if let Ok(mut log) = File::open(path) {
                    io::copy(&mut log, &mut io::stdout())?;
                }
            }
            Ok(())
        }
    }
}

fn describe(client: &Client, format: Format) -> Result<()> {
    let protocol::api::Identity { pid, version, socket, .. } = &client.daemon;
    match format {
        Format::Text => output::line(format_args!(
            "agentd {version} is running: pid {pid}, socket {}",
            socket.display()
        )),
        _ => output::json(&json!({"pid": pid, "version": version, "socket": socket})),
    }
}

async fn stop(locations: &Locations) -> Result<()> {
    let Some(stream) = start::connect(locations)? else {
        output::note("no daemon is running");
        return Ok(());
    };
    let client = Client::greet(stream).await?;
    // The daemon may be gone before its reply is.
    let _ = client.call(Stop { if_idle: false }).await;
    let pid = client.daemon.pid;
    drop(client);
    start::wait_for_exit(pid, locations).await
}
