//! Holding the terminal: its modes, its keys and the signals that end the UI. The modes are put
//! back however the UI ends, and nothing waits for the terminal to answer a query.

use std::{
    io,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Context, Result, ensure};
use crossterm::{
    cursor::Show,
    event::{
        DisableBracketedPaste, EnableBracketedPaste, Event, EventStream, KeyboardEnhancementFlags,
        PopKeyboardEnhancementFlags, PushKeyboardEnhancementFlags,
    },
    execute,
    terminal::{disable_raw_mode, enable_raw_mode},
};
use futures_util::StreamExt;
use ratatui::layout::Size;
use rustix::event::{PollFd, PollFlags, poll};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

static IS_HELD: AtomicBool = AtomicBool::new(false);

pub struct Terminal {
    /// `None` while another program has the terminal.
    events: Option<EventStream>,
    closed: CancellationToken,
    interrupt: Signal,
    hangup: Signal,
    quit: Signal,
    terminate: Signal,
}

impl Terminal {
    pub fn open() -> Result<Self> {
        static PANIC_HOOK: Once = Once::new();
        PANIC_HOOK.call_once(|| {
            let report = std::panic::take_hook();
            std::panic::set_hook(Box::new(move |panic| {
                release();
                report(panic);
            }));
        });
        let terminal = Self {
            events: None,
            closed: watch_for_close(),
            interrupt: signal(SignalKind::interrupt())?,
            hangup: signal(SignalKind::hangup())?,
            quit: signal(SignalKind::quit())?,
            terminate: signal(SignalKind::terminate())?,
        };
        hold().context("cannot set up the terminal; use -p for a run without one")?;
        Ok(terminal)
    }

    /// Whole lines that were typed before the UI started. The terminal has turned their Enter
    /// into a line feed, which would be read as Ctrl-J.
    pub fn typed_ahead() -> String {
        // Until raw mode is on, only whole lines count as waiting.
        let (mut typed, mut line) = (Vec::new(), [0; 4096]);
        while let Ok(1..) = rustix::io::ioctl_fionread(io::stdin())
            && let Ok(count @ 1..) = rustix::io::read(io::stdin(), &mut line)
        {
            typed.extend_from_slice(&line[..count]);
        }
        String::from_utf8_lossy(&typed).into_owned()
    }

    /// A terminal that has been given no size gets the classic one.
    pub fn size() -> Size {
        let size = rustix::termios::tcgetwinsize(io::stdout()).ok();
        let size = size.filter(|size| size.ws_col > 0 && size.ws_row > 0);
        size.map_or(Size::new(80, 24), |size| Size::new(size.ws_col, size.ws_row))
    }

    /// `None` once the terminal is gone or a signal says to end. It is safe to use in `select!`.
    pub async fn next(&mut self) -> Option<Event> {
        tokio::select! {
            event = self.events.get_or_insert_default().next() => return event?.ok(),
            () = self.closed.cancelled() => {}
            _ = self.interrupt.recv() => {}
            _ = self.hangup.recv() => {}
            _ = self.quit.recv() => {}
            _ = self.terminate.recv() => {}
        }
        None
    }

    /// Stops this job, and returns when the shell continues it.
    pub async fn suspend(&mut self) -> Result<()> {
        let stop =
            async { rustix::process::kill_current_process_group(rustix::process::Signal::TSTP) };
        Ok(self.lend(stop).await??)
    }

    /// Lets the user edit `draft` in their own editor.
    pub async fn edit(&mut self, draft: &str) -> Result<String> {
        let file = tempfile::Builder::new().prefix("prompt-").suffix(".md").tempfile()?;
        std::fs::write(&file, draft)?;
        // As git does: the variable may hold arguments.
        let mut editor = tokio::process::Command::new("/bin/sh");
        editor.args(["-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$1"'"#, "sh"]).arg(file.path());
        let status = self.lend(async { editor.status().await }).await??;
        ensure!(
            status.success(),
            "the editor failed ({status}), so the draft is unchanged; check $VISUAL and $EDITOR"
        );
        let bytes = std::fs::read(&file).context("cannot read the edited draft")?;
        Ok(encoding_rs::UTF_8.decode(&bytes).0.trim_end().replace("\r\n", "\n"))
    }

    async fn lend<T>(&mut self, work: impl Future<Output = T>) -> Result<T> {
        self.events = None;
        release();
        let outcome = work.await;
        // A Ctrl-C in the meantime was meant for the other program.
        self.interrupt = signal(SignalKind::interrupt())?;
        hold()?;
        Ok(outcome)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        release();
    }
}

/// A terminal that does not control this process closes without a signal.
fn watch_for_close() -> CancellationToken {
    let closed = CancellationToken::new();
    let token = closed.clone();
    std::thread::spawn(move || {
        let stdin = io::stdin();
        let mut watched = [PollFd::new(&stdin, PollFlags::empty())];
        let _ = rustix::io::retry_on_intr(|| poll(&mut watched, None));
        if watched[0].revents().contains(PollFlags::HUP) {
            token.cancel();
        }
    });
    closed
}

fn hold() -> io::Result<()> {
    enable_raw_mode()?;
    IS_HELD.store(true, Ordering::Relaxed);
    // This is what tells Shift-Enter from Enter. A terminal that does not know it ignores it.
    let keys = PushKeyboardEnhancementFlags(KeyboardEnhancementFlags::DISAMBIGUATE_ESCAPE_CODES);
    execute!(io::stdout(), EnableBracketedPaste, keys)
}

fn release() {
    if IS_HELD.swap(false, Ordering::Relaxed) {
        let _ = execute!(io::stdout(), PopKeyboardEnhancementFlags, DisableBracketedPaste, Show);
        let _ = disable_raw_mode();
    }
}

#[cfg(test)]
mod tests {
    use std::{env, process::Command};

    use super::*;

    /// No input is known to make the UI panic, so the test runs itself on a terminal and does.
    #[tokio::test]
    async fn a_panic_is_reported_on_a_restored_terminal() {
        const IS_CHILD: &str = "PANICS_ON_A_TERMINAL";
        if env::var_os(IS_CHILD).is_some() {
            let _terminal = Terminal::open().unwrap();
            execute!(io::stdout(), crossterm::cursor::Hide).unwrap();
            panic!("first line\nsecond line");
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--nocapture", "a_panic_is_reported"]).env(IS_CHILD, "1").current_dir("/");

        let mut child = testkit::Terminal::start(&command, 80, 50);

        assert_eq!(child.finish(), 101);
        assert!(child.is_restored());
        // In raw mode, a line would start where the last one ended.
        assert!(child.rows().contains(&"second line".into()), "{:#?}", child.rows());
    }
}
