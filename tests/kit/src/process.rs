//! Running a program with a deadline, and looking at what it did.

use std::{
    io::{BufRead, BufReader, Read},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::DEADLINE;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    /// `None` if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts success, and returns stdout.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(self.ok()).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Stdout as one JSON value a line, whatever the exit code.
    pub fn events(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    /// Asserts a failure that prints nothing on stdout, and an `ERROR:` that has `cause` in it.
    #[track_caller]
    pub fn fails(&self, code: i32, cause: &str) {
        let error = self.stderr.lines().skip_while(|line| !line.starts_with("ERROR:"));
        let names_cause = error.collect::<Vec<_>>().join("\n").contains(cause);
        assert!(
            self.code == Some(code) && self.stdout.is_empty() && names_cause,
            "{cause}: {self:#?}"
        );
    }
}

/// A program that is killed if the test ends first.
pub struct Running {
    child: Child,
    lines: Receiver<String>,
    stderr: Receiver<String>,
    stdout: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let (line_sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut line = String::new();
            while stdout.read_line(&mut line).is_ok_and(|count| count > 0) {
                let _ = line_sender.send(std::mem::take(&mut line));
            }
        });
        let (mut pipe, (stderr_sender, stderr)) = (child.stderr.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut text = String::new();
            pipe.read_to_string(&mut text).map(|_| stderr_sender.send(text))
        });
        Self { child, lines, stderr, stdout: String::new() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its stdin, if the command piped it.
    pub fn stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    /// Reads stdout up to the first line that has `text` in it, and returns that line.
    #[track_caller]
    pub fn line_with(&mut self, text: &str) -> String {
        loop {
            let Ok(line) = self.lines.recv_timeout(DEADLINE) else {
                panic!("no line with {text:?} in:\n{}{:?}", self.stdout, self.stderr.try_recv())
            };
            self.stdout += &line;
            if line.contains(text) {
                return line;
            }
        }
    }

    /// Reads `stream-json` up to the first event of this type.
    #[track_caller]
    pub fn event(&mut self, kind: &str) -> Value {
        serde_json::from_str(&self.line_with(&format!(r#"{{"type":"{kind}""#))).unwrap()
    }

    /// Waits until it has exited and nobody holds its output.
    #[track_caller]
    pub fn finish(mut self) -> Outcome {
        let stderr = self.stderr.recv_timeout(DEADLINE).expect("the program ends in time");
        while let Ok(line) = self.lines.recv_timeout(DEADLINE) {
            self.stdout += &line;
        }
        let code = self.child.wait().unwrap().code();
        Outcome { code, stdout: std::mem::take(&mut self.stdout), stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn kill(pid: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(pid as i32).unwrap(), signal);
}

/// False for a zombie too: whether an orphan is reaped is up to the machine's init.
pub fn is_alive(pid: u32) -> bool {
    let exists = rustix::process::test_kill_process(Pid::from_raw(pid as i32).unwrap()).is_ok();
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    exists && !(status.contains("State:\tZ") && status.contains("Threads:\t1\n"))
}
