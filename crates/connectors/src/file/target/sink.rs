//! One file as a sink.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use async_trait::async_trait;
use model::{FileTarget, Source};

use super::appender::Appender;
use super::disk::Disk;
use super::ledger::{self, create_ledger_folder, sqlite_file, tracked};
use super::place::Author;
use super::resend::{ResendWriter, finish_resends};
use super::schema::{Kind, Schema};
use super::segment::{assemble, discard_stale};
use super::stage::Stage;
use super::writer::{FileWriter, HeldRejects};
use crate::fault::{Result, crashed, refused};
use crate::file::glob;
use crate::halt::Halt;
use crate::request::Site;
use crate::sink::{
    Checkpoint, Claimant, Column, NewTable, Order, Phase, Plan, Sink, Sketch, Table, Writer,
};
use crate::sql::{Keeper, checkpoint_id, shut_out};

/// Each commit takes several syncs, during which reading can go on only so far.
const COMMIT_BYTES: usize = 16 << 20;

pub struct FileSink {
    site: Site,
    /// As the mapping gives it.
    path: String,
    kind: Kind,
    author: Author,
    keeper: Keeper,
    disk: Disk,
    /// Set by `table` or `create`.
    stage: Option<Stage>,
    /// Hidden files of this attempt that no checkpoint names.
    leftovers: Vec<String>,
}

impl FileSink {
    pub fn new(site: &Site, target: &FileTarget, claimant: Claimant) -> Result<Self> {
        let path = site.dir.join(&target.path).components().collect();
        Ok(Self {
            site: site.clone(),
            path: target.path.clone(),
            kind: Kind::of(target)?,
            author: Author(claimant.epoch, claimant.attempt),
            disk: Disk::new(path, checkpoint_id(&claimant.key)),
            keeper: tracked(Keeper::anywhere(&site.own_ledger, claimant))?,
            stage: None,
            leftovers: Vec::new(),
        })
    }

    /// Brings the checkpoint and the folder into line, after a crash between the two.
    async fn settle(&mut self, mut checkpoint: Checkpoint) -> Result<Checkpoint> {
        match (checkpoint.phase, Stage::of(&checkpoint)?) {
            (Phase::Publishing, _) => {
                ledger::begin(&mut self.keeper).await?;
                let (phase, stage) = ledger::lock(&mut self.keeper).await?;
                checkpoint.phase = phase;
                if self.disk.run(|place| place.settle()).await? {
                    ledger::record_done(&mut self.keeper, &stage).await?;
                    checkpoint.phase = Phase::Done;
                }
                ledger::commit(&mut self.keeper).await?;
            }
            (Phase::Done, Some(stage)) => {
                finish_resends(&mut self.keeper, &self.disk, &stage).await?;
            }
            _ => {}
        }
        Ok(checkpoint)
    }

    async fn settle_any(
        &mut self,
        found: Result<Option<Checkpoint>>,
    ) -> Result<Option<Checkpoint>> {
        match tracked(found)? {
            Some(checkpoint) => self.settle(checkpoint).await.map(Some),
            None => Ok(None),
        }
    }

    /// Fails if the load would replace what it reads, or something that is no file.
    async fn check_replaceable(&mut self) -> Result<()> {
        let site = self.site.clone();
        let is_read = self.disk.run(move |place| {
            let Some(old) = place.old_file()? else {
                return Ok(false);
            };
            let mut read = files_read_by(&site, &place.halt)
                .into_iter()
                .flat_map(|it| it.metadata());
            Ok(read.any(|it| (it.dev(), it.ino()) == (old.dev(), old.ino())))
        });
        if is_read.await? {
            return Err(refused(format!(
                "{} is the target, and also a file that the source reads. Write to another name \
                 or folder.",
                self.path
            )));
        }
        Ok(())
    }

    /// Checks the committed rows, and removes all else that earlier attempts wrote.
    async fn restore(&mut self, stage: &Stage) -> Result<()> {
        let (segments, own) = (stage.segments.clone(), self.author);
        let restored = self.disk.run(move |place| {
            segments.iter().try_for_each(|it| it.restore(place))?;
            discard_stale(place, own, &segments)
        });
        restored.await
    }
}

/// A source that cannot be listed fails by itself, with its own message.
fn files_read_by(site: &Site, halt: &Halt) -> Vec<PathBuf> {
    match &site.mapping.source {
        Source::Files { pattern, .. } => {
            let names = glob::expand(&site.dir, pattern, halt).unwrap_or_default();
            names.iter().map(|it| site.dir.join(it)).collect()
        }
        Source::Database { database, .. } => Vec::from_iter(sqlite_file(database)),
        Source::Queue { .. } | Source::Changes { .. } => Vec::new(),
    }
}

#[async_trait]
impl Sink for FileSink {
    fn keeper(&mut self) -> &mut Keeper {
        &mut self.keeper
    }

    async fn claim(&mut self) -> Result<Checkpoint> {
        create_ledger_folder(&self.site.own_ledger).await?;
        let checkpoint = tracked(self.keeper.claim().await)?;
        self.settle(checkpoint).await
    }

    async fn fence(&mut self) -> Result<Option<Checkpoint>> {
        let found = self.keeper.fence().await;
        self.settle_any(found).await
    }

