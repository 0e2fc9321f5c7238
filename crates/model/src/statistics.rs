//! Figures about many instances, and the list that each figure leads to.

mod facts;
mod instance_sheet;
mod list;
mod period;
mod report;
mod summary;

use async_trait::async_trait;

pub use self::{facts::*, instance_sheet::*, list::*, period::*, report::*, summary::*};
use crate::{Caller, InstanceFilter, Result};

#[async_trait]
pub trait Statistics: Send + Sync {
    /// One page of the instances that match, in the filter's order.
    async fn list_instances(&self, caller: &Caller, filter: InstanceFilter)
    -> Result<InstanceList>;
    /// What waits for a person now, most pressing first.
    async fn attention(&self, caller: &Caller) -> Result<Vec<AttentionItem>>;
    async fn summary(&self, caller: &Caller, query: StatisticsQuery) -> Result<SummaryStatistics>;
    /// It has at most `rows` rows, which the service lowers to [`MAX_REPORT_ROWS`].
    async fn report(
        &self,
        caller: &Caller,
        kind: ReportKind,
        query: StatisticsQuery,
        rows: u32,
    ) -> Result<ReportTable>;
}
