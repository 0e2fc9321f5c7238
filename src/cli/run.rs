//! One workflow file, in the foreground.

use std::time::Duration;

use engine::Duty;
use model::{
    Caller, CapturePhase, InstanceId, InstanceState, InstanceView, LogChunk, LogRequest,
    RecoveryMode, Service, counted,
};
use service::{Begun, IfUnfinished, Reprise, only_captures};

use super::{
    Exit,
    arguments::Run,
    logging::start_logging,
    print::{Output, note, outcome},
    progress::{Watched, follow},
    receipt,
    signals::{Request, Signals},
    workflow_file::WorkflowFile,
};

/// How long the exit waits for a mail server.
const MAIL_TIMEOUT: Duration = Duration::from_secs(60);

const STORE_PAUSE: Duration = Duration::from_millis(250);
const CANCELED: &str =
    "Canceled: commands finish, and loads stop at their next commit. Ctrl-C again ends them now.";

struct Local {
    service: Reprise,
    caller: Caller,
}

impl Watched for Local {
    async fn instance(&self, id: InstanceId) -> model::Result<InstanceView> {
        self.service.instance(&self.caller, id).await
    }

    async fn end_of(&self, id: InstanceId) -> model::Result<InstanceView> {
        loop {
            match self.service.wait(&self.caller, id).await {
                // The store is away, or a shutdown is under way and must be left to finish.
                Err(_) => tokio::time::sleep(STORE_PAUSE).await,
                ended => return ended,
            }
        }
    }

    async fn log(&self, request: LogRequest) -> model::Result<LogChunk> {
        self.service.log(&self.caller, request).await
    }
}

pub async fn run(arguments: Run, out: Output) -> anyhow::Result<Exit> {
    let Run {
        file,
        start,
        recover,
        fresh,
        keep_partial,
        how,
        process,
    } = arguments;
    let file = match WorkflowFile::read(&file) {
        Ok(file) => file,
        Err(faults) => {
            note(&faults.to_string());
            return Ok(Exit::Refused);
        }
    };
    start_logging(&["store"]);
    let mut signals = Signals::listen()?;
    let engine = process
        .start_engine(Duty::RunOne, Default::default(), None)
        .await?;
    let local = Local {
        service: Reprise::new(engine.clone()),
        caller: super::local::terminal_user(),
    };
    let Local { service, caller } = &local;
    let choice = IfUnfinished {
        recover,
        request: how.into(),
        fresh,
        keep_partial,
    };
    let begun = tokio::select! {
        begun = service.run_file(caller, file.parsed, file.dir, start.into(), choice) => begun,
        _ = signals.next() => Err(model::Error::refused("Stopped by a signal.")),
    };
    if begun.is_err() {
        engine.shut_down(Duration::ZERO).await;
    }
    let Begun {
        instance: begun,
        remark,
    } = begun?;

    let id = begun.id;
    let stopped_by_signal = async {
        let mut grace = process.grace;
        if signals.next().await == Request::Interrupt {
            let cancel = async {
                match service.cancel(caller, id, None).await {
                    Ok(_) => note(CANCELED),
                    Err(error) => note(&error.message),
                }
                std::future::pending().await
            };
            tokio::select! {
                () = cancel => {}
                _ = signals.next() => {}
            }
            grace = Duration::ZERO;
        }
        tokio::select! {
            () = engine.shut_down(grace) => {}
            _ = signals.next() => engine.shut_down(Duration::ZERO).await,
        }
    };
    let instance = tokio::select! {
        instance = follow(&local, &begun) => instance?,
        () = stopped_by_signal => local.instance(id).await?,
    };

    tokio::select! {
        _ = tokio::time::timeout(MAIL_TIMEOUT, engine.send_due_mails()) => {}
        _ = signals.next() => {}
    }
    engine.shut_down(Duration::ZERO).await;
    let mut unsent = service.mails(caller, Some(id)).await.unwrap_or_default();
    unsent.retain(|mail| mail.next_try_at.is_some());
    if let Some(mail) = unsent.first() {
        let why = mail.error.as_deref().unwrap_or_default();
        note(&format!(
            "{} left in the outbox, for the next `serve` or `run` to send. {why}",
            counted(unsent.len() as u64, "message")
        ));
    }
    let receipts = instance.receipts.iter().filter(|it| receipt::has_news(it));
    receipts.for_each(|it| note(&receipt::text(it)));
    out.print(&instance, || outcome(&instance))?;
    remark.iter().for_each(|remark| note(remark));
    let mut captures = instance.attempts.iter().flat_map(|it| &it.capture);
    if captures.any(|it| it.phase != CapturePhase::Checking || it.held_log_bytes.is_some()) {
        note(&format!(
            "The source keeps its log for the next run. To release it for good: reprise reset {} --local",
            instance.workflow
        ));
    }
    if instance.recoverable || instance.state.is_live() {
        let needs_no_option = instance.state == InstanceState::Canceled
            || instance.recovery == RecoveryMode::Automatic;
        note(match needs_no_option && only_captures(&instance) {
            true => "Run it again to go on from here.",
            false => "Run it again with --recover to go on from here.",
        });
    }
    Ok(Exit::of(&instance))
}
