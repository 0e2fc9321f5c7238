//! Secrets stay out of everything that a command gives back.

use std::collections::BTreeMap;

use guardian::{Ended, Mask};
use testkit::eventually;

use crate::site::Site;

#[tokio::test]
async fn secret_printed_in_two_writes_is_masked_in_a_live_log() {
    let site = Site::new();
    let mut command = site.command(
        "printf 'key: marker-'; until [ -e release ]; do sleep 0.02; done
         printf 'password, then mark' >&2; echo key=marker-password > $REPRISE_OUTPUT",
    );
    command.secrets = vec!["marker-password".into(), String::new()];
    let (ended, first_part) = tokio::join!(site.run(command), async {
        let read = async || Some(site.read("logs/log")).filter(|log| !log.is_empty());
        let log = eventually("the first write", read).await;
        std::fs::write(site.path("release"), "").unwrap();
        log
    });
    assert_eq!(first_part, "key: ");
    assert_eq!(site.read("logs/log"), "key: ***, then mark");
    assert_eq!(
        ended,
        Ended::Exited {
            status: 0,
            outputs: Ok(BTreeMap::from([("key".into(), "marker-password".into())])),
            last_line: Some("key: ***, then mark".into()),
        }
    );
}

#[tokio::test]
async fn log_is_the_same_however_the_output_is_cut() {
    let secrets = ["abab", "abbaab", "baaa"].map(String::from);
    let mut random = fastrand::Rng::with_seed(7);
    let pieces: Vec<String> = (0..150)
        .map(|_| {
            (0..random.u8(1..5))
                .map(|_| random.char('a'..='b'))
                .collect()
        })
        .collect();
    let site = Site::new();
    let words = pieces.join(" ");
    let mut command = site.command(&format!(
        "for p in {words}; do printf $p; sleep 0.002; done"
    ));
    command.secrets = secrets.to_vec();
    site.run(command).await;

    let log = site.read("logs/log");
    assert_eq!(log, Mask::new(&secrets).apply(&pieces.concat()));
    assert!(secrets.iter().all(|secret| !log.contains(secret)));
}

#[test]
fn no_part_of_overlapping_secrets_shows() {
    let mask = Mask::new(&["pass", "password", "wordsmith", "tökén\n"].map(String::from));
    assert_eq!(mask.apply("a passwordsmith, passpass"), "a ***, ******");
    assert_eq!(mask.apply("«tökén»"), "«***»");
}

#[test]
fn empty_and_short_secrets_leave_text_intact() {
    let mask = Mask::new(&["", "a", "the"].map(String::from));
    assert_eq!(mask.apply("the same as ever"), "the same as ever");
}
