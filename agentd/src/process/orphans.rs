//! Ending what a dead daemon's calls left running. A process is recognised by the marker in its
//! environment, never by a stored process id, which another program may have by now.

use std::fs;

use protocol::CALL_MARKER;
use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process_group};

/// Kills the process group of every process that carries one of `markers`. Needs `/proc`.
pub fn end_marked(markers: &[String]) {
    if markers.is_empty() {
        return;
    }
    let wanted: Vec<_> = markers.iter().map(|marker| format!("{CALL_MARKER}={marker}")).collect();
    let is_wanted = |variable: &[u8]| wanted.iter().any(|wanted| wanted.as_bytes() == variable);
    let marked_group = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let environment = fs::read(entry.path().join("environ")).ok()?;
        environment.split(|byte| *byte == 0).any(is_wanted).then(|| getpgid(Some(pid)).ok())?
    };
    let groups = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(marked_group);
    for group in groups.filter(|group| *group != getpgrp()) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}
