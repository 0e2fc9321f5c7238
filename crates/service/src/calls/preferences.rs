use async_trait::async_trait;
use model::{Caller, Error, Personal, Preferences, Result, TimeZone};

use crate::Reprise;

/// A token that belongs to nobody may have a user's name.
fn holder(caller: &Caller) -> String {
    match &caller.user {
        Some(user) => format!("user/{user}"),
        None => format!("token/{}", caller.name),
    }
}

#[async_trait]
impl Personal for Reprise {
    async fn preferences(&self, caller: &Caller) -> Result<Preferences> {
        Ok(self.engine.store.preferences(&holder(caller)).await?)
    }

    async fn set_preferences(
        &self,
        caller: &Caller,
        mut wanted: Preferences,
    ) -> Result<Preferences> {
        let zone = TimeZone::get(wanted.timezone.trim()).ok();
        let name = zone.as_ref().and_then(TimeZone::iana_name);
        let advice = "Give the name of a time zone, such as Europe/Paris or UTC.";
        wanted.timezone = name
            .ok_or_else(|| Error::in_field("timezone", advice))?
            .into();
        self.engine
            .store
            .set_preferences(&holder(caller), &wanted)
            .await?;
        Ok(wanted)
    }

    fn time_zones(&self) -> Vec<String> {
        let mut names: Vec<_> = jiff::tz::db()
            .available()
            .map(|it| it.to_string())
            .collect();
        names.sort();
        names
    }
}
