//! Whether a load writes where its source reads.

use std::path::PathBuf;

use model::{Mode, Target};

use super::reader::{Description, only_text};
use crate::fault::Result;
use crate::request::{Database, Site};
use crate::sql::Dialect;
use crate::sql::connection::Connection;
use crate::sql::name::TableName;

#[derive(Default)]
pub struct Overlap {
    /// A later reading would see the rows that the load has committed.
    pub feeds_itself: bool,
    /// The SQLite file that the load could not commit to while the source reads it.
    pub locked_file: Option<PathBuf>,
}

impl Overlap {
    /// Urls prove nothing, so the target is asked who it is, where names leave any doubt.
    pub async fn of(site: &Site, source: &Database, description: &Description) -> Result<Self> {
        let dialect = Dialect::of(source)?;
        let (written, table) = match &site.mapping.target {
            // Its rows show only when the source has been read to its end.
            Target::Table(target) if target.mode == Mode::Replace => (&target.database, None),
            Target::Table(target) => (&target.database, Some(&target.table)),
            Target::Database(target) => (&target.database, None),
            Target::File(_) => (&site.own_ledger, None),
        };
        if Dialect::of(written).ok() != Some(dialect) {
            return Ok(Self::default());
        }
        let table = table.map(|it| TableName::parse(it, dialect)).transpose()?;
        let mut read = description.tables.iter();
        let table = table.filter(|table| read.any(|it| it.name.eq_ignore_ascii_case(&table.name)));
        if table.is_none() && !description.locks_out_writers {
            return Ok(Self::default());
        }
        let Some(mut connection) = dialect.connect(written, "reprise", false).await? else {
            return Ok(Self::default());
        };
        let overlap = Self::ask(connection.as_mut(), dialect, table, description).await;
        connection.close().await;
        overlap
    }

    async fn ask(
        target: &mut dyn Connection,
        dialect: Dialect,
        table: Option<TableName>,
        description: &Description,
    ) -> Result<Self> {
        if only_text(target, dialect.server_identity()).await? != description.server {
            return Ok(Self::default());
        }
        let mut feeds_itself = false;
        if let Some(table) = table {
            let table = target.resolve(&table).await?;
            // Some servers ignore case, and a doubt costs no more than one commit.
            let is_it = |read: &TableName| read.sql().eq_ignore_ascii_case(&table.sql());
            feeds_itself = description.tables.iter().any(is_it);
        }
        Ok(Self {
            feeds_itself,
            locked_file: (description.locks_out_writers).then(|| description.server.clone().into()),
        })
    }
}
