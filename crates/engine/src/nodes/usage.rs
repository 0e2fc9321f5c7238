//! Reads the machine's processor, memory and disk use now and then, and keeps the last hour.

use std::{
    collections::VecDeque,
    path::Path,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use model::{Timestamp, Usage};
use sysinfo::{MINIMUM_CPU_UPDATE_INTERVAL, MemoryRefreshKind, System};

use crate::Engine;

const PAUSE: Duration = Duration::from_secs(10);
const KEPT_READINGS: usize = 360;

#[derive(Default)]
pub(super) struct Readings(Mutex<VecDeque<Usage>>);

impl Readings {
    pub fn latest(&self) -> Option<Usage> {
        self.kept().back().copied()
    }

    pub fn all(&self) -> Vec<Usage> {
        self.kept().iter().copied().collect()
    }

    fn add(&self, usage: Usage) {
        let mut kept = self.kept();
        if kept.len() == KEPT_READINGS {
            kept.pop_front();
        }
        kept.push_back(usage);
    }

    fn kept(&self) -> MutexGuard<'_, VecDeque<Usage>> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

/// On a thread of its own, as a network disk that has gone away may never answer.
pub(crate) fn run(engine: Arc<Engine>) {
    std::thread::spawn(move || {
        let Ok(mut system) = System::new() else {
            return tracing::warn!("This system does not tell how much of it is in use.");
        };
        // A processor's use is the difference between two readings.
        system.refresh_cpu_usage();
        std::thread::sleep(MINIMUM_CPU_UPDATE_INTERVAL);
        while !engine.draining.is_cancelled() {
            let usage = read(&mut system, engine.folder.path());
            engine.this_node.readings.add(usage);
            std::thread::sleep(PAUSE);
        }
    });
}

fn read(system: &mut System, data_folder: &Path) -> Usage {
    system.refresh_cpu_usage();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let (memory_used_bytes, memory_total_bytes) = match system.cgroup_limits() {
        Some(limit) if limit.total_memory < system.total_memory() => {
            (limit.rss, limit.total_memory)
        }
        _ => (system.used_memory(), system.total_memory()),
    };
    // One call, where a list of disks would ask every mount.
    let disk = rustix::fs::statvfs(data_folder);
    let (disk_used_bytes, disk_total_bytes) = disk.map_or((0, 0), |it| {
        let used = it.f_blocks.saturating_sub(it.f_bavail);
        (used * it.f_frsize, it.f_blocks * it.f_frsize)
    });
    Usage {
        at: Timestamp::now(),
        processor_percent: system.global_cpu_usage().round() as u8,
        cores: system.cpus().len() as u32,
        memory_used_bytes,
        memory_total_bytes,
        disk_used_bytes,
        disk_total_bytes,
    }
}
