//! Recover, cancel or abort many instances: a page that says what would happen, then the results.

use axum::{Form, extract::Query, response::Response};
use leptos::prelude::*;
use model::{
    BulkAction, BulkItem, BulkReport, BulkRequest, Chosen, Error, InstanceFilter, InstanceId,
    InstanceView, RecoverRequest, Result, counted, grouped,
};

use super::instance::{parse_id, recover_request};
use crate::{
    components::{
        field::{Field, hidden},
        instance_filter::Filter,
        layout::{Column, Table},
        navigator::Place,
        shell::Screen,
        status::{State, capitalized},
    },
    web::{
        context::{caller, may_operate, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

/// How many of the accepted instances are listed, and how many of the refused.
const LISTED: usize = 500;

type Pairs = Vec<(String, String)>;

/// Above the list. They act on the ticked instances, or with none ticked on all that match.
pub fn buttons(filter: &Filter, shown: &[InstanceView]) -> Option<AnyView> {
    let fits = |action: &&BulkAction| {
        let asked = filter.request().states;
        let fits = |state: &model::InstanceState| match action {
            BulkAction::Recover => state.is_stopped(),
            _ => action.usual_states().contains(state),
        };
        !shown.is_empty() && (asked.is_empty() || asked.iter().any(fits))
    };
    let button = |action: &BulkAction| {
        view! { <button class="button" name="do" value=action.as_str()>{capitalized(action.as_str())} "…"</button> }
    };
    let buttons: Vec<_> = BulkAction::ALL.iter().filter(fits).map(button).collect();
    let link = filter.at(None).link();
    let fields = link.query().iter().map(|(name, value)| hidden(name, value));
    (may_operate() && !buttons.is_empty()).then(|| {
        view! {
            <form id="bulk" class="actions" method="get" action=Link::bulk().path()>
                {fields.collect_view()}
                <span class="muted for-all">"All that match:"</span>
                <span class="for-ticked">"The ticked ones:"</span>
                {buttons}
            </form>
        }
        .into_any()
    })
}

pub fn checkbox(instance: &InstanceView) -> Option<AnyView> {
    let (id, state) = (instance.id.to_string(), instance.state);
    // A tick stays when its instance ends: with none left, the buttons would act on all that match.
    let ended = !(state.is_live() || state.is_stopped());
    may_operate().then(|| {
        view! { <input type="checkbox" form="bulk" name="id" value=id.clone() aria-label=format!("Tick {id}") data-ended=ended /> }
            .into_any()
    })
}

/// What the address asks for.
struct Asked {
    action: BulkAction,
    filter: Filter,
    ticked: Vec<InstanceId>,
    draft: Draft,
}

impl Asked {
    fn parse(pairs: Pairs) -> Result<Self> {
        let ids = pairs.iter().filter(|(name, _)| name == "id");
        let ticked = ids.map(|(_, id)| parse_id(id)).collect::<Result<_>>()?;
        let draft = Draft::from(std::collections::BTreeMap::from_iter(pairs));
        Ok(Self {
            action: (draft.get("do").parse())
                .map_err(|unknown| Error::in_field("do", format!("{unknown}.")))?,
            filter: Filter::parse(&draft)?.at(None),
            ticked,
            draft,
        })
    }

    fn link(&self) -> Link {
        let ids = self.ticked.iter().map(|id| ("id", id.to_string()));
        self.filter
            .on(Link::bulk())
            .with("do", self.action)
            .with_all(ids.collect())
    }

    fn how(&self) -> RecoverRequest {
        recover_request(&self.draft)
    }

    /// With the choices that have been made.
    fn whole_link(&self) -> Link {
        let how = self.how();
        let link = self
            .link()
            .with_some("definition", how.definition)
            .with_some("from", how.from);
        link.with_some("out_of_order", how.out_of_order.then_some("on"))
    }

    async fn run(&self, chosen: Chosen, dry_run: bool) -> Result<BulkReport> {
        let request = BulkRequest {
            action: self.action,
            chosen,
            how: self.how(),
            dry_run,
        };
        service().in_bulk(&caller(), request).await
    }

    async fn page(self, report: &BulkReport, top: AnyView) -> Result<Response, Failed> {
        let title = format!("{} instances", capitalized(self.action.as_str()));
        let content = view! {
            // What is confirmed must be what was read, so live updates leave this page alone.
            <header class="heading" data-still>
                <div>
                    <a class="crumb" href=self.filter.link().href()>"Instances"</a>
                    <h1>{title.clone()}</h1>
                </div>
            </header>
            <section id="bulk-summary" class="card" aria-label="Summary">
                <h2><span role="status">{report.summary()}</span></h2>
                {top}
            </section>
            {list(report, false)}
            {list(report, true)}
        };
        let screen = Screen {
            title,
            address: self.whole_link(),
            place: Place::Instance,
            content: content.into_any(),
            dialogs: None,
            refused: false,
        };
        screen.respond().await
    }
}

pub async fn confirm(Query(pairs): Query<Pairs>) -> Result<Response, Failed> {
    let asked = Asked::parse(pairs)?;
    let chosen = match asked.ticked.as_slice() {
        [] => Chosen::Filter(Box::new(InstanceFilter {
            sort: Default::default(),
            ..asked.filter.request()
        })),
        ids => Chosen::Ids(ids.to_vec()),
    };
    let report = asked.run(chosen, true).await?;
    let ids: Vec<_> = report.accepted().map(|item| item.id.to_string()).collect();
    let button = (!ids.is_empty()).then(|| {
        let class = if asked.action == BulkAction::Recover {
            "button primary"
        } else {
            "button danger"
        };
        let label = format!(
            "{} {}",
            capitalized(asked.action.as_str()),
            counted(ids.len() as u64, "instance")
        );
        view! { {hidden("ids", &ids.join(" "))} <button class=class>{label}</button> }
    });
    let top = view! {
        <p>{asked.action.effect()}</p>
        {choices(&asked, &report)}
        <form id="confirm" class="actions" method="post" action=asked.whole_link().href()>
            <a class="button" href=asked.filter.link().href()>"Back"</a>
            {button}
        </form>
    };
    asked.page(&report, top.into_any()).await
}

/// Acts on the instances that the confirmation counted, and on no other.
pub async fn act(Query(pairs): Query<Pairs>, Form(form): Form<Draft>) -> Result<Response, Failed> {
    let asked = Asked::parse(pairs)?;
    let ids = form
        .get("ids")
        .split_whitespace()
        .map(parse_id)
        .collect::<Result<_>>()?;
    let report = asked.run(Chosen::Ids(ids), false).await?;
    let top = view! {
        <div id="afterwards" class="actions"><a class="button primary" href=Link::monitor().href()>"Show all instances"</a></div>
    };
    asked.page(&report, top.into_any()).await
}

fn choices(asked: &Asked, report: &BulkReport) -> Option<AnyView> {
    let count = |applies: fn(&BulkItem) -> bool| {
        let count = report.items.iter().filter(|item| applies(item)).count() as u64;
        (count > 0).then(|| counted(count, "instance"))
    };
    let definition = count(|item| item.definition_changed).map(|count| {
        Field::new(&asked.draft, "definition", "Definition")
            .hint(format!("It has changed for {count}. Recover on an instance's own page shows the difference."))
            .choice(&[("", "Choose…"), ("original", "Original: the one each started with"), ("current", "Current: the one deployed now")])
    });
    let order = count(|item| item.is_out_of_order).map(|count| {
        Field::new(&asked.draft, "out_of_order", "Recover out of order")
            .hint(format!(
                "For {count}, another instance with the same parameters runs or has run in between. It may replace \
                 what finished tasks left behind, such as a staging table, and older data may be written over newer."
            ))
            .checkbox()
    });
    let from = (asked.action == BulkAction::Recover
        && (order.is_some() || asked.how().from.is_some()))
    .then(|| {
        Field::new(&asked.draft, "from", "Start from")
            .hint("A task's name, to run it and its followers again in each instance.")
            .text()
    });
    let link = asked.link();
    let fields = link.query().iter().map(|(name, value)| hidden(name, value));
    (definition.is_some() || from.is_some()).then(|| {
        view! {
            <form id="choices" class="stack" method="get" action=link.path()>
                {fields.collect_view()} {definition} {order} {from}
                <div><button class="button" data-press-on-change>"Update the plan"</button></div>
            </form>
        }
        .into_any()
    })
}

fn list(report: &BulkReport, accepted: bool) -> Option<AnyView> {
    const COLUMNS: &[Column] = &[
        Column::Text("State"),
        Column::Text("Workflow"),
        Column::Text("Instance"),
        Column::Text("Result"),
    ];
    let items: Vec<_> = report
        .items
        .iter()
        .filter(|item| item.accepted == accepted)
        .collect();
    let label = if accepted { "Oldest first" } else { "Refused" };
    let rest = (items.len() > LISTED).then(|| {
        view! { <p class="padded muted">{format!("And {} more.", grouped((items.len() - LISTED) as u64))}</p> }
    });
    let rows: Vec<_> = items.into_iter().take(LISTED).map(row).collect();
    (!rows.is_empty()).then(|| {
        view! {
            <section id=format!("accepted-{accepted}") class="panel">
                <h2>{label}</h2> <Table label columns=COLUMNS rows /> {rest}
            </section>
        }
        .into_any()
    })
}

fn row(item: &BulkItem) -> AnyView {
    view! {
        <tr id=format!("instance-{}", item.id)>
            <td class="corner">{item.state.map(|state| view! { <State word=state.as_str() /> })}</td>
            <td class="name">
                <a href=Link::instance(item.id).href()>{item.workflow.clone()}</a>
                <small class="inputs">{item.date.map(|date| date.to_string())}</small>
            </td>
            <td class="id">{item.id.to_string()}</td>
            <td class="result line">{item.message.clone()}</td>
        </tr>
    }
    .into_any()
}
