//! The console's pages and forms, as a browser without scripts uses them.

mod filters;
mod import;
mod stale_dialogs;

use std::collections::BTreeMap;

use reqwest::header;

use crate::{
    api::visitor,
    security::{PASSWORD, add_user, page, session},
    site::Site,
    walk::html::{Form, links_and_forms},
};

/// An administrator who is logged in.
struct Browser<'a> {
    site: &'a Site,
    cookie: String,
}

fn dialog_in(page: &str) -> Form {
    let mut forms = links_and_forms(page).1.into_iter();
    forms.rfind(|it| it.posts && it.dialog.is_some()).unwrap()
}

impl<'a> Browser<'a> {
    async fn at(site: &'a Site) -> Self {
        add_user(site, "root", "administrator");
        let cookie = session(site, "root", PASSWORD).await.unwrap();
        Self { site, cookie }
    }

    async fn read(&self, path: &str) -> String {
        page(self.site, &self.cookie, path)
            .await
            .text()
            .await
            .unwrap()
    }

    async fn dialog(&self, path: &str) -> Form {
        dialog_in(&self.read(path).await)
    }

    /// Presses the main button, and gives the answer's status and page.
    async fn send(&self, form: &Form, typed: &[(&str, &str)]) -> (u16, String) {
        let mut fields = BTreeMap::from_iter(form.fields.iter().map(|it| (&*it.0, &*it.1)));
        fields.extend(typed.iter().copied());
        let response = visitor()
            .post(format!("{}{}", self.site.url(), form.action))
            .header(header::COOKIE, &self.cookie)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(serde_urlencoded::to_string(fields).unwrap())
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }
}
