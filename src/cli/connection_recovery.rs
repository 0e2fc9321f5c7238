//! `reprise connection recovery`.

use clap::Args;
use model::ConnectionRecovery;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Exit,
    arguments::{Remote, parameter},
    print::{Output, table},
};

#[derive(Args)]
pub struct RecoveryArguments {
    name: String,
    /// Give it its own value, as in attempts.agent_connection=10 or emails_to_alert=a@example.com,b@example.com
    #[arg(long, value_name = "FIELD=VALUE", value_parser = parameter)]
    set: Vec<(String, String)>,
    /// Let this field follow the domain again
    #[arg(long, value_name = "FIELD")]
    unset: Vec<String>,
    /// Let the counts and the interval follow the domain again
    #[arg(long, conflicts_with_all = ["set", "unset"])]
    reset: bool,
    #[command(flatten)]
    server: Remote,
}

fn value_of(field: &str, text: &str) -> Value {
    match field {
        "emails_to_alert" => text.split(',').collect(),
        // The server names the field of a value that it cannot take.
        _ => text.parse().unwrap_or_else(|_| text.into()),
    }
}

pub async fn run(arguments: RecoveryArguments, out: Output) -> anyhow::Result<Exit> {
    let RecoveryArguments {
        name,
        set,
        unset,
        reset,
        server,
    } = arguments;
    let set = set
        .iter()
        .map(|(field, text)| (field, value_of(field, text)));
    let edits = Vec::from_iter(set.chain(unset.iter().map(|field| (field, Value::Null))));
    let client = server.connect()?;
    let request = |method| client.request(method, &["connections", &name, "settings", "recovery"]);
    let mut recovery: ConnectionRecovery = client
        .call(request(if reset { Method::DELETE } else { Method::GET }))
        .await?;
    if !edits.is_empty() {
        let (mut body, known) = (
            json!({}),
            Vec::from_iter(recovery.settings.fields().into_iter().map(|it| it.0)),
        );
        for (field, value) in edits {
            anyhow::ensure!(
                known.contains(field),
                "{field} is not one of {}.",
                known.join(", ")
            );
            match field.split_once('.') {
                Some((group, class)) => body[group][class] = value,
                None => body[field] = value,
            }
        }
        recovery = client.call(request(Method::PUT).json(&body)).await?;
    }
    let row = |(field, _, value): (String, _, String)| {
        let origin = if recovery.follows_domain(&field) {
            "the domain"
        } else {
            &name
        };
        [field, value, origin.to_owned()]
    };
    out.print(&recovery, || {
        table(
            ["FIELD", "VALUE", "FROM"],
            &[],
            recovery.settings.fields().into_iter().map(row),
        )
    })?;
    Ok(Exit::Done)
}
