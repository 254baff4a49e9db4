//! What a headless run says on stderr: notices and retries always, the rest on a terminal.

use std::io::{self, IsTerminal, Write};

use protocol::Event;

use crate::{
    output,
    transcript::{bill, one_line, printable, subject},
};

const LINE_CHARACTERS: usize = 200;

pub struct Progress {
    is_terminal: bool,
    is_dimmed: bool,
    is_mid_line: bool,
}

impl Progress {
    pub fn new() -> Self {
        let is_terminal = io::stderr().is_terminal();
        let is_dimmed = is_terminal && std::env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
        Self { is_terminal, is_dimmed, is_mid_line: false }
    }

    pub fn is_shown(&self) -> bool {
        self.is_terminal
    }

    pub fn show(&mut self, event: &Event) {
        match event {
            Event::Notice { text } => self.line(&format!("notice: {}", printable(text))),
            Event::Retrying { delay_ms, reason, .. } => {
                let (seconds, reason) = (*delay_ms as f64 / 1e3, one_line(reason, LINE_CHARACTERS));
                self.line(&format!("retrying in {seconds:.1} s: {reason}"));
            }
            _ if !self.is_terminal => {}
            Event::TextDelta { text } if !text.is_empty() => {
                self.is_mid_line = !text.ends_with('\n');
                let _ = io::stderr().write_all(self.dimmed(&printable(text)).as_bytes());
            }
            Event::Compacting => self.line("summarising older turns"),
            Event::RunFinished(end) => self.line(&self.dimmed(&bill(end.turns, &end.usage))),
            _ => self.show_call(event, ""),
        }
    }

    fn show_call(&mut self, event: &Event, indent: &str) {
        match event {
            Event::ToolStarted { name, input, .. } => {
                let call = one_line(&format!("{name} {}", subject(input)), LINE_CHARACTERS);
                self.line(&format!("{indent}● {call}"));
            }
            Event::SubagentEvent { event, .. } => self.show_call(event, &format!("{indent}  ")),
            _ => {}
        }
    }

    fn line(&mut self, text: &str) {
        let start = if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" };
        output::note(format_args!("{start}{text}"));
    }

    fn dimmed(&self, text: &str) -> String {
        if self.is_dimmed { format!("\x1b[2m{text}\x1b[0m") } else { text.to_owned() }
    }
}
