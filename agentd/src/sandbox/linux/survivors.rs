//! Telling whether any process that was started in a project's sandbox still lives.
//!
//! A variable or an open file would be shed by `env -i` or any daemon. So the mark is the limit on
//! file locks, which Linux inherits but never enforces, and which the sandbox cannot change.

use std::{fs, io, path::Path, ptr};

use rustix::process::{Resource, Rlimit, setrlimit};

pub fn mark(project: &Path) -> io::Result<()> {
    let mark = Some(mark_of(project));
    Ok(setrlimit(Resource::Locks, Rlimit { current: mark, maximum: mark })?)
}

pub fn has_survivors(project: &Path) -> bool {
    let Ok(entries) = fs::read_dir("/proc") else { return true };
    let mark = mark_of(project);
    let mut ids = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.any(|id| limit_of(id) == Some(mark) && !is_zombie(id))
}

fn mark_of(project: &Path) -> u64 {
    let digest = protocol::digest(project.as_os_str().as_encoded_bytes());
    u64::from_str_radix(&digest[..12], 16).expect("a digest is hexadecimal") | 1 << 48
}

fn limit_of(process: libc::pid_t) -> Option<u64> {
    let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
    #[expect(
        unsafe_code,
        reason = "it only fills in `limit`; rustix can read one only by setting it"
    )]
    let outcome = unsafe { libc::prlimit64(process, libc::RLIMIT_LOCKS, ptr::null(), &mut limit) };
    (outcome == 0).then_some(limit.rlim_max)
}

fn is_zombie(process: libc::pid_t) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}
