//! What an attempt does when a table was dropped, emptied or made anew in the target.

use std::collections::HashSet;

use model::{Failure, Mode};

use super::attempt::Attempt;
use super::identity::Identity;
use super::mirror::Mirror;
use crate::fault::{Result, refused};

impl Mirror<'_> {
    /// `None` if the target has no such table.
    pub async fn identity(&mut self, table: usize) -> Result<Option<Identity>> {
        let name = self.table_name(table).await?;
        let (own, connection) = self.own()?;
        Identity::of(connection, &name, &own.tables).await
    }

    fn known_identity(&self, table: usize) -> Option<&Identity> {
        let kept = self.tables.get(self.plan.target_name(table))?;
        kept.identity.as_ref()
    }

    pub fn is_made_anew(&self, table: usize, now: &Identity) -> bool {
        self.known_identity(table)
            .is_some_and(|it| !it.is_still(now))
    }

    /// False if it is gone, or another has taken its name.
    pub async fn has_same_table(&mut self, table: usize) -> Result<bool> {
        let now = self.identity(table).await?;
        Ok(now.is_some_and(|it| !self.is_made_anew(table, &it)))
    }

    pub fn made_anew(&self, table: usize) -> Failure {
        refused(format!(
            "The target table {} is not the one that the capture filled, so its rows may be \
             somebody else's. To have them replaced, run {}, and recover.",
            self.plan.target_name(table),
            self.plan.recopy_command(table)
        ))
    }

    async fn has_rows(&mut self, table: usize) -> Result<bool> {
        let name = self.table_name(table).await?;
        self.connection()?.has_rows(&name).await
    }
}

impl Attempt<'_> {
    /// A table that was made anew is its maker's from now on. `asked` are the target tables that
    /// somebody has asked to have copied again.
    pub async fn recognise_tables(&mut self, asked: &HashSet<String>) -> Result<()> {
        let (plan, mut has_new, mut occupied) = (self.plan, false, None);
        for table in 0..plan.tables.len() {
            let target = plan.target_name(table);
            let Some(now) = self.mirror.identity(table).await? else {
                if self.is_copied(table) {
                    let why = "its table in the target is gone";
                    self.mirror.forget_copy(table, why).await?;
                }
                continue;
            };
            let mirror = &mut self.mirror;
            if mirror.known_identity(table).is_none_or(|it| *it == now) {
                continue;
            }
            if !mirror.is_made_anew(table, &now) {
                mirror.kept(table).identity = Some(now);
                mirror.commit_records(&[target]).await?;
                continue;
            }
            let may_replace = plan.target.mode == Mode::Replace || asked.contains(target);
            if !may_replace && mirror.has_rows(table).await? {
                occupied = occupied.or(Some(table));
                continue;
            }
            let kept = mirror.kept(table);
            (kept.identity, kept.is_created, has_new) = (Some(now), false, true);
            let why = "its table in the target was made anew";
            mirror.forget_copy(table, why).await?;
        }
        match occupied {
            Some(table) => Err(self.mirror.made_anew(table)),
            None if has_new => self.check().await,
            None => Ok(()),
        }
    }

    /// The source may have emptied the table too, but then its copy costs little.
    pub async fn forget_emptied(&mut self) -> Result<()> {
        for table in 0..self.plan.tables.len() {
            if self.is_copied(table)
                && self.mirror.kept(table).has_had_rows
                && !self.mirror.has_rows(table).await?
            {
                self.fit_as_it_is(table).await?;
                let why = "its table in the target had rows, and has none";
                self.mirror.forget_copy(table, why).await?;
            }
        }
        Ok(())
    }
}
