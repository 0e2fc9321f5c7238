use mail::{check_address, check_settings};

use crate::*;

#[tokio::test]
async fn each_bad_setting_is_named_and_nothing_is_sent() {
    let settings = SmtpSettings {
        host: "smtp://127.0.0.1:25".into(),
        port: 0,
        sender_email: "Ops <ops@example.test>".into(),
        sender_alias: "Ops\r\nBcc: spy@example.test".into(),
        username: "a\0b".into(),
        ca_certificate: "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----".into(),
        hello_name: "etl\r\nRSET".into(),
        ..SmtpSettings::default()
    };
    let fields: Vec<_> = check_settings(&settings)
        .into_iter()
        .flat_map(|p| p.field)
        .collect();
    let expected = "host port sender_email sender_alias username ca_certificate hello_name";
    assert_eq!(fields.join(" "), expected);
    assert_fails(send_one(&settings, None).await, Step::Settings, &["host"]);
}

#[test]
fn names_and_ip_addresses_are_hosts() {
    for host in ["localhost", "smtp.example.test", "127.0.0.1", "::1"] {
        let mut settings = settings_for_port(25, SmtpSecurity::Tls);
        settings.host = host.into();
        assert_eq!(check_settings(&settings), []);
    }
}

#[test]
fn only_one_bare_address_is_an_address() {
    for good in [
        "ops@example.test",
        "first.o'last+etl@example.test",
        "root@localhost",
    ] {
        assert_eq!(check_address(good), Ok(()));
    }
    for bad in [
        "",
        "ops",
        "ops@",
        "@x.test",
        "a b@x.test",
        "a@x.test, b@x.test",
        "a@x.test\n",
    ] {
        assert!(check_address(bad).is_err(), "{bad:?}");
    }
}
