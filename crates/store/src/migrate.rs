use sqlx::AnyPool;

use crate::{Result, StoreError, dialect::Dialect};

/// Brings the store to this release's format, in one transaction.
pub(crate) async fn run(pool: &AnyPool, dialect: Dialect) -> Result<()> {
    let mut transaction = pool.begin_with(dialect.begin()).await?;
    sqlx::raw_sql(dialect.prepare_migration())
        .execute(&mut *transaction)
        .await?;
    let found: i64 = sqlx::query_scalar("SELECT coalesce(max(number), 0) FROM migrations")
        .fetch_one(&mut *transaction)
        .await?;
    let known = dialect.migrations().len() as i64;
    if found > known {
        return Err(StoreError::TooNew { found, known });
    }
    for number in found + 1..=known {
        sqlx::raw_sql(dialect.migrations()[number as usize - 1])
            .execute(&mut *transaction)
            .await?;
        sqlx::query("INSERT INTO migrations VALUES ($1)")
            .bind(number)
            .execute(&mut *transaction)
            .await?;
    }
    Ok(transaction.commit().await?)
}
