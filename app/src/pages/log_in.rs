use std::net::SocketAddr;

use axum::{
    Form,
    extract::{ConnectInfo, Query},
    http::{HeaderMap, StatusCode},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use axum_extra::extract::CookieJar;
use leptos::prelude::*;
use model::{Error, ErrorKind, ProviderReply, Secret, Severity};

use crate::{
    components::{
        field::{Field, hidden},
        shell::{lone_card, status},
        status::Notice,
    },
    web::{context::service, draft::Draft, failure::Failed, link::Link, session},
};

pub async fn show(Query(query): Query<Draft>) -> Response {
    page(&query).await
}

pub async fn submit(
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Form(draft): Form<Draft>,
) -> Response {
    let password = Secret::new(draft.get("password"));
    let from = session::visitor(peer, &headers);
    match service().log_in(draft.get("user"), password, from).await {
        Ok(token) => {
            let next = Link::after_log_in(draft.get("next"));
            (session::begin(&token), next.redirect()).into_response()
        }
        Err(error) => refusal(draft, error).await,
    }
}

pub async fn depart(Query(query): Query<Draft>) -> Response {
    match service().begin_open_id(query.get("next")).await {
        Ok(way) => (session::keep_ticket(&way.ticket), Redirect::to(&way.url)).into_response(),
        Err(error) => refusal(query, error).await,
    }
}

pub async fn arrive(
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    cookies: CookieJar,
    Query(reply): Query<ProviderReply>,
) -> Response {
    let (ticket, from) = (session::ticket(&cookies), session::visitor(peer, &headers));
    match service().finish_open_id(&ticket, reply, from).await {
        Ok(admission) => {
            let cookies = [session::begin(&admission.session), session::drop_ticket()];
            let next = Link::after_log_in(&admission.next);
            (AppendHeaders(cookies.concat()), next.redirect()).into_response()
        }
        Err(error) => refusal(Draft::default(), error).await,
    }
}

async fn refusal(draft: Draft, error: Error) -> Response {
    let is_throttled = error.kind == ErrorKind::TooManyTries;
    let mut response = page(&draft.refused(error)).await;
    if is_throttled {
        *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
    }
    response
}

pub async fn log_out(cookies: CookieJar) -> Result<Response, Failed> {
    if let Some(token) = session::token(&cookies) {
        service().log_out(&token).await?;
    }
    Ok((session::end(), Link::log_in().redirect()).into_response())
}

async fn page(draft: &Draft) -> Response {
    let provider = service().open_id_provider().await.unwrap_or_default();
    // A link, because the content security policy lets no form lead to another site.
    let provider = provider.map(|host| {
        let to = Link::log_in_with_open_id().with_some("next", draft.filled("next"));
        view! { <a id="open-id" class="button" href=to.href()>{format!("Continue with {host}")}</a> }
    });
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
        {provider}
        <p class="hint">
            "The first user is " <code>"admin"</code>
            ". The server printed the password when it first started, unless "
            <code>"REPRISE_ADMIN_PASSWORD"</code> " set it. If it is lost, run "
            <code>"reprise user reset-admin"</code> " on the server."
        </p>
    };
    (
        status(draft.is_refused()),
        lone_card("Log in", form.into_any()),
    )
        .into_response()
}
