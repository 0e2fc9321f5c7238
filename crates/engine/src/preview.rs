//! Shows what a mapping would load, and writes nothing.

use model::{Preview, Result};

use crate::{Engine, Trial};

impl Engine {
    pub async fn preview(&self, trial: Trial, rows: usize) -> Result<Preview> {
        let unknown = (!trial.unknown.is_empty()).then(|| {
            let names = Vec::from_iter(trial.unknown).join(", ");
            format!("Only an instance has a value for {names}, so the preview took none.")
        });
        let mapping = &trial.site.mapping;
        if mapping.source.is_capture() {
            let url = |database: Option<&connectors::Database>| {
                let mut url = database.map(|it| it.url.clone()).unwrap_or_default();
                self.hide_secrets(&mut url);
                url
            };
            return Ok(Preview {
                source: format!("the changes at {}", url(mapping.source.database())),
                target: url(mapping.target.database()),
                notes: Vec::from_iter(unknown),
                lacks: Some(self.lacks_of(&trial.site).await?),
                ..Preview::default()
            });
        }
        let mut preview = connectors::preview(&trial.site, rows)
            .await
            .map_err(|mut failure| {
                failure
                    .message
                    .extend(unknown.iter().map(|note| format!(" {note}")));
                self.error_of(failure)
            })?;
        preview.notes.extend(unknown);
        let of_rejects = preview
            .rejects
            .iter_mut()
            .flat_map(|it| [&mut it.origin, &mut it.reason]);
        let texts = of_rejects
            .chain(&mut preview.notes)
            .chain(&mut preview.create_table);
        texts
            .chain([&mut preview.source, &mut preview.target])
            .for_each(|it| self.hide_secrets(it));
        Ok(preview)
    }
}
