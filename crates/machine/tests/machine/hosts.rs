//! Captures, and the recovery settings of connections.

use machine::{Count, Event, Outcome};
use model::{
    CaptureStatus,
    FailureClass::{self, AgentConnection, TargetConnection, TrackingDatabase},
    InstanceState, RecoveryOverrides,
};

use crate::rig::{ONE_COMMAND, Rig, minutes};

fn between_connections(source: &str, target: &str) -> String {
    format!(
        "workflow: flow\nrecovery: automatic\ntasks:\n  - {{ name: load, mapping: {{ source: {{ connection: shop, {source} }}, target: {{ connection: copy, {target} }} }} }}\n"
    )
}

impl Rig {
    fn connected(file: &str) -> Self {
        let mut rig = Self::start(file);
        rig.connect();
        rig
    }

    fn connect(&mut self) {
        self.apply(Event::SlotsTaken {
            attempt: self.instance.attempts.len() - 1,
            addresses: Default::default(),
        });
    }

    fn allow(&mut self, connection: &str, attempts: u32) {
        let own = RecoveryOverrides {
            attempts: FailureClass::ALL.iter().map(|it| (*it, attempts)).collect(),
            ..RecoveryOverrides::default()
        };
        self.overrides.set(connection, own);
    }

    fn sessions(&self) -> Vec<String> {
        Vec::from_iter(self.view().failure_sessions.iter().map(ToString::to_string))
    }

    fn store_returns(&mut self, tries: u32) {
        self.apply(Event::StoreReturned {
            attempt: self.instance.attempts.len() - 1,
            away: minutes(1),
            tries,
        });
    }
}

#[test]
fn source_host_governs_a_capture_and_the_side_that_failed_governs_a_load() {
    let capture = between_connections("changes: [a]", "");
    let load = between_connections("table: a", "table: a");
    let cases = [
        (&capture, TargetConnection, &["shop", "copy"][..], 5),
        (&capture, TargetConnection, &["copy"], 3),
        (&load, TargetConnection, &["shop", "copy"], 7),
        (&load, AgentConnection, &["shop", "copy"], 5),
        (&load, AgentConnection, &["copy"], 7),
    ];
    for (file, class, with_own_settings, allowed) in cases {
        let mut rig = Rig::connected(file);
        for name in with_own_settings {
            rig.allow(name, if *name == "shop" { 5 } else { 7 });
        }
        rig.fail(class);
        rig.assert_reason_has(&format!("attempt 1 of {allowed}"));
    }
}

#[test]
fn edit_of_a_host_applies_to_a_wait_under_way() {
    let mut rig = Rig::connected(&between_connections("changes: [a]", ""));
    rig.fail_and_wait(AgentConnection);
    rig.connect();
    rig.fail(AgentConnection);
    assert_eq!(
        rig.sessions(),
        ["On Agent Connection Failure: attempt 2 of 3, next at 03:01:00 UTC"]
    );
    let own = RecoveryOverrides {
        retry_interval_seconds: Some(600),
        send_email_alert: Some(false),
        ..RecoveryOverrides::default()
    };
    rig.overrides.set("SHOP", own.clone());
    rig.apply(Event::Tick);
    assert_eq!(rig.wake_at, Some(rig.now + minutes(10)));

    let attempts = [(AgentConnection, 1)].into();
    rig.overrides
        .set("shop", RecoveryOverrides { attempts, ..own });
    rig.apply(Event::Tick);
    assert_eq!(rig.instance.state, InstanceState::Failed);
    let [retrying] = &rig.mails[..] else {
        panic!("{:?}", rig.mails)
    };
    assert_eq!(retrying.governors, ["shop"]);
}

#[test]
fn outage_that_a_task_survives_stays_in_its_counter_for_thirty_minutes() {
    let mut rig = Rig::start(ONE_COMMAND);
    rig.pass(minutes(120));
    rig.store_returns(1);
    rig.pass(minutes(20));
    rig.store_returns(2);
    rig.pass(minutes(29));
    assert_eq!(
        rig.sessions(),
        ["On Tracking Database Connection Failure: attempt 2 of 3"]
    );
    assert_eq!(rig.mails.len(), 1);
    rig.pass(minutes(1));
    assert_eq!(rig.instance.sessions, []);

    rig.store_returns(2);
    rig.crash(None);
    let used = |rig: &Rig| {
        rig.instance
            .session("work", TrackingDatabase)
            .unwrap()
            .attempts_used
    };
    assert_eq!(used(&rig), 2);
    rig.end(Outcome::StoreLost { tries: 3 });
    assert_eq!((used(&rig), rig.instance.state), (3, InstanceState::Failed));
}

#[test]
fn capture_goes_on_in_the_same_pass_with_other_tables_and_keeps_one_status() {
    let report = |rig: &mut Rig| {
        rig.apply(Event::Counted(Count {
            capture: Some(CaptureStatus::default()),
            ..rig.count(10)
        }));
    };
    let mut rig = Rig::connected(&between_connections("changes: [a]", ""));
    report(&mut rig);
    rig.fail(FailureClass::Other);
    assert!(rig.first_step(None).detail.contains("its place in the log"));
    let moved = rig.refusal_of(&between_connections("changes: [a]", "schema: other"));
    assert!(moved.unwrap().contains("is not the same there"));
    let edited = between_connections("changes: [b, c]", "");
    assert_eq!(rig.refusal_of(&edited), None);

    rig.workflow = definition::parse(edited.as_bytes()).unwrap().workflow;
    rig.recover();
    rig.connect();
    report(&mut rig);
    assert!(
        matches!(&rig.load().mapping.source, model::Source::Changes { tables, .. } if tables.len() == 2)
    );
    assert_eq!(rig.load().pass, 1);
    let has_status = Vec::from_iter(rig.view().attempts.iter().map(|it| it.capture.is_some()));
    assert_eq!(has_status, [false, true]);

    rig.apply(Event::Abort { by: "admin".into() });
    rig.end(Outcome::Stopped);
    rig.assert_reason_has("until `reprise reset flow`");
}
