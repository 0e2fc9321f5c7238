use std::time::Duration;

use model::{Timestamp, between};

/// The engine's time. Tests speed it up, so that real waits pass in a moment.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    origin: Timestamp,
    speed: u32,
}

impl Clock {
    pub const SYSTEM: Self = Self::sped_up(Timestamp::UNIX_EPOCH, 1);

    /// Agrees with the system at `origin`, and runs `speed` times as fast.
    pub const fn sped_up(origin: Timestamp, speed: u32) -> Self {
        Self { origin, speed }
    }

    /// To the millisecond, which is what people and the store keep.
    pub fn now(self) -> Timestamp {
        let origin = self.origin.as_millisecond();
        let passed = (Timestamp::now().as_millisecond() - origin) * i64::from(self.speed);
        Timestamp::from_millisecond(origin + passed).unwrap_or(Timestamp::MAX)
    }

    /// How long `duration` of this clock takes in real time.
    pub fn real(self, duration: Duration) -> Duration {
        duration / self.speed
    }

    /// How much of this clock's time passes in `real` time.
    pub fn passing(self, real: Duration) -> Duration {
        real * self.speed
    }

    /// Never returns for `None`.
    pub async fn sleep_until(self, time: Option<Timestamp>) {
        match time {
            Some(time) => tokio::time::sleep(self.real(between(self.now(), time))).await,
            None => std::future::pending().await,
        }
    }
}
