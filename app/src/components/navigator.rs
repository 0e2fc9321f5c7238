//! The tabs, and the list on the left, which becomes a row of links on a phone.

use leptos::prelude::*;
use model::{InstanceState, grouped};

use super::{
    instance_filter::{Filter, States},
    status::capitalized,
};
use crate::web::{context::may_administer, link::Link};

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Manage,
    Monitor,
    Logs,
    Reports,
    Security,
}

impl Tab {
    pub const ALL: [Self; 5] = [
        Self::Manage,
        Self::Monitor,
        Self::Logs,
        Self::Reports,
        Self::Security,
    ];

    pub fn entrance(self) -> (&'static str, Link) {
        match self {
            Self::Manage => ("Manage", Link::domain()),
            Self::Monitor => ("Monitor", Link::monitor()),
            Self::Logs => ("Logs", Link::logs()),
            Self::Reports => ("Reports", Link::reports()),
            Self::Security if may_administer() => ("Security", Link::users()),
            Self::Security => ("Security", Link::account()),
        }
    }
}

/// Where a page is in the console.
pub enum Place {
    Summary,
    Monitor(Box<Filter>),
    Causes,
    Instance,
    Approvals,
    Rejects,
    Inbox,
    Domain,
    Dependencies,
    Services,
    Workflows,
    Schedules,
    Connections,
    Hosts,
    Secrets,
    Variables,
    Outbox,
    Transfer,
    RecoverySettings,
    Webhook,
    Retention,
    /// With the navigator's entries, which depend on the page's filter.
    Logs(AnyView),
    Reports(AnyView),
    Users,
    Groups,
    Tokens,
    OpenId,
    Audit,
    Account,
    Preferences,
}

impl Place {
    pub fn tab(&self) -> Tab {
        use Place::*;
        match self {
            Summary | Monitor(_) | Causes | Instance | Approvals | Rejects | Inbox => Tab::Monitor,
            Domain | Dependencies | Services | Workflows | Schedules | Connections | Hosts
            | Secrets | Variables | Outbox | Transfer | RecoverySettings | Webhook | Retention => {
                Tab::Manage
            }
            Logs(_) => Tab::Logs,
            Reports(_) => Tab::Reports,
            Users | Groups | Tokens | OpenId | Audit | Account | Preferences => Tab::Security,
        }
    }

    pub fn navigator(self, unsent_mails: u64, approvals: u64) -> AnyView {
        let wide_only = matches!(self, Self::Instance | Self::Inbox);
        let entries = match self {
            Self::Logs(entries) | Self::Reports(entries) => entries,
            _ if self.tab() == Tab::Manage => self.manage_entries(unsent_mails),
            _ if self.tab() == Tab::Security => self.security_entries(),
            _ => self.monitor_entries(approvals),
        };
        view! {
            <nav id="navigator" aria-label="Navigator" data-wide-only=wide_only>{entries}</nav>
        }
        .into_any()
    }

    fn entry(&self, place: Self, to: Link, icon: &'static str, label: &'static str) -> AnyView {
        self.counting(0, place, to, icon, label)
    }

    fn counting(
        &self,
        count: u64,
        place: Self,
        to: Link,
        icon: &'static str,
        label: &'static str,
    ) -> AnyView {
        let current = std::mem::discriminant(self) == std::mem::discriminant(&place);
        let count = (count > 0).then(|| view! { <b class="count">{grouped(count)}</b> });
        view! { <Entry to icon current>{label} {count}</Entry> }.into_any()
    }

    fn manage_entries(&self, unsent_mails: u64) -> AnyView {
        vec![
            heading("Domain"),
            self.entry(Self::Domain, Link::domain(), "domain", "Domain"),
            self.entry(
                Self::Dependencies,
                Link::dependencies(),
                "dependencies",
                "Dependencies",
            ),
            self.entry(
                Self::Services,
                Link::services(),
                "services",
                "Services and Nodes",
            ),
            self.entry(Self::Workflows, Link::workflows(), "workflows", "Workflows"),
            self.entry(Self::Schedules, Link::schedules(), "schedules", "Schedules"),
            self.entry(
                Self::Connections,
                Link::connections(),
                "connections",
                "Connections",
            ),
            self.entry(Self::Hosts, Link::hosts(), "hosts", "Source Database Hosts"),
            self.entry(Self::Secrets, Link::secrets(), "secrets", "Secrets"),
            self.entry(Self::Variables, Link::variables(), "variables", "Variables"),
            self.counting(unsent_mails, Self::Outbox, Link::outbox(), "mail", "Outbox"),
            self.entry(
                Self::Transfer,
                Link::transfer(),
                "transfer",
                "Export and Import",
            ),
            heading("Settings"),
            self.entry(
                Self::RecoverySettings,
                Link::settings(),
                "recover",
                "Recovery",
            ),
            self.entry(Self::Webhook, Link::webhook(), "webhook", "Webhook"),
            self.entry(Self::Retention, Link::retention(), "retention", "Retention"),
        ]
        .into_any()
    }

    fn security_entries(&self) -> AnyView {
        let mut entries = Vec::new();
        if may_administer() {
            entries.extend([
                heading("Domain"),
                self.entry(Self::Users, Link::users(), "user", "Users"),
                self.entry(Self::Groups, Link::groups(), "group", "Groups"),
                self.entry(Self::OpenId, Link::open_id(), "open-id", "OpenID Connect"),
                self.entry(Self::Audit, Link::audit(), "audit", "Audit Trail"),
            ]);
        }
        entries.extend([
            heading("You"),
            self.entry(Self::Account, Link::account(), "user", "Account"),
            self.entry(Self::Tokens, Link::tokens(), "secrets", "API Tokens"),
            self.entry(
                Self::Preferences,
                Link::preferences(),
                "preferences",
                "Preferences",
            ),
        ]);
        entries.into_any()
    }

    fn monitor_entries(&self, approvals: u64) -> AnyView {
        let filter = match self {
            Self::Monitor(filter) => Some(filter),
            _ => None,
        };
        let of_states = |states: States| {
            let to = Filter {
                states,
                ..filter.map(|it| it.at(None)).unwrap_or_default()
            };
            let current = filter.is_some_and(|it| it.states == states);
            view! { <Entry to=to.link() icon=states.word() current>{capitalized(states.word())}</Entry> }
                .into_any()
        };
        let rejects = if matches!(self, Self::Inbox) {
            Self::Inbox
        } else {
            Self::Rejects
        };
        let mut entries = vec![
            self.entry(
                Self::Summary,
                Link::summary(),
                "summary",
                "Summary Statistics",
            ),
            heading("Execution Statistics"),
        ];
        entries.extend(States::GROUPS.map(of_states));
        entries.extend([
            self.entry(Self::Causes, Link::causes(), "causes", "Causes"),
            self.counting(
                approvals,
                Self::Approvals,
                Link::approvals(),
                "human",
                "Approvals",
            ),
            self.entry(rejects, Link::rejects(), "rejects", "Rejects"),
            heading("By state"),
        ]);
        entries.extend(
            InstanceState::ALL
                .iter()
                .map(|state| of_states(States::One(*state))),
        );
        entries.into_any()
    }
}

pub fn heading(text: &'static str) -> AnyView {
    view! { <h2>{text}</h2> }.into_any()
}

#[component]
pub fn Entry(to: Link, icon: &'static str, current: bool, children: Children) -> AnyView {
    view! {
        <a href=to.href() data-icon=icon aria-current=current.then_some("page")>{children()}</a>
    }
    .into_any()
}
