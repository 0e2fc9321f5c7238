use sqlx::{AnyConnection, AnyPool};

use crate::{
    Key, Result, StoreError, cluster::names_of_the_live, dialect::Dialect, settings,
    tenancy::Tenancy,
};

/// Brings the store to this release's format, in one transaction.
pub(crate) async fn run(
    pool: &AnyPool,
    dialect: Dialect,
    key: &Key,
    tenancy: Option<&Tenancy>,
) -> Result<()> {
    let mut transaction = pool.begin_with(dialect.begin()).await?;
    sqlx::raw_sql(dialect.prepare_migration())
        .execute(&mut *transaction)
        .await?;
    let found = format(&mut transaction, dialect).await?;
    if found == latest(dialect) {
        return Ok(transaction.commit().await?);
    }
    // Else a start that is refused would leave a store that the earlier release cannot open.
    if found > 0
        && let Some(identity) = settings::identity(&mut transaction).await?
    {
        settings::prove(&identity, key)?;
    }
    // A node that is running would not notice, and would go on writing the old format.
    let users = match tenancy {
        Some(tenancy) if tenancy.is_joint && found > 0 => vec!["this machine".into()],
        Some(_) => Vec::new(),
        None => names_of_the_live(&mut transaction).await?,
    };
    if !users.is_empty() {
        return Err(StoreError::OlderNodes(users.join(", ")));
    }
    up_to(&mut transaction, dialect, latest(dialect)).await?;
    Ok(transaction.commit().await?)
}

pub(crate) fn latest(dialect: Dialect) -> i64 {
    dialect.migrations().len() as i64
}

/// The number of the store's last migration. One that this release does not know is refused.
pub(crate) async fn format(connection: &mut AnyConnection, dialect: Dialect) -> Result<i64> {
    let found: i64 = sqlx::query_scalar("SELECT coalesce(max(number), 0) FROM migrations")
        .fetch_one(connection)
        .await?;
    let known = latest(dialect);
    if found > known {
        return Err(StoreError::TooNew { found, known });
    }
    Ok(found)
}

/// Within the caller's transaction.
pub(crate) async fn up_to(
    connection: &mut AnyConnection,
    dialect: Dialect,
    last: i64,
) -> Result<()> {
    for number in format(connection, dialect).await? + 1..=last {
        sqlx::raw_sql(dialect.migrations()[number as usize - 1])
            .execute(&mut *connection)
            .await?;
        sqlx::query("INSERT INTO migrations VALUES ($1)")
            .bind(number)
            .execute(&mut *connection)
            .await?;
    }
    Ok(())
}
