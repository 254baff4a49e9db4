//! A program in a real pseudo-terminal, and the screen that a user would see. Like a bare
//! pseudo-terminal, it answers no query.

use std::{
    io::{Read, Write},
    num::NonZeroU16,
    process::Command,
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::{DEADLINE, World, wait_until};

const SCROLLBACK_ROWS: usize = 10_000;

/// The program is killed if the test ends first.
pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    display: Arc<(Mutex<Display>, Condvar)>,
}

struct Display {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    is_closed: bool,
}

impl World {
    /// Runs `agent` on a terminal of 80 columns and 24 rows.
    pub fn terminal(&self, arguments: &[&str]) -> Terminal {
        Terminal::start(&self.command(arguments), 80, 24)
    }
}

impl Terminal {
    /// The program gets only the variables that were set on `command`, and `TERM`.
    pub fn start(command: &Command, columns: u16, rows: u16) -> Self {
        let mut program = CommandBuilder::new(command.get_program());
        program.args(command.get_args());
        program.cwd(command.get_current_dir().expect("a working directory"));
        program.env_clear();
        program.env("TERM", "xterm-256color");
        for (name, value) in command.get_envs() {
            value.into_iter().for_each(|value| program.env(name, value));
        }
        let pty = native_pty_system().openpty(size(columns, rows)).unwrap();
        let parser = vt100::Parser::new(cells(rows), cells(columns), SCROLLBACK_ROWS);
        let display = Display { parser, bytes: Vec::new(), is_closed: false };
        let display = Arc::new((Mutex::new(display), Condvar::new()));
        let (mut reader, shared) = (pty.master.try_clone_reader().unwrap(), display.clone());
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let mut display = shared.0.lock().unwrap();
                display.parser.process(&buffer[..count]);
                display.bytes.extend(&buffer[..count]);
                shared.1.notify_all();
            }
            shared.0.lock().unwrap().is_closed = true;
            shared.1.notify_all();
        });
        let child = pty.slave.spawn_command(program).unwrap();
        Self { keyboard: pty.master.take_writer().unwrap(), master: pty.master, child, display }
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn keys(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn paste(&mut self, text: &str) -> &mut Self {
        self.keys(&format!("\x1b[200~{text}\x1b[201~"))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        let mut display = self.display();
        display.parser.set_size(cells(rows), cells(columns));
        self.master.resize(size(columns, rows)).unwrap();
    }

    /// Waits until `text` is on the screen.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen| screen.contents().contains(text))
    }

    /// Waits until `text` is not on the screen.
    #[track_caller]
    pub fn loses(&mut self, text: &str) -> &mut Self {
        self.until(&format!("no {text}"), |screen| !screen.contents().contains(text))
    }

    /// Waits for a whole frame of which `holds` is true.
    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let is_met = |display: &Display| display.is_whole() && holds(display.parser.screen());
        let waits = |display: &mut Display| !is_met(display) && !display.is_closed;
        let (display, _) =
            self.display.1.wait_timeout_while(self.display(), DEADLINE, waits).unwrap();
        let (is_met, shown) = (is_met(&display), display.parser.screen().contents());
        drop(display);
        assert!(is_met, "waited for {what:?}, and the screen is:\n{shown}");
        self
    }

    pub fn screen(&self) -> vt100::Screen {
        self.display().parser.screen().clone()
    }

    pub fn shows(&self, text: &str) -> bool {
        self.display().parser.screen().contents().contains(text)
    }

    /// The rows of the scrollback and the screen.
    pub fn rows(&self) -> Vec<String> {
        let mut screen = self.screen();
        screen.set_scrollback(usize::MAX);
        let mut rows = Vec::new();
        for offset in (1..=screen.scrollback()).rev() {
            screen.set_scrollback(offset);
            rows.extend(screen.rows(0, u16::MAX).next());
        }
        screen.set_scrollback(0);
        rows.extend(screen.rows(0, u16::MAX));
        rows.iter().map(|row| row.trim_end().to_owned()).collect()
    }

    /// The first cell of `text`, which is on the screen in a row without wide characters.
    #[track_caller]
    pub fn cell(&self, text: &str) -> vt100::Cell {
        let screen = self.screen();
        let place =
            |(row, line): (usize, String)| Some((row, line[..line.find(text)?].chars().count()));
        let (row, column) = screen.rows(0, u16::MAX).enumerate().find_map(place).expect(text);
        screen.cell(row as u16, column as u16).unwrap().clone()
    }

    /// All that the program has written.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.display().bytes).into_owned()
    }

    /// Whether keys go straight to the program.
    pub fn is_raw(&self) -> bool {
        !format!("{:?}", self.master.get_termios().unwrap().local_flags).contains("ICANON")
    }

    /// Whether every mode is as a shell would want it.
    pub fn is_restored(&self) -> bool {
        let (screen, output) = (self.screen(), self.output());
        let last_is = |on, off| output.rfind(on) > output.rfind(off);
        let left_on = [
            self.is_raw(),
            screen.hide_cursor(),
            screen.bracketed_paste(),
            last_is("\x1b[>1u", "\x1b[<1u"),
            last_is("\x1b[?7l", "\x1b[?7h"),
        ];
        !left_on.contains(&true)
    }

    /// Waits for the program to end, and returns its exit code.
    #[track_caller]
    pub fn finish(&mut self) -> u32 {
        wait_until("the terminal is closed", || self.display().is_closed);
        self.child.wait().unwrap().exit_code()
    }

    fn display(&self) -> MutexGuard<'_, Display> {
        self.display.0.lock().unwrap()
    }
}

impl Display {
    /// False in the middle of a synchronized update.
    fn is_whole(&self) -> bool {
        let recent = &self.bytes[self.bytes.len().saturating_sub(64 << 10)..];
        let mark = recent.windows(8).rev().find(|window| window.starts_with(b"\x1b[?2026"));
        mark.is_none_or(|mark| mark.ends_with(b"l"))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            crate::kill(self.pid(), rustix::process::Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn cells(count: u16) -> NonZeroU16 {
    count.try_into().expect("a terminal has a size")
}
