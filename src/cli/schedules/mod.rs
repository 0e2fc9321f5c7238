//! `reprise schedule`.

mod arguments;
mod text;

use model::{Moment, RangeRequest, RangeStep, RangeView, ScheduleSpec, ScheduleView, Tick};
use reqwest::{Method, RequestBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

pub use self::arguments::ScheduleCommand;
use self::arguments::{One, Range, Several};
use super::{
    Exit, by_name,
    client::Client,
    print::{Output, note},
};
use crate::api::Items;

struct Talk {
    client: Client,
    out: Output,
}

impl Talk {
    async fn show<T: Serialize + DeserializeOwned>(
        &self,
        request: RequestBuilder,
        text: fn(&T) -> String,
    ) -> anyhow::Result<Exit> {
        let reply: T = self.client.call(request).await?;
        self.out.print(&reply, || text(&reply))?;
        Ok(Exit::Done)
    }

    fn get(&self, path: &[&str]) -> RequestBuilder {
        self.client.request(Method::GET, path)
    }

    fn post(&self, path: &[&str]) -> RequestBuilder {
        self.client.request(Method::POST, path)
    }
}

pub async fn run(command: ScheduleCommand, out: Output) -> anyhow::Result<Exit> {
    let talk =
        |server: super::arguments::Remote| server.connect().map(|client| Talk { client, out });
    match command {
        ScheduleCommand::List(server) => {
            let talk = talk(server)?;
            let text = |all: &Items<ScheduleView>| text::schedules(&all.items);
            talk.show(talk.get(&["schedules"]), text).await
        }
        ScheduleCommand::Show(One { id, server }) => {
            let talk = talk(server)?;
            let request = talk.get(&["schedules", &id]);
            talk.show(request, text::schedule).await
        }
        ScheduleCommand::History(One { id, server }) => {
            let talk = talk(server)?;
            let text = |all: &Items<Tick>| text::history(&all.items);
            let request = talk.get(&["schedules", &id, "history"]);
            talk.show(request, text).await
        }
        ScheduleCommand::Preview { options, server } => {
            let (talk, spec) = (talk(server)?, options.lay_over(ScheduleSpec::default()));
            let text = |all: &Items<Moment>| text::lines(all.items.iter().map(|it| &it.local));
            let request = talk.post(&["schedule-preview"]).json(&spec);
            talk.show(request, text).await
        }
        ScheduleCommand::Create {
            workflow,
            name,
            options,
            server,
        } => {
            let talk = talk(server)?;
            let mut body = json!(options.lay_over(ScheduleSpec::default()));
            (body["workflow"], body["name"]) = (workflow.into(), name.into());
            let request = talk.post(&["schedules"]).json(&body);
            talk.show(request, text::schedule).await
        }
        ScheduleCommand::Edit { schedule, options } => {
            let (talk, path) = (talk(schedule.server)?, ["schedules", schedule.id.as_str()]);
            let stored: ScheduleView = talk.client.call(talk.get(&path)).await?;
            let request = talk.client.request(Method::PUT, &path);
            let request = request.json(&options.lay_over(stored.spec));
            talk.show(request, text::schedule).await
        }
        ScheduleCommand::Pause(Several { ids, all, server }) => {
            each(talk(server)?, ids, all, "pause").await
        }
        ScheduleCommand::Resume(Several { ids, all, server }) => {
            each(talk(server)?, ids, all, "resume").await
        }
        ScheduleCommand::Delete(it) => by_name::delete(it.server, "schedule", &it.id, false).await,
        ScheduleCommand::Range(Range {
            workflow,
            from,
            to,
            schedule,
            params,
            dry_run,
            server,
        }) => {
            let (talk, params) = (talk(server)?, params.into_iter().collect());
            let mut body = json!(RangeRequest {
                from,
                to,
                params,
                schedule
            });
            body["dry_run"] = dry_run.into();
            let request = talk.post(&["workflows", &workflow, "ranges"]).json(&body);
            if dry_run {
                let text = |all: &Items<RangeStep>| text::lines(all.items.iter());
                return talk.show(request, text).await;
            }
            talk.show(request, text::range).await
        }
        ScheduleCommand::Ranges(server) => {
            let talk = talk(server)?;
            let text = |all: &Items<RangeView>| text::ranges(&all.items);
            talk.show(talk.get(&["ranges"]), text).await
        }
        ScheduleCommand::CancelRange { id, server } => {
            let talk = talk(server)?;
            let request = talk.post(&["ranges", &id.to_string(), "cancel"]);
            talk.show(request, text::range).await
        }
    }
}

/// One that is refused does not stop the others.
async fn each(talk: Talk, mut ids: Vec<String>, all: bool, action: &str) -> anyhow::Result<Exit> {
    if all {
        let schedules: Items<ScheduleView> = talk.client.call(talk.get(&["schedules"])).await?;
        ids.extend(schedules.items.into_iter().map(|it| it.id));
    }
    let mut exit = Exit::Done;
    for id in ids {
        let request = talk.post(&["schedules", &id, action]);
        if let Err(error) = talk.show(request, text::standing).await {
            note(&error.to_string());
            exit = Exit::Refused;
        }
    }
    Ok(exit)
}
