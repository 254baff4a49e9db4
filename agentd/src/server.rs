//! The life of the daemon's process: start, accept, and stop.

use std::{fs::File, io::Write, sync::Arc, time::Duration};

use anyhow::Result;
use protocol::Locations;
use rustix::{fs::Mode, stdio};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::{
    daemon::{
        Daemon, log,
        socket::{self, Socket},
    },
    rpc,
};

const MAX_WORKERS: usize = 4;
/// How long runs get to end, and then clients to hear of it.
const RUNS_PATIENCE: Duration = Duration::from_secs(5);
const EVENTS_PATIENCE: Duration = Duration::from_millis(500);

pub fn run(is_auto_started: bool) -> Result<()> {
    if is_auto_started {
        detach()?;
    }
    reset_signals();
    let activated = listenfd::ListenFd::from_env().take_unix_listener(0)?;
    let locations = Locations::from_environment()?.with_usable_socket();
    let lock = socket::take_lock(&locations)?;
    log::start(&locations.log(), !is_auto_started);
    let daemon = Daemon::open(locations)?;
    let workers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let served = runtime.block_on(runtime.spawn(async move {
        let socket = Socket::open(&daemon.shared.locations.socket, activated)?;
        socket.announce(&lock);
        stop_on_signals(&daemon.stopping)?;
        report_ready(is_auto_started)?;
        serve(&daemon, socket, is_auto_started).await;
        // The lock must outlive everything else, and goes with the process.
        std::mem::forget(lock);
        Ok(())
    }));
    runtime.shutdown_timeout(EVENTS_PATIENCE);
    served?
}

/// Lets go of the terminal, files and umask of whoever started this process.
fn detach() -> Result<()> {
    rustix::process::setsid()?;
    rustix::process::umask(Mode::from_raw_mode(0o022));
    #[expect(unsafe_code, reason = "nothing in this process has opened a file yet")]
    unsafe {
        close_fds::close_open_fds(3, &[]);
    }
    Ok(())
}

/// A signal that the starter ignores would stay ignored in every client's tools, and with SIGCHLD
/// no exit code could be read at all.
fn reset_signals() {
    use libc::{SIGALRM, SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2};
    for signal in [SIGALRM, SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU, SIGUSR1, SIGUSR2] {
        #[expect(unsafe_code, reason = "this installs no handler, and replaces none")]
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
        }
    }
}

fn report_ready(is_auto_started: bool) -> Result<()> {
    if is_auto_started {
        // The client may be gone by now, and others may be waiting all the same.
        let _ = std::io::stdout().write_all(b"ready\n");
        let null = File::options().write(true).open("/dev/null")?;
        stdio::dup2_stdout(&null)?;
        stdio::dup2_stderr(&null)?;
    }
    Ok(sd_notify::notify(&[sd_notify::NotifyState::Ready])?)
}

/// Handling a signal also keeps tools from inheriting the starter's choice to ignore it.
fn stop_on_signals(stopping: &CancellationToken) -> Result<()> {
    use SignalKind as Kind;
    for kind in [Kind::terminate(), Kind::interrupt(), Kind::hangup(), Kind::quit()] {
        let (mut signal, stopping) = (signal(kind)?, stopping.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stopping.cancel();
        });
    }
    // A write past a file size limit should fail like one to a full disk, not kill the daemon.
    drop(signal(Kind::from_raw(libc::SIGXFSZ))?);
    Ok(())
}

async fn serve(daemon: &Arc<Daemon>, mut socket: Socket, is_auto_started: bool) {
    tracing::info!(version = protocol::VERSION, socket = %socket.path.display(), "started");
    let methods = rpc::methods(daemon.clone());
    let finished = CancellationToken::new();
    let mut housekeeping = daemon.housekeeping();
    let mut was_deleted = false;
    loop {
        tokio::select! {
            () = daemon.stopping.cancelled() => break,
            stream = socket.accept() => {
                housekeeping.note_use();
                let closed = daemon.stopping.child_token();
                let connection = rpc::Connection { closed, socket: socket.path.clone() };
                daemon.connections.spawn(rpc::serve(stream, methods.clone(), connection, finished.clone()));
            }
            () = housekeeping.tick() => {
                was_deleted |= socket.was_deleted();
                let is_unwanted = is_auto_started && (was_deleted || housekeeping.has_idled_long());
                if is_unwanted && daemon.stop(true).is_ok() {
                    break;
                }
                // A daemon that must go on has to be reachable, unless its whole home is gone.
                if socket.was_deleted() && daemon.shared.locations.daemon_lock().exists()
                    && !socket.path.exists()
                    && let Ok(bound) = Socket::bind(&socket.path)
                {
                    socket = bound;
                }
            }
        }
    }
    drop(socket);
    wind_down(daemon, &finished).await;
}

async fn wind_down(daemon: &Daemon, finished: &CancellationToken) {
    let _ = sd_notify::notify(&[sd_notify::NotifyState::Stopping]);
    let had_runs = !daemon.runs.is_empty();
    daemon.runs.close();
    daemon.connections.close();
    let _ = tokio::time::timeout(RUNS_PATIENCE, daemon.runs.wait()).await;
    if had_runs {
        let _ = tokio::time::timeout(EVENTS_PATIENCE, daemon.connections.wait()).await;
    }
    daemon.shared.mcp.stop_all().await;
    finished.cancel();
    let _ = tokio::time::timeout(EVENTS_PATIENCE, daemon.connections.wait()).await;
    if let Err(error) = daemon.sessions().store.flush() {
        tracing::error!("cannot flush the store: {error:#}");
    }
    tracing::info!("stopped");
}
