//! A workflow's versions, the text of each, and the difference between any two.

use axum::{
    extract::{Path, Query},
    response::Response,
};
use leptos::prelude::*;
use model::{Deleted, ErrorKind, History, Result, Severity, VersionView, counted};

use crate::{
    components::{
        dialog::PostButton,
        difference::DifferenceView,
        layout::{Column, Pager, Panel, Table},
        navigator::Place,
        shell::Screen,
        status::Notice,
        time::{Time, shown},
    },
    web::{
        context::{caller, may_deploy, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const COLUMNS: &[Column] = &[
    Column::Text("Version"),
    Column::Text("Deployed"),
    Column::Text("By"),
    Column::Text("Folder and files"),
    Column::Actions,
];
const NUMBER: &str = "Give a version's number.";

pub async fn show(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
) -> Result<Response, Failed> {
    page(&name, &query).await
}

/// It is also all that there is of a deleted workflow.
pub async fn page(name: &str, query: &Draft) -> Result<Response, Failed> {
    let before = query.parse("before", NUMBER)?;
    let history = service().history(&caller(), name, before).await?;
    let chosen = match chosen(name, query).await {
        Err(error) if error.kind == ErrorKind::Unavailable => return Err(error.into()),
        Err(error) => view! { <Notice severity=Severity::Error text=error.message /> }.into_any(),
        Ok(chosen) => chosen,
    };
    let (crumb, up) = match history.deleted {
        Some(_) => ("Workflows".to_owned(), Link::workflows()),
        None => (name.to_owned(), Link::workflow(name)),
    };
    let (title, here) = (format!("Versions of {name}"), Link::versions(name));
    let rows = history.items.iter().map(|it| row(name, it)).collect();
    let first = before.map(|_| ("Newest", here.clone()));
    let next = history
        .next
        .map(|next| ("Older", here.clone().with("before", next)));
    let content = view! {
        <header class="heading">
            <div><a class="crumb" href=up.href()>{crumb}</a><h1>{title.clone()}</h1></div>
            {compare_form(&history, query)}
        </header>
        {history.deleted.as_ref().map(|it| deleted(name, it))}
        <div id="chosen">{chosen}</div>
        <div id="versions" class="panel"><Table label="Versions" columns=COLUMNS rows /></div>
        <Pager first next />
    };
    let screen = Screen {
        title,
        place: Place::Workflows,
        address: here,
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

async fn chosen(name: &str, query: &Draft) -> Result<AnyView> {
    let number = |field| query.parse::<u32>(field, NUMBER);
    Ok(
        match (number("from")?.zip(number("to")?), number("version")?) {
            (Some((from, to)), _) => {
                let difference = service().difference(&caller(), name, from, to).await?;
                view! { <DifferenceView difference=&difference /> }.into_any()
            }
            (None, Some(number)) => {
                let source = service().version(&caller(), name, number).await?.source;
                view! {
                    <Panel id="source" title="Source">
                        <p class="padded muted">{format!("Version {number}")}</p>
                        <pre class="source" tabindex="0">{source}</pre>
                    </Panel>
                }
                .into_any()
            }
            (None, None) => ().into_any(),
        },
    )
}

fn compare_form(history: &History, query: &Draft) -> AnyView {
    let newest = history.items.first().map_or(1, |it| it.version);
    let field = |name: &'static str, label: &'static str, default: u32| {
        let value = query
            .filled(name)
            .map_or(default.to_string(), str::to_owned);
        view! { <label>{label} " " <input name=name value=value inputmode="numeric" required /></label> }
            .into_any()
    };
    view! {
        <form class="actions compare" method="get" action=Link::versions(&history.workflow).path()>
            {field("from", "From", newest.max(2) - 1)} {field("to", "To", newest)}
            <button class="button">"Compare"</button>
        </form>
    }
    .into_any()
}

fn deleted(name: &str, Deleted { by, at, leftovers }: &Deleted) -> AnyView {
    let text = format!("{by} deleted this workflow at {}.", shown(*at));
    let leftovers = leftovers.as_ref().map(|why| {
        let text = format!("What it kept at its sources and targets is still there. {why}");
        let to = Link::workflow(name).with("dialog", "delete");
        view! {
            <Notice severity=Severity::Error text />
            {may_deploy().then(|| view! { <PostButton to label="Remove it now" /> })}
        }
        .into_any()
    });
    view! {
        <div id="deleted" class="stack">
            <Notice severity=Severity::Info text />
            {leftovers}
            <p><a href=Link::monitor().with("workflow", name).href()>"Its instances"</a></p>
        </div>
    }
    .into_any()
}

fn row(name: &str, version: &VersionView) -> AnyView {
    let number = version.version;
    let changes = (number > 1).then(|| {
        let to = Link::versions(name)
            .with("from", number - 1)
            .with("to", number);
        let label = format!("Changes in version {number}");
        view! { <a class="button small" href=to.href() aria-label=label>"Changes"</a> }
    });
    let place = match version.files.len() as u64 {
        0 => version.dir.clone(),
        files => format!("{}, {}", version.dir, counted(files, "file")),
    };
    view! {
        <tr id=format!("version-{number}")>
            <td class="name">
                <a href=Link::versions(name).with("version", number).href()>{format!("Version {number}")}</a>
            </td>
            <td><Time at=version.deployed_at /></td>
            <td data-label="By">{version.deployed_by.clone()}</td>
            <td class="summary">{place}</td>
            <td class="corner buttons">{changes}</td>
        </tr>
    }
    .into_any()
}
