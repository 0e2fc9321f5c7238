//! Keeps the server's descriptors, and its raised limit on them, away from commands.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd, RawFd};
use std::sync::LazyLock;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const WANTED_LIMIT: u64 = 65_536;

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub original: u64,
    pub raised: u64,
}

pub(crate) fn raise_limit() -> Limits {
    static LIMITS: LazyLock<Limits> = LazyLock::new(|| {
        let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
        let original = current.unwrap_or(WANTED_LIMIT);
        let wanted = WANTED_LIMIT.clamp(original, maximum.unwrap_or(u64::MAX));
        let raised = set_limit(wanted).map_or(original, |()| wanted);
        Limits { original, raised }
    });
    *LIMITS
}

pub(crate) fn set_limit(limit: u64) -> io::Result<()> {
    let limits = Rlimit {
        current: Some(limit),
        ..getrlimit(Resource::Nofile)
    };
    Ok(setrlimit(Resource::Nofile, limits)?)
}

/// Closes whatever the server's own parent left open.
///
/// # Safety
/// Nothing in this process may own a descriptor above the standard three.
pub(crate) unsafe fn close_inherited() {
    let open: Vec<RawFd> = std::fs::read_dir("/dev/fd")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&descriptor| descriptor > libc::STDERR_FILENO)
        .collect();
    for descriptor in open {
        // SAFETY: nothing owns it, as the caller promises.
        unsafe { libc::close(descriptor) };
    }
}

/// Moves a standard stream to a descriptor that closes on exec, and leaves `/dev/null` there.
pub(crate) fn take_stream(stream: impl AsFd) -> io::Result<OwnedFd> {
    let taken = stream.as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: both descriptors are open, and the stream's stays so.
    match unsafe { libc::dup2(null.as_raw_fd(), stream.as_fd().as_raw_fd()) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(taken),
    }
}
