//! The list on the left, which becomes a row of links on a phone.

use leptos::prelude::*;
use model::{InstanceState, grouped};

use super::{
    instance_filter::{Filter, States},
    status::capitalized,
};
use crate::web::link::Link;

/// Where a page is in the console.
pub enum Place {
    Monitor(Filter),
    Causes,
    Instance,
    Approvals,
    Rejects,
    Inbox,
    Workflows,
    Schedules,
    Connections,
    Hosts,
    Secrets,
    Variables,
    Outbox,
    RecoverySettings,
}

impl Place {
    pub fn is_in_manage(&self) -> bool {
        !matches!(
            self,
            Self::Monitor(_)
                | Self::Causes
                | Self::Instance
                | Self::Approvals
                | Self::Rejects
                | Self::Inbox
        )
    }

    pub fn navigator(&self, unsent_mails: u64, approvals: u64) -> AnyView {
        let entries = match self {
            _ if self.is_in_manage() => self.manage_entries(unsent_mails),
            _ => monitor_entries(self, approvals),
        };
        let wide_only = matches!(self, Self::Instance | Self::Inbox);
        view! {
            <nav id="navigator" aria-label="Navigator" data-wide-only=wide_only>{entries}</nav>
        }
        .into_any()
    }

    fn manage_entries(&self, unsent_mails: u64) -> AnyView {
        let unsent =
            (unsent_mails > 0).then(|| view! { <b class="count">{grouped(unsent_mails)}</b> });
        view! {
            <h2>"Domain"</h2>
            <Entry to=Link::workflows() icon="workflows" current=matches!(self, Self::Workflows)>
                "Workflows"
            </Entry>
            <Entry to=Link::schedules() icon="schedules" current=matches!(self, Self::Schedules)>
                "Schedules"
            </Entry>
            <Entry to=Link::connections() icon="connections" current=matches!(self, Self::Connections)>
                "Connections"
            </Entry>
            <Entry to=Link::hosts() icon="hosts" current=matches!(self, Self::Hosts)>
                "Source Database Hosts"
            </Entry>
            <Entry to=Link::secrets() icon="secrets" current=matches!(self, Self::Secrets)>"Secrets"</Entry>
            <Entry to=Link::variables() icon="variables" current=matches!(self, Self::Variables)>
                "Variables"
            </Entry>
            <Entry to=Link::outbox() icon="mail" current=matches!(self, Self::Outbox)>
                "Outbox" {unsent}
            </Entry>
            <h2>"Settings"</h2>
            <Entry to=Link::settings() icon="recover" current=matches!(self, Self::RecoverySettings)>
                "Recovery"
            </Entry>
        }
        .into_any()
    }
}

fn monitor_entries(place: &Place, approvals: u64) -> AnyView {
    let filter = match place {
        Place::Monitor(filter) => Some(filter),
        _ => None,
    };
    let in_rejects = matches!(place, Place::Rejects | Place::Inbox);
    let approvals = (approvals > 0).then(|| view! { <b class="count">{grouped(approvals)}</b> });
    let entry = |states: States| {
        let to = Filter {
            states,
            ..filter.map(|it| it.at(None)).unwrap_or_default()
        };
        let current = filter.is_some_and(|it| it.states == states);
        view! { <Entry to=to.link() icon=states.word() current>{capitalized(states.word())}</Entry> }
            .into_any()
    };
    let groups = States::GROUPS.map(entry).into_iter().collect_view();
    let single = InstanceState::ALL
        .iter()
        .map(|state| entry(States::One(*state)));
    view! {
        <h2>"Instances"</h2>
        {groups}
        <Entry to=Link::causes() icon="causes" current=matches!(place, Place::Causes)>"Causes"</Entry>
        <Entry to=Link::approvals() icon="human" current=matches!(place, Place::Approvals)>
            "Approvals" {approvals}
        </Entry>
        <Entry to=Link::rejects() icon="rejects" current=in_rejects>"Rejects"</Entry>
        <h2>"By state"</h2>
        {single.collect_view()}
    }
    .into_any()
}

#[component]
fn Entry(to: Link, icon: &'static str, current: bool, children: Children) -> AnyView {
    view! {
        <a href=to.href() data-icon=icon aria-current=current.then_some("page")>{children()}</a>
    }
    .into_any()
}
