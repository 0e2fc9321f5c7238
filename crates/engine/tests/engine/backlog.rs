use std::time::{Duration, Instant};

use engine::Backlog;
use model::Severity;

const MINUTE: Duration = Duration::from_secs(60);

#[test]
fn flood_is_bounded_counted_and_drowns_no_error() {
    let (mut backlog, start) = (Backlog::default(), Instant::now());
    for minute in 0..10 {
        for number in 0..1_000 {
            let now = start + MINUTE * minute;
            backlog.push(Severity::Warning, format!("{minute} {number}"), now);
        }
    }
    for _ in 0..3 {
        backlog.push(Severity::Error, "Lost.".into(), start + MINUTE * 9);
    }
    let lines = backlog.take(start + MINUTE * 10);
    assert_eq!(lines.len(), 502);
    assert_eq!(lines[0].message, "0 0");
    assert_eq!(lines[200].message, "1 0");
    assert_eq!(lines[500].message, "Lost. (3 times)");
    assert!(lines[501].message.contains("lacks 9,500 lines"));
    assert!(backlog.take(start + MINUTE * 20).is_empty());
}
