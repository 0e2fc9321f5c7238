//! The user's time zone, theme and shortcuts.

use axum::{Form, extract::Query, response::Response};
use leptos::prelude::*;
use model::{Preferences, Result, Theme, Timestamp};

use crate::{
    components::{field::Field, navigator::Place, shell::Screen, status::Done, time::shown},
    web::{
        context::{caller, preferences, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const THEMES: [(&str, &str); 3] = [
    (Theme::System.as_str(), "As this device is set"),
    (Theme::Light.as_str(), "Light"),
    (Theme::Dark.as_str(), "Dark"),
];

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let (stored, mut draft) = (preferences(), Draft::default());
    draft.set("timezone", stored.timezone);
    draft.set("theme", stored.theme);
    draft.set("shortcuts", if stored.shortcuts { "on" } else { "" });
    draft.done = query
        .filled("saved")
        .map(|_| "Your preferences are saved.".into());
    page(draft).await
}

pub async fn act(Form(form): Form<Draft>) -> Result<Response, Failed> {
    match save(&form).await {
        Ok(_) => Ok(Link::preferences().with("saved", "yes").redirect()),
        Err(error) if error.problems.is_empty() => Err(error.into()),
        Err(error) => page(form.refused(error)).await,
    }
}

async fn save(form: &Draft) -> Result<Preferences> {
    let wanted = Preferences {
        timezone: form.get("timezone").into(),
        theme: form
            .parse("theme", "Choose a theme.")?
            .unwrap_or(Theme::System),
        shortcuts: form.filled("shortcuts").is_some(),
    };
    service().set_preferences(&caller(), wanted).await
}

async fn page(draft: Draft) -> Result<Response, Failed> {
    let zones = service().time_zones();
    let zones: Vec<_> = zones.iter().map(|it| (it.as_str(), it.as_str())).collect();
    let hint = format!(
        "It is now {}. Mail, logs and the sentences that quote them stay in UTC.",
        shown(Timestamp::now())
    );
    let fields = vec![
        Field::new(&draft, "timezone", "Time zone")
            .hint(hint)
            .choice(&zones),
        Field::new(&draft, "theme", "Theme").choice(&THEMES),
        Field::new(&draft, "shortcuts", "Single keys are shortcuts")
            .hint("Press ? on any page to see them.")
            .checkbox(),
    ];
    let content = view! {
        <header class="heading">
            <div>
                <h1>"Preferences"</h1>
                <p class="muted">"They follow you to every browser that you log in from."</p>
            </div>
        </header>
        {draft.done.clone().map(|text| view! { <Done text /> })}
        <form id="preferences" class="panel padded stack" method="post" action=Link::preferences().href() data-still>
            {fields} <div><button class="button primary">"Save"</button></div>
        </form>
    };
    let screen = Screen {
        title: "Preferences".to_owned(),
        place: Place::Preferences,
        address: Link::preferences(),
        content: content.into_any(),
        dialogs: None,
        refused: draft.is_refused(),
    };
    screen.respond().await
}
