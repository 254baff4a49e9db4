//! The system calls that Landlock has no say in.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, TargetArch,
};

/// io_uring can open a socket by itself, and the rest reach the user's keyring.
const FORBIDDEN: [i64; 4] =
    [libc::SYS_io_uring_setup, libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key];
/// On x86-64, each call has a second number with this bit set.
const X32: i64 = 0x4000_0000;
const SOCKET_TYPE_MASK: u64 = 0xf;

pub fn architecture() -> Result<TargetArch> {
    std::env::consts::ARCH.try_into().ok().context("it needs x86-64, ARM64 or RISC-V")
}

/// Unless Landlock `guards_unix_sockets`, a command gets only pairs that are connected already.
pub fn restrict(guards_unix_sockets: bool) -> Result<()> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let argument = |index, test, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> =
        FORBIDDEN.map(|call| (call, Vec::new())).into();
    let mut refuse = |call, conditions| {
        SeccompRule::new(conditions).map(|rule| refused.entry(call).or_default().push(rule))
    };

    // Netlink only describes the machine's interfaces, which Node asks for as it starts a server.
    let mut other_family = vec![argument(0, Ne, libc::AF_NETLINK)?];
    if guards_unix_sockets {
        other_family.push(argument(0, Ne, libc::AF_UNIX)?);
    } else {
        // One end of such a pair can send to any address.
        for kind in [libc::SOCK_DGRAM, libc::SOCK_RAW] {
            refuse(libc::SYS_socketpair, vec![argument(1, MaskedEq(SOCKET_TYPE_MASK), kind)?])?;
        }
    }
    refuse(libc::SYS_socket, other_family)?;
    refuse(libc::SYS_socketpair, vec![argument(0, Ne, libc::AF_UNIX)?])?;

    // The limit on locks is the mark that `survivors` looks for.
    let locks = libc::RLIMIT_LOCKS as i32;
    let sets_limit = SeccompCondition::new(2, SeccompCmpArgLen::Qword, Ne, 0)?;
    refuse(libc::SYS_setrlimit, vec![argument(0, Eq, locks)?])?;
    refuse(libc::SYS_prlimit64, vec![argument(1, Eq, locks)?, sets_limit])?;

    if cfg!(target_arch = "x86_64") {
        refused.extend(refused.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    }
    let refusal = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(refused, SeccompAction::Allow, refusal, architecture()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
