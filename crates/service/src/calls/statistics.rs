//! The list of instances, the summary and the reports. Every role may read them.

use async_trait::async_trait;
use model::{
    AttentionItem, Caller, InstanceFilter, InstanceList, MAX_REPORT_ROWS, ReportKind, ReportTable,
    Result, Statistics, StatisticsQuery, SummaryStatistics,
};

use crate::{Reprise, paging::page_limit};

#[async_trait]
impl Statistics for Reprise {
    async fn list_instances(&self, _: &Caller, filter: InstanceFilter) -> Result<InstanceList> {
        let limit = page_limit(filter.limit)?;
        if filter.had.is_some() {
            self.engine.counted().await;
        }
        self.engine.list(&filter, limit).await
    }

    async fn attention(&self, caller: &Caller) -> Result<Vec<AttentionItem>> {
        self.attention_items(caller).await
    }

    async fn summary(&self, _: &Caller, query: StatisticsQuery) -> Result<SummaryStatistics> {
        self.figures(&query).await?.summary().await
    }

    async fn report(
        &self,
        _: &Caller,
        kind: ReportKind,
        query: StatisticsQuery,
        rows: u32,
    ) -> Result<ReportTable> {
        let figures = self.figures(&query).await?;
        figures.report(kind, rows.min(MAX_REPORT_ROWS)).await
    }
}
