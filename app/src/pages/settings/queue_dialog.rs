//! The domain's commit size for queues.

use leptos::prelude::*;
use model::{QueueSettings, Result, Role, grouped};

use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        field::{Field, hidden},
        layout::{Facts, Panel, fact},
    },
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

pub const NAME: &str = "queues";
const COMMIT_ROWS: &str = "commit_rows";

fn link() -> Link {
    Link::settings().with("dialog", NAME)
}

pub fn panel(settings: QueueSettings) -> AnyView {
    let facts = vec![fact("Messages per commit", grouped(settings.commit_rows))];
    view! {
        <Panel id="queues" title="Message queues">
            <Facts facts />
            <div class="padded"><ViewButton to=link() label="Change commit size" needs=Role::Administrator /></div>
        </Panel>
    }
    .into_any()
}

pub fn draft_of(settings: QueueSettings) -> Draft {
    let mut draft = Draft::default();
    draft.set(COMMIT_ROWS, settings.commit_rows);
    draft
}

pub async fn save(draft: &Draft) -> Result<()> {
    // What is no whole number is out of range too.
    let commit_rows = draft.get(COMMIT_ROWS).trim().parse().unwrap_or(0);
    service()
        .set_queue_settings(&caller(), QueueSettings { commit_rows })
        .await
        .map(drop)
}

pub fn view(draft: &Draft) -> AnyView {
    let hint = "It applies from each mapping's next attempt. A mapping's own commit_rows wins.";
    let size = Field::new(draft, COMMIT_ROWS, "Messages per commit")
        .hint(hint)
        .number();
    view! {
        <Dialog id="edit-queues" title="Queue commit size" to=link() draft submit="Save">
            {size} {hidden("dialog", NAME)}
        </Dialog>
    }
    .into_any()
}
