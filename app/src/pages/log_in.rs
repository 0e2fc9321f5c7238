use axum::{
    Form,
    extract::Query,
    response::{IntoResponse, Response},
};
use axum_extra::extract::CookieJar;
use leptos::prelude::*;
use model::{Secret, Severity};

use crate::{
    components::{
        field::{Field, hidden},
        shell::{lone_card, status},
        status::Notice,
    },
    web::{context::service, draft::Draft, failure::Failed, link::Link, session},
};

pub async fn show(Query(query): Query<Draft>) -> Response {
    page(&query)
}

pub async fn submit(Form(draft): Form<Draft>) -> Response {
    let password = Secret::new(draft.get("password"));
    match service().log_in(draft.get("user").trim(), password).await {
        Ok(token) => {
            let next = Link::after_log_in(draft.get("next"));
            (session::begin(&token), next.redirect()).into_response()
        }
        Err(error) => page(&draft.refused(error)),
    }
}

pub async fn log_out(cookies: CookieJar) -> Result<Response, Failed> {
    if let Some(token) = session::token(&cookies) {
        service().log_out(&token).await?;
    }
    Ok((session::end(), Link::log_in().redirect()).into_response())
}

fn page(draft: &Draft) -> Response {
    let problem = draft.general_problem();
    let form = view! {
        <h1>"Log in"</h1>
        <form class="stack" method="post" action=Link::log_in().href()>
            {hidden("next", draft.get("next"))}
            {problem.map(|text| view! { <Notice severity=Severity::Error text /> })}
            {Field::new(draft, "user", "User").required(true).user()}
            {Field::new(draft, "password", "Password").required(true).password("current-password")}
            <button class="button primary">"Log in"</button>
        </form>
        <p class="hint">
            "The first user is " <code>"admin"</code>
            ". The server printed the password when it first started, unless "
            <code>"REPRISE_ADMIN_PASSWORD"</code> " set it."
        </p>
    };
    (
        status(draft.is_refused()),
        lone_card("Log in", form.into_any()),
    )
        .into_response()
}
