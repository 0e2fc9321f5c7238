//! Writes a capture down before it touches its source, and finds its site again from that.

use std::{convert::Infallible, time::Instant};

use connectors::{CheckpointKey, Database, Site};
use machine::Instance;
use model::{DatabaseName, Error, Failure, FailureClass, Mapping, Result};
use store::{KnownDatabase, RegisteredCapture, StoreError};

use crate::{Engine, connections, task::address};

/// What an attempt of a capture must save before it begins.
pub(crate) struct Registration(RegisteredCapture);

impl Registration {
    /// `None` for any other mapping. `named` is the site's mapping as the workflow has it.
    pub fn of(
        engine: &Engine,
        instance: &Instance,
        named: &Mapping<DatabaseName>,
        site: &Site,
    ) -> Option<Self> {
        let id = connectors::capture_id(site)?;
        let mut names = [named.source.database(), named.target.database()].into_iter();
        let Ok(mapping) = site.mapping.clone().try_map(|database| {
            Ok::<_, Infallible>(KnownDatabase {
                connection: match names.next().flatten() {
                    Some(DatabaseName::Connection(name)) => Some(name.clone()),
                    _ => None,
                },
                url: database.url,
                password: database.password,
                tls: database.tls,
                client_key: database.client_key,
            })
        });
        Some(Self(RegisteredCapture {
            id,
            stamp: engine.ids.next(engine.clock.now()),
            workflow: instance.workflow.clone(),
            task: site.checkpoint.task.clone(),
            instance: instance.id,
            params: instance.params.clone(),
            scope: site.checkpoint.scope.clone(),
            dir: site.dir.clone(),
            mapping,
            footholds: Vec::new(),
            is_over_limit: false,
        }))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Only once this has returned `Ok` may the attempt create anything.
    pub async fn save(&self, engine: &Engine, site: &Site) -> Result<(), Failure> {
        let lost =
            |error: StoreError| Failure::new(FailureClass::TrackingDatabase, error.to_string());
        let mut capture = self.0.clone();
        for known in engine.store.captures().await.map_err(lost)? {
            if known.id == capture.id {
                capture.footholds = known.footholds;
            } else if known.footholds.is_empty() && supersedes(&capture, &known) {
                engine.store.forget_capture(&known).await.map_err(lost)?;
            }
        }
        let (here, before) = (addresses(&capture.mapping), capture.footholds.len());
        capture.footholds.retain(|it| addresses(it) != here);
        let is_known = capture.footholds.len() < before;
        // A mistyped address must not become one that every later reset has to reach.
        let reached = match is_known {
            true => Ok(()),
            false => connectors::check_capture(site).await.map(drop),
        };
        if reached.is_ok() {
            capture.footholds.push(capture.mapping.clone());
        }
        engine
            .store
            .register_capture(&capture)
            .await
            .map_err(lost)?;
        let board = &engine.capture_board;
        board.with(self.id(), |entry| entry.counted = Some((Instant::now(), 0)));
        engine.announce();
        reached
    }
}

fn addresses(mapping: &Mapping<KnownDatabase>) -> [Option<String>; 2] {
    [mapping.source.database(), mapping.target.database()].map(|it| Some(address(&it?.url)))
}

/// Whether it has since run in the other's place, with another source or target.
pub(super) fn supersedes(capture: &RegisteredCapture, other: &RegisteredCapture) -> bool {
    capture.stamp > other.stamp
        && (&capture.workflow, &capture.task) == (&other.workflow, &other.task)
        && (capture.params == other.params || capture.instance == other.instance)
}

impl Engine {
    pub(super) async fn registered(&self, id: &str) -> Result<RegisteredCapture> {
        let mut all = self.store.captures().await?.into_iter();
        all.find(|capture| capture.id == id).ok_or_else(|| {
            Error::not_found(
                "There is no such capture. It may have been reset. See `reprise captures`.",
            )
        })
    }

    pub(super) fn capture_site(&self, capture: &RegisteredCapture) -> Site {
        self.site_at(capture, &capture.mapping)
    }

    pub(super) fn footholds(&self, capture: &RegisteredCapture) -> Vec<Site> {
        let footholds = capture.footholds.iter();
        footholds.map(|it| self.site_at(capture, it)).collect()
    }

    fn site_at(&self, capture: &RegisteredCapture, mapping: &Mapping<KnownDatabase>) -> Site {
        let Ok(mapping) = mapping.clone().try_map(|known| {
            // A connection that still leads to the same place may have a newer password.
            let present = known
                .connection
                .and_then(|name| self.connection(&name).ok());
            let present = present.filter(|it| address(&it.url) == address(&known.url));
            let dir = capture.dir.clone();
            Ok::<_, Infallible>(match present {
                Some(connection) => connections::database(connection, dir),
                None => Database {
                    url: known.url,
                    password: known.password,
                    tls: known.tls,
                    client_key: known.client_key,
                    dir,
                },
            })
        });
        Site {
            mapping,
            dir: capture.dir.clone(),
            checkpoint: CheckpointKey {
                domain: self.store.domain().to_owned(),
                workflow: capture.workflow.clone(),
                task: capture.task.clone(),
                scope: capture.scope.clone(),
            },
            // A capture's target is never a file.
            own_ledger: Database::default(),
            recovery_dir: self.folder.recovery(),
        }
    }
}

/// The connection that governs a capture: its source's, or failing that its target's.
pub(super) fn governors(capture: &RegisteredCapture) -> Vec<String> {
    let Mapping { source, target, .. } = &capture.mapping;
    let mut databases = source.database().into_iter().chain(target.database());
    Vec::from_iter(databases.find_map(|database| database.connection.clone()))
}

pub(super) fn max_held_log_bytes(capture: &RegisteredCapture) -> u64 {
    match &capture.mapping.source {
        model::Source::Changes { options, .. } => options.max_held_log_bytes,
        _ => u64::MAX,
    }
}
