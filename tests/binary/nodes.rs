//! Several real nodes on one PostgreSQL store.

mod campaign;
mod failover;
mod files;
mod placement;
mod sharing;

use model::{AttemptState, InstanceView};

use crate::site::Site;

/// Its first attempt notes its process and node, and never ends. Any later one says whether that
/// process is still there.
const STUCK_ONCE: &str = r#"workflow: flow
recovery: automatic
tasks:
  - name: work
    command: |
      if [ "$REPRISE_ATTEMPT" = 1 ]; then echo "$$" > first; exec sleep 600; fi
      if grep -qs . "/proc/$(cat first)/cmdline"; then echo beside >> runs; else echo alone >> runs; fi
"#;

/// It ends once the file `go` is there, and notes each start in `runs`.
const UNTIL_GO: &str = "tasks:\n  - name: work\n    command: echo $NODE >> runs; until [ -e go ]; do sleep 0.05; done\n";

fn nodes_of(instance: &InstanceView) -> Vec<(&str, AttemptState)> {
    let attempts = instance.attempts.iter();
    attempts.map(|it| (it.node.as_str(), it.state)).collect()
}

async fn until_logged(site: &Site, words: &str) {
    testkit::eventually(words, async || {
        let lines = site.lines("server.log");
        lines.iter().any(|line| line.contains(words)).then_some(())
    })
    .await;
}