    async fn look(&mut self) -> Result<Option<Checkpoint>> {
        let found = self.keeper.look().await;
        self.settle_any(found).await
    }

    async fn table(&mut self, checkpoint: &Checkpoint) -> Result<Option<Table>> {
        if checkpoint.phase != Phase::Done {
            self.check_replaceable().await?;
        }
        self.stage = Stage::of(checkpoint)?;
        match &self.stage {
            Some(stage) if stage.path != self.path || stage.schema.kind != self.kind => {
                Err(refused(format!(
                    "Earlier attempts wrote for {}, so this one cannot go on with another name or \
                     format. Put the target back as it was, or start a new instance.",
                    stage.path
                )))
            }
            stage => Ok(stage.as_ref().map(|it| it.schema.table())),
        }
    }

    async fn holds_rows(&mut self, checkpoint: &Checkpoint) -> Result<bool> {
        let segments = Stage::of(checkpoint)?.map_or(Vec::new(), |it| it.segments);
        let has_all = self.disk.run(move |place| {
            let mut each = segments.iter().map(|it| place.has(&it.name));
            each.try_fold(true, |all, has| Ok(all & has?))
        });
        has_all.await
    }

    fn needs_digits(&self) -> bool {
        self.kind == Kind::Parquet
    }

    fn sketch(&self, table: &NewTable) -> Result<Sketch> {
        let columns = Schema::new(self.kind, table).table().columns;
        Ok(Sketch {
            statement: None,
            declared: columns.into_iter().map(|it| it.declared).collect(),
        })
    }

    async fn create(&mut self, table: &NewTable) -> Result<(Table, Option<String>)> {
        let stage = Stage::new(self.path.clone(), Schema::new(self.kind, table));
        Ok((self.stage.insert(stage).schema.table(), None))
    }

    fn adapt(&self, table: &Table, columns: &mut [Column]) -> Result<()> {
        let names = |columns: &[Column]| Vec::from_iter(columns.iter().map(|it| it.name.clone()));
        let (begun, given) = (names(&table.columns), names(columns));
        if begun != given {
            return Err(refused(format!(
                "{} was begun with the columns {}, but the load now gives {}. Put the source and \
                 columns back as they were, or start a new instance.",
                self.path,
                begun.join(", "),
                given.join(", ")
            )));
        }
        Ok(())
    }

    async fn plan(&mut self, order: Order<'_>) -> Result<Plan<'_>> {
        let stage = self.stage.clone().ok_or_else(crashed)?;
        let mut encoding = stage.schema.encoding();
        let is_staged = order.resend.is_none();
        let writer: Box<dyn Writer + '_> = match order.resend {
            Some(_) if order.checkpoint.phase != Phase::Done => {
                return Err(refused(format!(
                    "{} is not finished, and resent rows go to a new file beside the finished one. \
                     Finish the load first: recover it, with a higher max_rejects if that stopped it.",
                    self.path
                )));
            }
            Some(books) => Box::new(ResendWriter {
                keeper: &mut self.keeper,
                disk: &self.disk,
                books,
                written: None,
            }),
            None => {
                self.restore(&stage).await?;
                if !stage.segments.is_empty() {
                    encoding.header.clear();
                }
                let name = self.author.file("rows");
                self.leftovers.push(name.clone());
                Box::new(FileWriter {
                    appender: Appender::create(&self.disk, name, &encoding).await?,
                    keeper: &mut self.keeper,
                    disk: &self.disk,
                    stage,
                    leftovers: &mut self.leftovers,
                    rejects: HeldRejects::default(),
                })
            }
        };
        Ok(Plan {
            encode: encoding.encode,
            commit_bytes: COMMIT_BYTES,
            writers: vec![writer],
            is_staged,
        })
    }

    async fn publish(&mut self) -> Result<()> {
        let checkpoint = tracked(self.keeper.look().await)?.unwrap_or_default();
        // A later attempt may have published the rows and removed them.
        let is_due = checkpoint.phase == Phase::Publishing;
        let stage = Stage::of(&checkpoint)?.filter(|_| is_due);
        let Stage {
            schema, segments, ..
        } = stage.ok_or_else(shut_out)?;
        let (own, whole) = (self.author, self.author.file("whole"));
        self.leftovers.push(whole.clone());
        let assembled = self.disk.run(move |place| {
            discard_stale(place, own, &segments)?;
            assemble(place, &schema, &segments, whole)
        });
        let name = assembled.await?;

        // No claim or fence comes between the proof that this attempt holds the load and the rename.
        ledger::begin(&mut self.keeper).await?;
        let (session, books) = self.keeper.books()?;
        tracked(books.finish(session).await)?;
        self.disk.run(move |place| place.publish(&name)).await?;
        ledger::commit(&mut self.keeper).await
    }

    async fn tidy(&mut self) -> Result<()> {
        let tidied = self.disk.run(|place| {
            let files = place.of_attempts()?;
            files.iter().try_for_each(|(_, name)| place.discard(name))
        });
        tidied.await
    }

    async fn close(&mut self) {
        // A rename in hand must end while the ledger is still locked.
        self.disk.close(std::mem::take(&mut self.leftovers)).await;
        self.keeper.close().await;
    }
}
