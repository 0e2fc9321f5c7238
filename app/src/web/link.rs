//! Every address that the console gives out. Only this file adds the base path to one.

use std::fmt::Display;

use axum::{
    http::uri::PathAndQuery,
    response::{IntoResponse, Redirect, Response},
};
use model::InstanceId;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::context::mount;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

#[derive(Debug, Clone)]
pub struct Link {
    path: String,
    query: Vec<(&'static str, String)>,
}

impl Link {
    fn to(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            query: Vec::new(),
        }
    }

    pub fn monitor() -> Self {
        Self::to("/monitor")
    }

    pub fn causes() -> Self {
        Self::to("/monitor/causes")
    }

    pub fn bulk() -> Self {
        Self::to("/monitor/bulk")
    }

    pub fn instance(id: InstanceId) -> Self {
        Self::to(format!("/monitor/instances/{id}"))
    }

    pub fn whole_log(id: InstanceId) -> Self {
        Self::to(format!("/monitor/instances/{id}/log"))
    }

    pub fn approvals() -> Self {
        Self::to("/monitor/approvals")
    }

    pub fn rejects() -> Self {
        Self::to("/monitor/rejects")
    }

    pub fn inbox(id: InstanceId, task: &str) -> Self {
        let task = utf8_percent_encode(task, RESERVED);
        Self::to(format!("/monitor/instances/{id}/rejects/{task}"))
    }

    pub fn inbox_download(id: InstanceId, task: &str) -> Self {
        Self::to(Self::inbox(id, task).path + "/download")
    }

    pub fn workflows() -> Self {
        Self::to("/manage/workflows")
    }

    pub fn workflow(name: &str) -> Self {
        let name = utf8_percent_encode(name, RESERVED);
        Self::to(format!("/manage/workflows/{name}"))
    }

    pub fn versions(workflow: &str) -> Self {
        Self::to(Self::workflow(workflow).path + "/versions")
    }

    pub fn connections() -> Self {
        Self::to("/manage/connections")
    }

    pub fn connection(name: &str) -> Self {
        let name = utf8_percent_encode(name, RESERVED);
        Self::to(format!("/manage/connections/{name}"))
    }

    pub fn hosts() -> Self {
        Self::to("/manage/hosts")
    }

    pub fn host(name: &str) -> Self {
        Self::to(format!(
            "/manage/hosts/{}",
            utf8_percent_encode(name, RESERVED)
        ))
    }

    pub fn host_settings(name: &str) -> Self {
        Self::to(Self::host(name).path + "/settings/recovery")
    }

    pub fn capture(id: &str) -> Self {
        Self::to(format!(
            "/manage/captures/{}",
            utf8_percent_encode(id, RESERVED)
        ))
    }

    pub fn schedules() -> Self {
        Self::to("/manage/schedules")
    }

    pub fn schedule(id: &str) -> Self {
        let id = utf8_percent_encode(id, RESERVED);
        Self::to(format!("/manage/schedules/{id}"))
    }

    pub fn secrets() -> Self {
        Self::to("/manage/secrets")
    }

    pub fn variables() -> Self {
        Self::to("/manage/variables")
    }

    pub fn settings() -> Self {
        Self::to("/manage/settings/recovery")
    }

    pub fn outbox() -> Self {
        Self::to("/manage/outbox")
    }

    pub fn summary() -> Self {
        Self::to("/monitor/summary")
    }

    pub fn domain() -> Self {
        Self::to("/manage/domain")
    }

    pub fn dependencies() -> Self {
        Self::to("/manage/dependencies")
    }

    pub fn services() -> Self {
        Self::to("/manage/services")
    }

    pub fn transfer() -> Self {
        Self::to("/manage/transfer")
    }

    pub fn webhook() -> Self {
        Self::to("/manage/settings/webhook")
    }

    pub fn retention() -> Self {
        Self::to("/manage/settings/retention")
    }

    pub fn logs() -> Self {
        Self::to("/logs")
    }

    pub fn reports() -> Self {
        Self::to("/reports")
    }

    pub fn users() -> Self {
        Self::to("/security/users")
    }

    pub fn groups() -> Self {
        Self::to("/security/groups")
    }

    pub fn tokens() -> Self {
        Self::to("/security/tokens")
    }

    pub fn open_id() -> Self {
        Self::to("/security/openid")
    }

    pub fn audit() -> Self {
        Self::to("/security/audit")
    }

    pub fn account() -> Self {
        Self::to("/security/account")
    }

    pub fn preferences() -> Self {
        Self::to("/security/preferences")
    }

    /// A page below this one. The name may be any text.
    pub fn below(self, name: impl Display) -> Self {
        let name = name.to_string();
        Self::to(format!(
            "{}/{}",
            self.path,
            utf8_percent_encode(&name, RESERVED)
        ))
    }

    pub fn changes() -> Self {
        Self::to("/changes")
    }

    pub fn log_in() -> Self {
        Self::to("/login")
    }

    pub fn log_in_with_open_id() -> Self {
        Self::to("/login/openid")
    }

    pub fn log_out() -> Self {
        Self::to("/logout")
    }

    pub fn asset(name: &str) -> Self {
        Self::to(format!("{}/{name}", mount().assets_path))
    }

    /// The page that a log-in goes on to. Anything but a page of the console gives Monitor.
    pub fn after_log_in(next: &str) -> Self {
        let is_page = ["/manage", "/monitor", "/logs", "/reports", "/security"]
            .iter()
            .any(|tab| next.starts_with(tab));
        match next.parse::<PathAndQuery>() {
            Ok(page) if is_page && !page.path().contains("..") => Self::to(page.as_str()),
            _ => Self::monitor(),
        }
    }

    pub fn with(mut self, name: &'static str, value: impl Display) -> Self {
        self.query.push((name, value.to_string()));
        self
    }

    pub fn with_all(mut self, pairs: Vec<(&'static str, String)>) -> Self {
        self.query.extend(pairs);
        self
    }

    pub fn with_some(self, name: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// The address without its query, as a form's `action` needs it.
    pub fn path(&self) -> String {
        mount().base_path + &self.path
    }

    pub fn query(&self) -> &[(&'static str, String)] {
        &self.query
    }

    pub fn href(&self) -> String {
        let mut href = self.path();
        for (index, (name, value)) in self.query.iter().enumerate() {
            let separator = if index == 0 { '?' } else { '&' };
            href += &format!("{separator}{name}={}", utf8_percent_encode(value, RESERVED));
        }
        href
    }

    pub fn redirect(&self) -> Response {
        Redirect::to(&self.href()).into_response()
    }
}
