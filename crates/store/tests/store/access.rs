use model::{Error, Role, Secret, Timestamp, TokenView};
use store::{Credential, Provider, TokenChange, User};

use super::{NOW, open, raw};

fn session(hash: &str, expires_at: Timestamp) -> TokenChange {
    let credential = Credential::Session {
        user: "ana".into(),
        expires_at,
    };
    TokenChange::Add {
        hash: hash.into(),
        credential,
    }
}

pub async fn edits_of_access_from_two_processes_lose_nothing_and_a_refused_one_keeps_nothing(
    url: &str,
) {
    let stores = [open(url).await, open(url).await];
    let add = |number: usize| {
        stores[number % 2].edit_access(|directory, _| {
            // Two edits that saw the same directory would choose the same name.
            directory
                .users
                .insert(format!("user-{}", directory.users.len()), User::default());
            Ok(())
        })
    };
    futures_util::future::try_join_all((0..10).map(add))
        .await
        .unwrap();
    let stamp = stores[0].access_stamp().await.unwrap();
    let refused = stores[1].edit_access(|directory, _| {
        directory.users.clear();
        Err::<(), _>(Error::refused("no"))
    });
    refused.await.unwrap_err();
    assert_eq!(stores[0].directory().await.unwrap().users.len(), 10);
    assert_eq!(stores[0].access_stamp().await.unwrap(), stamp);

    let provider = Some(Provider {
        issuer: "https://id.example.com".into(),
        client_id: "reprise".into(),
        client_secret: Some(Secret::new("the client's secret")),
        scopes: Vec::new(),
        groups_claim: "groups".into(),
        default_role: None,
    });
    let edit = stores[1].edit_access(|directory, _| {
        directory.provider = provider.clone();
        Ok(())
    });
    edit.await.unwrap();
    assert_ne!(stores[0].access_stamp().await.unwrap(), stamp);
    assert_eq!(stores[0].directory().await.unwrap().provider, provider);
    assert!(
        !raw(url, "SELECT body FROM settings")
            .await
            .concat()
            .contains("client's")
    );
}

pub async fn ending_sessions_spares_api_tokens_and_the_one_in_use(url: &str) {
    let store = open(url).await;
    let change = async |changes: Vec<TokenChange>| {
        let edit = store.edit_access(|_, tokens| {
            *tokens = changes;
            Ok(())
        });
        edit.await.unwrap();
        raw(url, "SELECT hash FROM tokens ORDER BY hash").await
    };
    let token = TokenView {
        id: "1".into(),
        name: "ci".into(),
        owner: Some("ana".into()),
        role: Role::Deployer,
        created_at: Some(NOW),
        expires_at: None,
        last_used_at: None,
    };
    let later = Timestamp::constant(9_000_000_000, 0);
    let api = TokenChange::Add {
        hash: "api".into(),
        credential: Credential::Token(token.clone()),
    };
    change(vec![
        api,
        session("here", later),
        session("there", later),
        session("old", Timestamp::UNIX_EPOCH),
    ])
    .await;
    store.note_token_use("api", NOW).await.unwrap();
    assert_eq!(
        store.api_tokens().await.unwrap(),
        [TokenView {
            last_used_at: Some(NOW),
            ..token
        }]
    );

    assert_eq!(
        change(vec![TokenChange::EndSession { hash: "api".into() }]).await,
        ["api", "here", "there"]
    );
    let others = TokenChange::EndSessions {
        user: "ana".into(),
        except_hash: Some("here".into()),
    };
    assert_eq!(change(vec![others]).await, ["api", "here"]);
    assert!(
        change(vec![TokenChange::RemoveAll { user: "ana".into() }])
            .await
            .is_empty()
    );
}

pub async fn users_sessions_and_tokens_of_an_older_store_are_carried_over(url: &str) {
    let store = open(url).await;
    let (migration, big) = match url.starts_with("postgres") {
        true => (
            include_str!("../../../../migrations/postgres/0009_security.sql"),
            "BIGINT",
        ),
        false => (
            include_str!("../../../../migrations/sqlite/0009_security.sql"),
            "INTEGER",
        ),
    };
    let older = format!(
        "DROP TABLE users; DROP TABLE tokens; DROP TABLE user_groups;
         CREATE TABLE users (name TEXT PRIMARY KEY, role TEXT NOT NULL, password_hash TEXT NOT NULL);
         CREATE TABLE tokens (hash TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, expires_at {big});
         INSERT INTO users VALUES ('admin', 'administrator', 'a hash');
         INSERT INTO tokens VALUES ('-api', 'ci', 'operator', NULL), ('web', 'admin', 'administrator', 1800000000000);"
    );
    for statement in (older + migration)
        .split(';')
        .filter(|it| !it.trim().is_empty())
    {
        raw(url, statement).await;
    }
    let directory = store.directory().await.unwrap();
    assert!(directory.has_administrator());
    assert_eq!(
        directory.users["admin"].password_hash,
        Some(Secret::new("a hash"))
    );
    let session = Credential::Session {
        user: "admin".into(),
        expires_at: NOW,
    };
    assert_eq!(store.credential("web").await.unwrap(), Some(session));
    let [token] = store.api_tokens().await.unwrap().try_into().unwrap();
    assert_eq!(
        (token.id.as_str(), token.role, token.owner),
        ("_api", Role::Operator, None)
    );
}

#[test]
fn last_of_the_most_users_is_found_to_administer_without_a_pass_over_the_groups_for_each() {
    let mut directory = store::Directory::default();
    let name = |number: usize| format!("user-{number:04}");
    directory.users = (0..10_000).map(|it| (name(it), User::default())).collect();
    for number in 0..1_000 {
        let group = store::Group {
            role: Some(Role::Viewer),
            members: (0..100)
                .map(|it| name((number * 10 + it) % 10_000))
                .collect(),
            provider_groups: Vec::new(),
        };
        directory.groups.insert(format!("group-{number}"), group);
    }
    // A pass for each user would be a thousand million comparisons.
    let began = std::time::Instant::now();
    assert!(!directory.has_administrator());
    let last = directory.groups.get_mut("group-0").unwrap();
    (last.role, last.members) = (Some(Role::Administrator), vec![name(9_999)]);
    assert!(directory.has_administrator());
    assert!(began.elapsed().as_secs() < 5, "{:?}", began.elapsed());
    assert_eq!(directory.groups_of(&name(9_999)).len(), 11);
}
