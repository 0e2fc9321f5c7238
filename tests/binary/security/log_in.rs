use super::{PASSWORD, add_user, is_logged_in, session, token_of, try_log_in};
use crate::site::Site;

async fn answer(site: &Site, user: &str, password: &str, address: &str) -> u16 {
    try_log_in(site, user, password, address)
        .await
        .status()
        .as_u16()
}

#[tokio::test]
async fn one_who_keeps_mistyping_holds_up_nobody_else() {
    let site = Site::serving().await;
    add_user(&site, "ana", "viewer");
    add_user(&site, "ben", "viewer");
    for name in ["ana", "nobody"] {
        for _ in 0..5 {
            assert_eq!(answer(&site, name, "wrong", "192.0.2.7").await, 422);
        }
        // Only the address that the proxy added counts.
        assert_eq!(
            answer(&site, name, PASSWORD, "192.0.2.9, 192.0.2.7").await,
            429
        );
    }
    assert_eq!(answer(&site, "ana", PASSWORD, "192.0.2.8").await, 303);
    assert_eq!(answer(&site, "ben", PASSWORD, "192.0.2.7").await, 303);
}

#[tokio::test]
async fn limits_of_a_name_and_of_an_address_spare_a_user_at_a_familiar_one() {
    let site = Site::serving().await;
    add_user(&site, "ana", "viewer");
    assert_eq!(answer(&site, "ana", PASSWORD, "192.0.2.1").await, 303);
    let (mut for_name, mut for_address) = (Vec::new(), Vec::new());
    for number in 2..32 {
        for_name.push(answer(&site, "ana", "wrong", &format!("192.0.2.{number}")).await);
        for_address.push(answer(&site, &format!("user-{number}"), "wrong", "192.0.2.1").await);
    }
    assert!(
        for_name.contains(&429) && for_address.contains(&429),
        "{for_name:?} {for_address:?}"
    );
    assert_eq!(answer(&site, "ana", PASSWORD, "192.0.2.1").await, 303);
}

#[tokio::test]
async fn changing_a_password_needs_the_old_one_and_ends_sessions() {
    let site = Site::serving().await;
    add_user(&site, "ana", "viewer");
    let (cookie, token) = (
        session(&site, "ana", PASSWORD).await.unwrap(),
        token_of(&site, "ana", "viewer"),
    );
    let change = |old, new| {
        site.piped(
            &format!("{old}\n{new}"),
            &["user", "password", "--token", &token],
        )
    };
    change("wrong", "another long password").refused("not your present password");
    change(PASSWORD, "short").refused("12 to 256");
    assert!(is_logged_in(&site, &cookie).await);
    change(PASSWORD, "another long password").ok();
    assert!(!is_logged_in(&site, &cookie).await);
    assert_eq!(session(&site, "ana", PASSWORD).await, None);
    assert!(
        session(&site, "ana", "another long password")
            .await
            .is_some()
    );
}

#[tokio::test]
async fn case_of_a_name_matters_neither_to_log_in_nor_to_its_limit() {
    let site = Site::serving().await;
    add_user(&site, "Ana", "viewer");
    let cookie = session(&site, "aNA", PASSWORD).await.unwrap();
    assert!(is_logged_in(&site, &cookie).await);
    for (spellings, last) in [
        (["ana", "Ana", "aNa", "anA", "ANa"], "ANA"),
        (["ben", "Ben", "bEn", "beN", "BEn"], "BEN"),
    ] {
        for name in spellings {
            assert_eq!(answer(&site, name, "wrong", "192.0.2.7").await, 422);
        }
        assert_eq!(answer(&site, last, PASSWORD, "192.0.2.7").await, 429);
    }
}
