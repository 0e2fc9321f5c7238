//! The recovery settings, and mail.

use model::{AlertStatus, MailId, MailView, RecoverySettings, SmtpSettings};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{
    Answer, Done, NoContent, answer,
    bodies::{RecoveryEdit, SmtpTest},
    extract::{Call, Fields, Path},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Settings":
        GET "/settings/recovery" Viewer recovery "Get the recovery settings";
        PUT "/settings/recovery" Administrator set_recovery "Change the recovery settings"
            "Fields that are left out keep their values.";
        DELETE "/settings/recovery" Administrator reset_recovery "Restore the default counts and interval";
        GET "/settings/queues" Viewer queues "Get the queue settings";
        PUT "/settings/queues" Administrator set_queues "Change the queue settings";
        GET "/settings/smtp" Viewer smtp "Get the mail server's settings";
        PUT "/settings/smtp" Administrator set_smtp "Change the mail server's settings"
            "Fields that are left out keep their values. The password goes if the host or the port changes.";
        POST "/settings/smtp/test" Administrator test_smtp "Send a test mail"
            "It lays the fields over the saved ones, and saves nothing. A failure is a 502.";
        GET "/outbox" Viewer outbox "List what is not sent yet";
        POST "/outbox/retry" Operator retry_mails "Try everything in the outbox now";
        DELETE "/outbox/{id}" Operator discard_mail "Give up on one message";
    }
}

async fn recovery(call: Call) -> Answer<RecoverySettings> {
    answer(call.service.recovery_settings(&call.caller).await)
}

async fn set_recovery(
    call: Call,
    Fields(mut fields, _): Fields<RecoveryEdit>,
) -> Answer<RecoverySettings> {
    fill_in(
        &mut fields,
        serde_json::json!(call.service.recovery_settings(&call.caller).await?),
    );
    answer(
        call.service
            .set_recovery_settings(&call.caller, Fields::of(fields).read()?)
            .await,
    )
}

fn fill_in(given: &mut Map<String, Value>, present: Value) {
    let Value::Object(present) = present else {
        return;
    };
    for (name, value) in present {
        match given.get_mut(&name) {
            None => drop(given.insert(name, value)),
            Some(Value::Object(inner)) => fill_in(inner, value),
            Some(_) => {}
        }
    }
}

async fn reset_recovery(call: Call) -> Answer<RecoverySettings> {
    answer(call.service.reset_recovery_settings(&call.caller).await)
}

async fn queues(call: Call) -> Answer<model::QueueSettings> {
    answer(call.service.queue_settings(&call.caller).await)
}

async fn set_queues(
    call: Call,
    fields: Fields<model::QueueSettings>,
) -> Answer<model::QueueSettings> {
    answer(
        call.service
            .set_queue_settings(&call.caller, fields.read()?)
            .await,
    )
}

async fn smtp(call: Call) -> Answer<SmtpSettings> {
    answer(call.service.smtp_settings(&call.caller).await)
}

async fn set_smtp(call: Call, fields: Fields<model::SmtpEdit>) -> Answer<SmtpSettings> {
    answer(
        call.service
            .set_smtp_settings(&call.caller, fields.read()?)
            .await,
    )
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Sent {
    sent_to: Vec<String>,
}

async fn test_smtp(call: Call, mut fields: Fields<SmtpTest>) -> Answer<Sent> {
    let to = fields.take("to")?;
    answer(
        call.service
            .test_smtp(&call.caller, fields.read()?, to)
            .await
            .map(|sent_to| Sent { sent_to }),
    )
}

#[derive(Serialize, utoipa::ToSchema)]
pub struct Outbox {
    #[serde(flatten)]
    status: AlertStatus,
    items: Vec<MailView>,
}

async fn outbox(call: Call) -> Answer<Outbox> {
    let status = call.service.alert_status(&call.caller).await?;
    answer(
        call.service
            .mails(&call.caller, None)
            .await
            .map(|items| Outbox { status, items }),
    )
}

async fn retry_mails(call: Call) -> Done {
    call.service.retry_mails(&call.caller).await?;
    Ok(NoContent)
}

async fn discard_mail(call: Call, Path(id): Path<i64>) -> Done {
    call.service.discard_mail(&call.caller, MailId(id)).await?;
    Ok(NoContent)
}
