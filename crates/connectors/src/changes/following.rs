//! What an attempt does when a table has changed at the source.

use super::attempt::Attempt;
use super::log::Drift;
use super::schema::{Fit, KeptShape};
use crate::fault::Result;

impl Attempt<'_> {
    /// That of each table with a copy.
    pub async fn drifts(&mut self) -> Result<Vec<(usize, Drift)>> {
        let stamps = self.stamps();
        let asked = Vec::from_iter(stamps.iter().map(String::as_str));
        let drifts = self.log.drift(&asked).await?.into_iter().enumerate();
        Ok(drifts
            .filter(|(table, it)| *it != Drift::None && self.is_copied(*table))
            .collect())
    }

    pub async fn follow_drift(&mut self) -> Result<()> {
        for (table, drift) in self.drifts().await? {
            match drift {
                Drift::None => {}
                Drift::Unfollowable(what) => return Err(self.plan.cannot_follow(table, &what)),
                Drift::NeedsCopy(why) => {
                    self.fit_as_it_is(table).await?;
                    self.mirror.forget_copy(table, &why).await?;
                }
                Drift::Followed(stamp) => {
                    if let Fit::Grows(shape) = self.fit_as_it_is(table).await? {
                        self.mirror.reshape(table, shape).await?;
                    }
                    if let Some(copy) = &mut self.mirror.kept(table).copy {
                        copy.stamp = stamp;
                    }
                    let target = self.plan.target_name(table);
                    self.mirror.commit_records(&[target]).await?;
                }
            }
        }
        Ok(())
    }

    /// Fails if the table as it is now cannot be followed. A copy that nobody asked for must not
    /// drop a column either.
    pub async fn fit_as_it_is(&mut self, table: usize) -> Result<Fit> {
        let found = self.log.table(table).await?;
        let found = found.ok_or_else(|| self.plan.cannot_follow(table, "it was dropped"))?;
        let place = self.mirror.committed_place()?;
        let end = self.log.gauge(&place).await?.map_or(0, |it| it.end);
        match self
            .mirror
            .kept(table)
            .shape
            .fit(&found.shape, u64::MAX, end)
        {
            Fit::Breaks(what) => Err(self.plan.cannot_follow(table, &what)),
            fit => Ok(fit),
        }
    }

    /// `shape` is from the log, so a column of it may since have been renamed. The catalogue would
    /// show that as a new one with no values.
    pub async fn grow(&mut self, table: usize, shape: KeptShape) -> Result<()> {
        let now = self.log.table(table).await?;
        match now.map(|it| shape.fit(&it.shape, u64::MAX, 0)) {
            Some(Fit::Breaks(what)) => {
                self.fit_as_it_is(table).await?;
                self.mirror.forget_copy(table, &what).await
            }
            _ => self.mirror.reshape(table, shape).await,
        }
    }
}
