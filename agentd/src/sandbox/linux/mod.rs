//! The sandbox on Linux: Landlock for files, seccomp for sockets.

mod files;
mod survivors;
mod syscalls;

use std::{io, path::Path};

use anyhow::{Context, Result};
use landlock::{ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

use super::Sandbox;
pub use survivors::has_survivors;

/// The first that can stop a file from being truncated, in Linux 6.2.
const OLDEST: ABI = ABI::V3;
/// The first that can stop a connection to a Unix socket by its path.
const NEWEST: ABI = ABI::V9;

pub fn ensure_supported() -> Result<()> {
    anyhow::ensure!(has_landlock(OLDEST), "it needs Linux 6.2 or later, with Landlock switched on");
    syscalls::architecture().map(drop)
}

/// Confines this process, which has one thread, and all that it starts.
pub fn confine(sandbox: &Sandbox, temporary: &Path) -> Result<()> {
    ensure_supported()?;
    survivors::mark(&sandbox.project).context("cannot mark the process")?;
    files::restrict(sandbox, temporary).context("cannot apply Landlock")?;
    drop_capabilities().context("cannot drop capabilities")?;
    syscalls::restrict(has_landlock(NEWEST)).context("cannot apply seccomp")
}

fn has_landlock(abi: ABI) -> bool {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.handle_access(AccessFs::from_all(abi)).is_ok()
}

/// Root keeps only its way past the owners of files, which a project in a container often needs.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    const CHOWN_DAC_OVERRIDE_FOWNER: u32 = 0b1011;
    let header = [VERSION_3, 0];
    // Effective, permitted and inheritable, for the low and then the high 32 capabilities.
    let mut sets = [0_u32; 6];
    #[expect(unsafe_code, reason = "both arrays have the layout that these calls expect")]
    let has_failed = unsafe {
        libc::syscall(libc::SYS_capget, &header, &mut sets) != 0 || {
            let kept = sets[1] & CHOWN_DAC_OVERRIDE_FOWNER;
            libc::syscall(libc::SYS_capset, &header, &[kept, kept, 0, 0, 0, 0]) != 0
        }
    };
    if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}
