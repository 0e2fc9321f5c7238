//! What the commands that work on a data folder share.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use engine::{Clock, Domain, Duty, Engine, EngineConfig, NodeOptions};

use super::{
    arguments::{Data, Process},
    rejoin,
};

/// Where the arguments and the environment say that the domain is.
pub struct Place<'a> {
    data_dir: PathBuf,
    store: Option<&'a str>,
    key_file: Option<PathBuf>,
}

impl Place<'_> {
    pub fn whereabouts(&self) -> engine::Whereabouts<'_> {
        engine::Whereabouts {
            data_dir: &self.data_dir,
            store_url: self.store,
            key_file: self.key_file.as_deref(),
        }
    }
}

impl Data {
    pub fn place(&self) -> anyhow::Result<Place<'_>> {
        let default = || dirs::data_dir().map(|folder| folder.join("reprise"));
        let data_dir = self
            .data_dir
            .clone()
            .or_else(default)
            .context("Name a data folder with --data-dir.")?;
        let key_file = std::env::var_os("REPRISE_KEY_FILE")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        let store = self.store.as_deref().filter(|url| !url.is_empty());
        Ok(Place {
            data_dir,
            store,
            key_file,
        })
    }

    pub async fn open(&self) -> anyhow::Result<Domain> {
        let Place {
            data_dir,
            store,
            key_file,
        } = self.place()?;
        // These errors quote their causes themselves.
        Domain::open(&data_dir, store, key_file.as_deref())
            .await
            .map_err(|error| anyhow::anyhow!("{error}"))
    }
}

impl Process {
    pub async fn start_engine(
        &self,
        duty: Duty,
        options: NodeOptions,
        public_url: Option<String>,
    ) -> anyhow::Result<Arc<Engine>> {
        let options = NodeOptions {
            lease: self.lease,
            ..options
        };
        self.data
            .start_node(duty, self.node.clone(), options, public_url)
            .await
    }
}

impl Data {
    /// For a command that works on the store by itself, and serves nobody.
    pub async fn start_engine(&self) -> anyhow::Result<Arc<Engine>> {
        self.start_node(Duty::RunOne, None, NodeOptions::default(), None)
            .await
    }

    async fn start_node(
        &self,
        duty: Duty,
        node: Option<String>,
        options: NodeOptions,
        public_url: Option<String>,
    ) -> anyhow::Result<Arc<Engine>> {
        let start = async || {
            let config = EngineConfig {
                duty,
                node: node.clone().unwrap_or_else(host_name),
                options: options.clone(),
                public_url: public_url.clone(),
                guardian: own_program()?,
                clock: clock(),
            };
            Engine::start(self.open().await?, config)
                .await
                .map_err(|error| anyhow::anyhow!("{error}"))
        };
        let engine = rejoin::patiently(start).await?;
        tokio::spawn(rejoin::when_lost(engine.clone(), duty));
        Ok(engine)
    }
}

pub fn terminal_user() -> model::Caller {
    let user = std::env::var("USER");
    model::Caller::local(format!(
        "{} at the terminal",
        user.as_deref().unwrap_or("a user")
    ))
}

pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// On Linux this name holds even after an upgrade has replaced the file.
fn own_program() -> std::io::Result<PathBuf> {
    if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    }
}

/// A debug build speeds time up with `REPRISE_TEST_CLOCK=<origin> <speed>`.
pub fn clock() -> Clock {
    let sped_up = || {
        let setting = std::env::var("REPRISE_TEST_CLOCK")
            .ok()
            .filter(|_| cfg!(debug_assertions))?;
        let (origin, speed) = setting.split_once(' ')?;
        Some(Clock::sped_up(origin.parse().ok()?, speed.parse().ok()?))
    };
    sped_up().unwrap_or(Clock::SYSTEM)
}
