//! Manage → Export and Import.

mod import_dialog;

use axum::{
    Form,
    extract::Query,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use leptos::prelude::*;
use model::{EXPORT_DISPOSITION, FolderView, MAX_EXPORT_BYTES, Withheld, WithheldKind};

use crate::{
    components::{
        dialog::{Dialog, ViewButton},
        layout::{Empty, Panel},
        navigator::Place,
        shell::Screen,
    },
    web::{
        context::{caller, may_administer, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

/// A form may spell each byte with three.
pub const MAX_FORM_BYTES: usize = 3 * MAX_EXPORT_BYTES;

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let dialog = match query.get("dialog") {
        "import" => Some(import_dialog::view(&Draft::default(), None)),
        "export" => Some(export_dialog().await?),
        _ => None,
    };
    page(dialog, false).await
}

pub async fn import(headers: HeaderMap, Form(draft): Form<Draft>) -> Result<Response, Failed> {
    let draft = draft.sent_with(&headers);
    match import_dialog::submit(&draft).await {
        Ok(report) => page(Some(import_dialog::view(&draft, Some(&report))), false).await,
        Err(error) if error.kind == model::ErrorKind::Forbidden => Err(error.into()),
        Err(error) => {
            let draft = draft.refused(import_dialog::with_places(error));
            page(Some(import_dialog::view(&draft, None)), true).await
        }
    }
}

pub async fn download(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let export = service().export(&caller(), query.get("folder")).await?;
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::CONTENT_DISPOSITION, EXPORT_DISPOSITION),
    ];
    Ok((headers, export.to_text()).into_response())
}

async fn page(dialogs: Option<AnyView>, refused: bool) -> Result<Response, Failed> {
    let content = match may_administer() {
        true => panels(&service().still_to_set(&caller()).await?),
        false => view! {
            <div class="panel">
                <Empty title="For administrators"><p>"An import changes settings, and an export holds every script."</p></Empty>
            </div>
        }
        .into_any(),
    };
    let content = view! { <header class="heading"><h1>"Export and Import"</h1></header> {content} };
    let screen = Screen {
        title: "Export and Import".to_owned(),
        place: Place::Transfer,
        address: Link::transfer(),
        content: content.into_any(),
        dialogs,
        refused,
    };
    screen.respond().await
}

fn panels(to_set: &[Withheld]) -> AnyView {
    let opener = |dialog: &str, label: &'static str| {
        view! { <ViewButton to=Link::transfer().with("dialog", dialog) label class="button primary" /> }
            .into_any()
    };
    let (export, import) = (opener("export", "Export"), opener("import", "Import"));
    let entries = Vec::from_iter(to_set.iter().map(entry));
    let to_set = (!to_set.is_empty()).then(|| {
        view! { <Panel id="to-set" title="Still to be set"><ul class="entries">{entries}</ul></Panel> }
            .into_any()
    });
    view! {
        <div id="transfer" class="tiles">
            <Panel id="out" title="Export">
                <div class="stack padded">
                    <p>"One file with the workflows, their files and folders, and the connections, schedules, variables and settings. It never holds a password, a secret or a token."</p>
                    {export}
                </div>
            </Panel>
            <Panel id="in" title="Import">
                <div class="stack padded">
                    <p>"Takes such a file in, all of it or nothing. You see first what would change, and choose what happens where this domain differs. It deletes nothing."</p>
                    {import}
                </div>
            </Panel>
        </div>
        {to_set}
    }
    .into_any()
}

fn entry(item: &Withheld) -> AnyView {
    let to = match item.kind {
        WithheldKind::Secret => Link::secrets(),
        WithheldKind::ConnectionPassword | WithheldKind::ClientCertificate => {
            Link::connection(&item.name)
        }
        WithheldKind::SmtpPassword => Link::settings(),
        WithheldKind::UrlPassword => Link::workflow(&item.name),
        WithheldKind::Workflow => Link::workflows(),
        WithheldKind::Schedule => Link::schedules(),
        WithheldKind::Variable => Link::variables(),
    };
    view! { <li data-icon="secrets"><p><a href=to.href()>{item.sentence()}</a></p></li> }.into_any()
}

fn withheld_list(title: &'static str, items: &[Withheld]) -> Option<AnyView> {
    let entries = items.iter().map(|it| view! { <li>{it.sentence()}</li> });
    let entries = entries.collect_view().into_any();
    (!items.is_empty()).then(|| {
        view! { <section aria-label=title><h3>{title}</h3><ul class="destroyed">{entries}</ul></section> }
            .into_any()
    })
}

/// It says what the file will lack, which a download cannot.
async fn export_dialog() -> Result<AnyView, Failed> {
    let (service, caller) = (service(), caller());
    let download =
        |folder: Option<&str>| Link::transfer().below("export").with_some("folder", folder);
    let whole = match service.plan_export(&caller).await {
        Ok(export) => {
            let counts = [
                (export.workflows.len(), "workflow"),
                (export.connections.len(), "connection"),
                (export.schedules.len(), "separate schedule"),
                (export.variables.len(), "variable"),
            ];
            let counts = counts.map(|(count, noun)| model::counted(count as u64, noun));
            view! {
                // Live updates would gather the whole export again at each change.
                <p data-still>{format!("The file holds {}, and the settings.", counts.join(", "))}</p>
                <p><a class="button primary" href=download(None).href() download>"Download"</a></p>
                {withheld_list("Not in the file, and to be set after an import", &export.withheld)}
            }
            .into_any()
        }
        Err(error) if error.kind == model::ErrorKind::Refused => error.message.into_any(),
        Err(error) => return Err(error.into()),
    };
    let folders = FolderView::all_of(&service.workflows(&caller).await?);
    let links = folders.iter().map(|it| {
        view! { <li><a href=download(Some(&it.path)).href() download>{it.path.clone()}</a></li> }
    });
    let links = links.collect_view().into_any();
    let by_folder = (!folders.is_empty()).then(|| {
        view! { <details><summary>"With only one folder's workflows"</summary><ul class="destroyed">{links}</ul></details> }
    });
    let draft = &Draft::default();
    Ok(view! {
        <Dialog id="export" title="Export" to=Link::transfer() draft dismiss="Close">
            {whole} {by_folder}
        </Dialog>
    }
    .into_any())
}
