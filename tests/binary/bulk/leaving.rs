//! Instances that leave a line of recoveries.

use model::InstanceState::Queued;

use super::{NIGHTLY, report};
use crate::site::Site;

#[tokio::test]
async fn cancel_of_a_waiting_recovery_lets_none_start_beside_an_earlier_one() {
    let mut site = Site::serving().await;
    site.deploy(&format!(
        "recovery: automatic\nparameters: {{ region: null }}{NIGHTLY}"
    ));
    let ids = [4, 5, 6, 7].map(|day| {
        let line =
            format!("start nightly --date 2027-01-0{day} --param region=r{day} --wait --json");
        site.reprise(&Vec::from_iter(line.split(' ')))
            .instance(1)
            .id
    });
    site.write("mended", "");
    report(&site, 0, "recover --since 1h --yes");
    site.until_lines("trace", 1).await;
    site.order("cancel", ids[2], &[]).ok();
    site.order("abort", ids[1], &[]).ok();
    site.restart().await;
    site.until_lines("trace", 2).await;
    assert_eq!(site.instance(ids[3]).await.state, Queued);
    site.write("go", "");
    site.until_completed(ids[3]).await;
    let expected = [4, 7].map(|day| ["begin", "end"].map(|it| format!("{it} 2027-01-0{day}")));
    assert_eq!(site.lines("trace")[1..], expected.concat());
}
