//! What a mapping would do with its first rows. It writes nothing, and creates nothing.

use model::{Preview, PreviewColumn, PreviewReject};

use crate::batch::BatchEnd;
use crate::converter::Converter;
use crate::fault::Result;
use crate::halt::{HaltOnDrop, blocking};
use crate::layout::{Layout, with_layout};
use crate::request::Site;
use crate::sink::{Checkpoint, Column, Sink, Table, sink_for};
use crate::source::Source;
use crate::values::{ColumnType, Format, Value, encoder};

/// A filter that passes little would otherwise read the whole source.
const MAX_READ_RECORDS: u64 = 1_000_000;
const MAX_SHOWN_CHARS: usize = 1000;

/// Shows up to `max_rows` rows, and as many rejects. For a missing table it reads the whole source,
/// as the load would, to find the types.
pub async fn preview(site: &Site, max_rows: usize) -> Result<Preview> {
    if site.mapping.source.is_consumed() {
        return Err(crate::fault::refused(
            "A queue cannot be previewed, as that would take its messages or mark them as delivered.",
        ));
    }
    let mut sink = sink_for(site, 0, 0)?;
    let preview = preview_into(site, sink.as_mut(), max_rows).await;
    sink.close().await;
    preview
}

async fn preview_into(site: &Site, sink: &mut dyn Sink, max_rows: usize) -> Result<Preview> {
    let reading = HaltOnDrop::default();
    let (own_site, halt) = (site.clone(), reading.halt());
    let (_never, stop) = tokio::sync::watch::channel(crate::Stop::No);
    let layout =
        blocking(move || Layout::new(crate::source::open(&own_site, halt, stop)?, &own_site));
    let layout = layout.await?;
    let mut preview = Preview {
        source: layout.source.name().to_owned(),
        target: site.mapping.target.name().to_owned(),
        ..Preview::default()
    };
    let (layout, table) = match sink.table(&Checkpoint::default()).await? {
        Some(table) => (layout, table),
        None => sketch(sink, layout, &mut preview).await?,
    };
    let (layout, table) =
        with_layout(layout, |layout| layout.fit_to(&table).map(|()| table)).await?;
    let (transform, mut columns) = layout.columns(&table)?;
    sink.adapt(&table, &mut columns)?;
    preview.columns = Vec::from_iter(columns.iter().map(|column| PreviewColumn {
        name: column.name.clone(),
        declared: column.declared.clone(),
    }));
    let (source, converter) = layout.into_converter(transform, columns, encoder(Shown));
    blocking(move || read(source, converter, preview, max_rows)).await
}

async fn sketch(
    sink: &mut dyn Sink,
    layout: Layout,
    preview: &mut Preview,
) -> Result<(Layout, Table)> {
    let needs_digits = sink.needs_digits();
    let (layout, (new_table, notes)) =
        with_layout(layout, move |layout| layout.new_table(needs_digits)).await?;
    let sketch = sink.sketch(&new_table)?;
    (preview.create_table, preview.notes) = (sketch.statement, notes);
    let columns = new_table.columns.iter().zip(sketch.declared);
    let columns = columns.map(|(new, declared)| {
        Column::new(&new.name, ColumnType::holding(new.data_type), declared)
    });
    let has_primary_key = !new_table.key.is_empty();
    let table = Table {
        columns: columns.collect(),
        unique_keys: Vec::from_iter(has_primary_key.then_some(new_table.key)),
        has_primary_key,
    };
    Ok((layout, table))
}

fn read(
    mut source: Box<dyn Source>,
    mut converter: Converter,
    mut preview: Preview,
    max_rows: usize,
) -> Result<Preview> {
    source.skim();
    while preview.rows.len() < max_rows
        && preview.rejects.len() < max_rows
        && preview.read < MAX_READ_RECORDS
    {
        let batch = source.read(max_rows - preview.rows.len())?;
        let converted = converter.convert(&batch, || Ok(()))?;
        preview.read += batch.records();
        preview.filtered += converted.filtered;
        let rows = (0..converted.packet.rows.len()).map(|it| converted.packet.row_bytes(it));
        preview.rows.extend(rows.map(Shown::decode));
        let rejects = converted.rejects.into_iter().map(|reject| PreviewReject {
            origin: reject.origin,
            column: reject.refusal.column,
            reason: reject.refusal.reason,
        });
        preview.rejects.extend(rejects);
        if batch.end == BatchEnd::OfSource {
            break;
        }
    }
    preview.notes.extend(source.take_notes());
    Ok(preview)
}

/// Each value is its plain text, and then a byte that UTF-8 never has.
struct Shown;

impl Shown {
    const END: u8 = 0xFF;
    const NULL: u8 = 0xFE;

    fn decode(row: &[u8]) -> Vec<Option<String>> {
        let values = row[..row.len() - 1].split(|byte| *byte == Self::END);
        let cut = |text: &str| model::clipped(text, MAX_SHOWN_CHARS);
        values.map(|it| str::from_utf8(it).ok().map(cut)).collect()
    }
}

impl Format for Shown {
    const HOLDS_NON_FINITE: bool = true;

    fn value(out: &mut Vec<u8>, value: Value) {
        match value {
            Value::Null => out.push(Self::NULL),
            value => value.write_plain(out),
        }
        out.push(Self::END);
    }
}
