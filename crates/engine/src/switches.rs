//! Which services are switched off. The store decides, so it holds for every process.

use std::{collections::BTreeMap, sync::Arc};

use model::{InstanceState, InstanceView, Result, ServiceName, SwitchedOff, Timestamp};
use store::{Setting, Store, Switch};

use crate::Engine;

#[derive(PartialEq)]
pub(crate) struct Switches(BTreeMap<ServiceName, Switch>);

impl Switches {
    pub async fn load(store: &Store) -> store::Result<Self> {
        let mut all = BTreeMap::new();
        for &name in ServiceName::ALL {
            let switch = store.setting(Setting::Service(name)).await?;
            all.extend(switch.map(|it| (name, it)));
        }
        Ok(Self(all))
    }

    pub fn off(&self, name: ServiceName) -> Option<&SwitchedOff> {
        match self.0.get(&name)? {
            Switch::Off(off) => Some(off),
            Switch::On { .. } => None,
        }
    }

    /// When a person last enabled it.
    pub fn on_since(&self, name: ServiceName) -> Option<Timestamp> {
        match self.0.get(&name)? {
            Switch::On { since } => Some(*since),
            Switch::Off(_) => None,
        }
    }

    /// Adds the task runner to the reasons of an instance that it holds up.
    pub fn explain(&self, view: &mut InstanceView) {
        let waits = matches!(view.state, InstanceState::Waiting | InstanceState::Queued);
        let Some(off) = self.off(ServiceName::TaskRunner).filter(|_| waits) else {
            return;
        };
        let why = format!("{} No task starts until it is enabled.", off.sentence());
        for text in [&mut view.cause, &mut view.reason] {
            *text = Some(match text.take() {
                Some(other) => format!("{why} {other}"),
                None => why.clone(),
            });
        }
    }
}

impl Engine {
    pub fn switched_off(&self, name: ServiceName) -> Option<SwitchedOff> {
        self.settings().switches.off(name).cloned()
    }

    pub fn disabled_services(&self) -> Vec<SwitchedOff> {
        let all = ServiceName::ALL.iter();
        all.filter_map(|name| self.switched_off(*name)).collect()
    }

    /// `None` enables the service.
    pub async fn set_switch(
        self: &Arc<Self>,
        name: ServiceName,
        off: Option<SwitchedOff>,
    ) -> Result<()> {
        let since = self.clock.now();
        let (store, switch) = (
            self.store.clone(),
            off.map_or(Switch::On { since }, Switch::Off),
        );
        let setting = Setting::Service(name);
        self.edit(async move { store.set_setting(setting, &switch, &[]).await })
            .await
    }

    /// Has each service look at its switch again.
    pub(crate) fn follow_switches(&self) {
        self.tick_all();
        self.reschedule();
        self.mailer.wake();
    }

    pub(crate) async fn until_enabled(&self, name: ServiceName) {
        let mut settings = self.settings.subscribe();
        let enabled = settings.wait_for(|it| it.switches.off(name).is_none());
        enabled.await.expect("the engine holds the sender");
    }
}
