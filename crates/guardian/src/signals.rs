//! Signal handling in the guardian and its runners, which have one thread each.

use std::ffi::c_int;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

const LAST_SIGNAL: c_int = 64;

/// Only the server says when commands end, even if a signal goes to every process of its name.
/// A log that reaches the limit on file size is a failed write like any other.
const SURVIVED: [c_int; 5] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGXFSZ,
];

static BELL: AtomicI32 = AtomicI32::new(-1);

/// Forgets what the server blocked or ignored, which commands would inherit.
/// The signals in `SURVIVED` are caught and not ignored, since exec resets only handlers.
pub(crate) fn reset() {
    extern "C" fn do_nothing(_: c_int) {}

    let mut none = MaybeUninit::uninit();
    // SAFETY: the set is filled in before it is read, and the default action runs none of our code.
    unsafe {
        // SIGPIPE stays ignored here. The standard library resets it for a child.
        for signal in (1..=LAST_SIGNAL).filter(|&signal| signal != libc::SIGPIPE) {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
    }
    for signal in SURVIVED {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(signal, do_nothing as *const () as libc::sighandler_t) };
    }
}

/// Becomes readable when a child of this process ends. A process has one at a time.
pub(crate) struct ChildBell {
    heard: UnixStream,
    rung: UnixStream,
}

impl ChildBell {
    pub fn new() -> io::Result<Self> {
        extern "C" fn ring(_: c_int) {
            // One ring between two calls of `silence` is enough. It keeps the socket from filling,
            // so the write cannot fail and change `errno` under the interrupted code.
            let bell = BELL.swap(-1, Ordering::SeqCst);
            if bell >= 0 {
                // SAFETY: `write` is safe in a handler, and the socket is open while `BELL` names it.
                unsafe { libc::write(bell, [0_u8].as_ptr().cast(), 1) };
            }
        }

        let (heard, rung) = UnixStream::pair()?;
        heard.set_nonblocking(true)?;
        BELL.store(rung.as_raw_fd(), Ordering::SeqCst);
        // SAFETY: the handler uses only an atomic and `write`.
        unsafe { libc::signal(libc::SIGCHLD, ring as *const () as libc::sighandler_t) };
        Ok(Self { heard, rung })
    }

    /// Call this before looking for ended children, so that none is missed.
    pub fn silence(&self) {
        let _ = (&self.heard).read(&mut [0; 8]);
        BELL.store(self.rung.as_raw_fd(), Ordering::SeqCst);
    }
}

impl AsFd for ChildBell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.heard.as_fd()
    }
}

impl Drop for ChildBell {
    fn drop(&mut self) {
        BELL.store(-1, Ordering::SeqCst);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Readiness {
    Quiet,
    Readable,
    /// The other end is gone, though there may be something left to read.
    Closed,
}

/// Waits until one of `sources` is not quiet, or for `patience`.
pub(crate) fn wait_for<const N: usize>(
    sources: [BorrowedFd<'_>; N],
    patience: Option<Duration>,
) -> io::Result<[Readiness; N]> {
    let mut polled = sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN));
    let timeout = patience.and_then(|patience| Timespec::try_from(patience).ok());
    while let Err(error) = poll(&mut polled, timeout.as_ref()) {
        if error != Errno::INTR {
            return Err(error.into());
        }
    }
    Ok(polled.map(|source| match source.revents() {
        events if events.is_empty() => Readiness::Quiet,
        PollFlags::IN => Readiness::Readable,
        _ => Readiness::Closed,
    }))
}
