//! Processes as `/proc` shows them. On a system without it there are none.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal};

const EXEC_PAUSE: Duration = Duration::from_millis(1);
const MAX_EXEC_PAUSES: u32 = 1000;

/// One process, and not whichever has its id later.
#[derive(Clone, Copy)]
pub(crate) struct Process {
    pub id: Pid,
    pub parent: Option<Pid>,
    pub group: Option<Pid>,
    start_ticks: u64,
    is_zombie: bool,
    /// In the middle of exec, with new memory that has no environment yet.
    is_loading: bool,
}

impl Process {
    pub fn find(id: Pid) -> Option<Self> {
        let stat = fs::read(folder(id).join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The second field is the name, which may hold spaces and brackets.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number_in_proc_5: usize| fields.get(number_in_proc_5 - 3).copied();
        let (memory_bytes, code_address) = (field(23)?, field(26)?);
        Some(Self {
            id,
            parent: parse_id(field(4)?),
            group: parse_id(field(5)?),
            start_ticks: field(22)?.parse().ok()?,
            is_zombie: matches!(field(3)?, "Z" | "X"),
            is_loading: memory_bytes != "0" && code_address == "0",
        })
    }

    pub fn all() -> Vec<Self> {
        entries("/proc".into())
            .filter_map(|entry| Self::find(parse_id(entry.file_name().to_str()?)?))
            .collect()
    }

    /// Children that have ended are among them until they are reaped.
    pub fn children_of(parent: Pid) -> Vec<Self> {
        let mut children = if fs::exists("/proc/thread-self/children").unwrap_or(false) {
            let lists: String = entries(folder(parent).join("task"))
                .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
                .collect();
            let ids = lists.split_whitespace().filter_map(parse_id);
            ids.filter_map(Self::find).collect()
        } else {
            // Some kernels are built without those lists.
            Self::all()
        };
        children.retain(|child| child.parent == Some(parent));
        children
    }

    /// `roots` and all their descendants, parents first.
    pub fn with_descendants(roots: Vec<Self>) -> Vec<Self> {
        let mut family = roots;
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            let children = Self::children_of(parent.id);
            // Otherwise its id may have passed to a stranger, whose children these are.
            if children.is_empty() || parent.now().is_some() {
                family.extend(children);
            }
            next += 1;
        }
        family
    }

    pub fn is_running(&self) -> bool {
        self.now().is_some_and(|process| !process.is_zombie)
    }

    /// The `NAME=value` entries that it was started with, each ended by a zero byte.
    pub fn environment(&self) -> Vec<u8> {
        let read = || fs::read(folder(self.id).join("environ"));
        match read() {
            Ok(environment) if environment.is_empty() => {
                for _ in 0..MAX_EXEC_PAUSES {
                    if !self.now().is_some_and(|process| process.is_loading) {
                        break;
                    }
                    std::thread::sleep(EXEC_PAUSE);
                }
                read().unwrap_or_default()
            }
            environment => environment.unwrap_or_default(),
        }
    }

    /// Succeeds too when the process is gone.
    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        match self.send(signal) {
            Ok(()) | Err(Errno::SRCH) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    #[cfg(target_os = "linux")]
    fn send(&self, signal: Signal) -> Result<(), Errno> {
        use rustix::process::{PidfdFlags, pidfd_open, pidfd_send_signal};
        // The handle stays with one process, so a check made after opening it cannot go stale.
        let handle = pidfd_open(self.id, PidfdFlags::empty())?;
        self.now().ok_or(Errno::SRCH)?;
        pidfd_send_signal(handle, signal)
    }

    #[cfg(not(target_os = "linux"))]
    fn send(&self, _signal: Signal) -> Result<(), Errno> {
        Err(Errno::NOSYS)
    }

    fn now(&self) -> Option<Self> {
        Self::find(self.id).filter(|process| process.start_ticks == self.start_ticks)
    }
}

fn folder(id: Pid) -> PathBuf {
    format!("/proc/{}", id.as_raw_nonzero()).into()
}

fn entries(folder: PathBuf) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn parse_id(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|&id| id > 0)?)
}
