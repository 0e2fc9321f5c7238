use app::stream_file;
use model::{
    AttentionItem, InstanceSheet, MAX_REPORT_ROWS, ReportKind, ReportSheet, ReportTable,
    StatisticsQuery, SummaryStatistics,
};

use super::{
    Answer, Items, ProblemDetails, answer,
    extract::{Call, Path, Query},
    instances::Filter,
    list,
    reply::{Csv, Download},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Statistics":
        GET "/statistics/attention" Viewer attention "List what needs attention now";
        GET "/statistics/summary" Viewer summary "Count outcomes, durations and failures over a time";
        GET "/instances.csv" Viewer instances_file "Export all instances that match"
            "It takes no `limit` or `cursor`, and is in order of start.";
        GET "/reports/{report}" Viewer report "Get a report";
        GET "/reports/{report}/csv" Viewer report_file "Export a report";
    }
}

async fn attention(call: Call) -> Answer<Items<AttentionItem>> {
    list(call.service.attention(&call.caller).await)
}

async fn summary(call: Call, Query(query): Query<StatisticsQuery>) -> Answer<SummaryStatistics> {
    answer(call.service.summary(&call.caller, query).await)
}

async fn instances_file(
    call: Call,
    Filter(filter): Filter,
) -> Result<Download<Csv>, ProblemDetails> {
    let file = stream_file(
        call.service,
        call.caller,
        Box::new(InstanceSheet::new(filter)?),
    );
    Ok(Download::new(file.await?))
}

async fn report(
    call: Call,
    Path(kind): Path<ReportKind>,
    Query(query): Query<StatisticsQuery>,
) -> Answer<ReportTable> {
    answer(
        call.service
            .report(&call.caller, kind, query, MAX_REPORT_ROWS)
            .await,
    )
}

async fn report_file(
    call: Call,
    Path(kind): Path<ReportKind>,
    Query(query): Query<StatisticsQuery>,
) -> Result<Download<Csv>, ProblemDetails> {
    let file = stream_file(
        call.service,
        call.caller,
        Box::new(ReportSheet::new(kind, query)),
    );
    Ok(Download::new(file.await?))
}
