use std::sync::Arc;

use guardian::{Command, Ended, Stop};
use machine::{Outcome, Urgency};
use model::{Failure, FailureClass, TaskKind};
use tokio::sync::watch;

use super::{
    RunningAttempt, attempt_id,
    copies::Copies,
    supervise::{Orders, supervise},
};
use crate::{Version, driver::Driver, secrets::SecretName};

pub(super) fn prepare(
    driver: &Driver,
    running: &RunningAttempt,
    script: String,
    own_env: Vec<(String, String)>,
    secret_env: &[(String, String)],
) -> Result<Command, Failure> {
    let (engine, instance) = (&driver.engine, &driver.instance);
    let attempt = &instance.attempts[running.position];
    let secrets = &engine.settings().secrets;
    let mut env = vec![
        ("REPRISE_INSTANCE".into(), instance.id.to_string()),
        ("REPRISE_WORKFLOW".into(), instance.workflow.clone()),
        ("REPRISE_TASK".into(), attempt.task.clone()),
        ("REPRISE_ATTEMPT".into(), attempt.number.to_string()),
        ("REPRISE_DATE".into(), instance.date.to_string()),
    ];
    env.extend(
        instance
            .params
            .iter()
            .map(|(name, value)| (definition::parameter_variable(name), value.clone())),
    );
    env.extend(own_env);
    for (variable, name) in secret_env {
        let secret = secrets.get(&SecretName::Named(name)).ok_or_else(|| {
            let message = format!(
                "the secret \"{name}\" is not set. Set it with `reprise secret set {name}`"
            );
            Failure::new(FailureClass::Other, message)
        })?;
        env.push((variable.clone(), secret.expose().to_owned()));
    }
    let attempt_id = attempt_id(engine, instance.id, running.position);
    Ok(Command {
        output_file: engine.folder.output_file(&attempt_id),
        attempt_id,
        script,
        dir: driver.version.stored.dir.clone().into(),
        env,
        log: running.log.clone(),
        secrets: secrets.values.clone(),
    })
}

pub(super) async fn run(
    running: RunningAttempt,
    mut command: Command,
    version: Arc<Version>,
    orders: Orders,
) -> Outcome {
    let (engine, files) = (&running.engine, &version.stored.files);
    let _copies = if files.is_empty() {
        None
    } else {
        let dir = engine.folder.copies(&command.attempt_id);
        let variable = definition::FILES_VARIABLE.to_owned();
        command.env.push((variable, dir.display().to_string()));
        command.script = version.workflow.point_at_copies(&command.script);
        match Copies::make(&engine.store, files, dir).await {
            Ok(copies) => Some(copies),
            Err(failure) => return Outcome::Failed(failure),
        }
    };
    let (stop, stopping) = watch::channel(Stop::No);
    let signal = |urgency| {
        stop.send_replace(match urgency {
            Urgency::Gently => Stop::Terminate,
            Urgency::Now => Stop::Kill,
        });
    };
    let work = running.engine.guardian.run(command, stopping);
    let (ended, if_stopped) = supervise(&running, TaskKind::Command, orders, signal, work).await;
    let failed = |message| Outcome::Failed(Failure::new(FailureClass::Other, message));
    match ended {
        Ended::Stopped => if_stopped,
        Ended::Exited {
            status: 0,
            outputs: Ok(outputs),
            ..
        } => Outcome::Completed { outputs },
        Ended::Exited {
            status: 0,
            outputs: Err(problem),
            ..
        } => failed(problem),
        Ended::Exited {
            status,
            last_line: Some(line),
            ..
        } => failed(format!("the command exited with status {status}: {line}")),
        Ended::Exited { status, .. } => failed(format!("the command exited with status {status}")),
        Ended::Signaled { signal } => failed(format!("the command was killed by signal {signal}")),
        Ended::NotStarted(why) => failed(why),
        Ended::LeaseLapsed => Outcome::Failed(Failure::new(
            FailureClass::TrackingDatabase,
            "its node could not renew its lease in time, so the command was ended before another node could start it again",
        )),
        Ended::GuardianDied => Outcome::Failed(Failure::new(
            FailureClass::RuntimeProcess,
            "the process that watched the command died",
        )),
    }
}
