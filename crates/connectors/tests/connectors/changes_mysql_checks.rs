//! What a capture of MySQL or MariaDB lacks is named, with the statement that mends it.

use connectors::changes::log::Log;
use model::{FailureClass, Lack, Secret, TlsMode};
use testkit::{Authority, Flavour, MySqlDatabase, MySqlServer};

use crate::changes_mysql_rig::*;

async fn blocking(log: &mut dyn Log) -> Vec<Lack> {
    let lacks = log.check().await.unwrap().into_iter();
    lacks.filter(|it| it.is_blocking).collect()
}

fn problems(lacks: &[Lack]) -> Vec<String> {
    lacks.iter().map(|it| it.problem.clone()).collect()
}

async fn mend(source: &MySqlDatabase, lacks: Vec<Lack>) {
    for lack in lacks {
        source.execute(&lack.fix.unwrap()).await;
    }
}

#[tokio::test]
async fn each_missing_right_is_named_and_its_grant_is_enough() {
    for flavour in FLAVOURS {
        let mut reading = Reading::new(flavour, PLAIN, &["t"]).await;
        let (name, password) = (reading.source.name().to_owned(), "a!@:/#%? b");
        let url = reading.source.create_user(&name, password).await;
        let take = format!("REVOKE ALL ON {name}.* FROM {name}; GRANT INSERT ON t TO {name}");
        reading.source.execute(&take).await;
        let lacks = blocking(&mut *log_of(at(&url), &["t"])).await;
        let rights = [
            "The user lacks REPLICATION CLIENT",
            "The user lacks REPLICATION SLAVE",
            "The user lacks SELECT",
            "The user lacks LOCK TABLES",
        ];
        assert_start(
            problems(&lacks),
            &rights[..3 + usize::from(flavour == Flavour::MySql)],
        );

        // They count through a role too.
        let role = format!("{name}_role");
        let to = if flavour == Flavour::MySql {
            "TO"
        } else {
            "FOR"
        };
        let mut script = format!("CREATE ROLE {role}; GRANT {role} TO {name};");
        for lack in lacks {
            script += &lack.fix.unwrap().replace(&format!("`{name}`@`%`"), &role);
        }
        reading
            .source
            .execute(&format!("{script} SET DEFAULT ROLE {role} {to} {name}"))
            .await;
        let mut database = at(&reading.source.url().replace("root@", &format!("{name}@")));
        database.password = Some(Secret::new(password.to_owned()));
        reading.log = log_of(database.clone(), &["t"]);
        assert_eq!(blocking(&mut *reading.log).await, []);
        let insert = "INSERT INTO t VALUES (1, 'a')";
        assert_start(reading.after(insert).await, &["0 + 1|"]);
        assert_eq!(reading.snapshot(0).await.2.len(), 1);

        // This user cannot see whether the other table has a trigger.
        let script = "CREATE TABLE other (id int); SET binlog_format = STATEMENT;
            INSERT INTO other VALUES (1)";
        assert_start(reading.after(script).await, &["0 copy: a session whose"]);
        database.password = Some(Secret::new("wrong".to_owned()));
        assert_fails(
            log_of(database, &["t"]).check().await,
            FailureClass::Other,
            "log-in",
        );
    }
}

#[tokio::test]
async fn each_wrong_setting_is_named_and_its_statement_mends_it() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let Reading {
            source, mut log, ..
        } = Reading::on(&server, PLAIN, &["t"]).await;
        let wrong = "SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = NOBLOB,
            GLOBAL binlog_row_metadata = MINIMAL, GLOBAL binlog_expire_logs_seconds = 7200
            /*!80000 , GLOBAL binlog_row_value_options = PARTIAL_JSON */";
        source.execute(wrong).await;
        let lacks = log.check().await.unwrap();
        mend(&source, lacks.clone()).await;
        assert_eq!(log.check().await.unwrap(), []);
        source
            .execute("SET GLOBAL sync_binlog = 0 /*!80000 , PERSIST sync_binlog = 0 */")
            .await;
        let (needs, risks): (Vec<_>, Vec<_>) = lacks.into_iter().partition(|it| it.is_blocking);
        let needed = [
            "binlog_format is MIXED",
            "binlog_row_image is NOBLOB",
            "binlog_row_metadata is MINIMAL",
            "binlog_row_value_options is PARTIAL_JSON",
        ];
        assert_start(
            problems(&needs),
            &needed[..3 + usize::from(flavour == Flavour::MySql)],
        );
        let risked = [
            "sync_binlog is not 1",
            "The source keeps its binary log for 2.0 hours",
        ];
        assert_start(problems(&risks), &risked);
    }
}

#[tokio::test]
async fn a_server_that_logs_nothing_or_not_everything_is_named() {
    let off = MySqlServer::start(Flavour::MariaDb, &["--skip-log-bin"]);
    let source = MySqlDatabase::create_on(&off).await;
    source.execute(PLAIN).await;
    let lacks = blocking(&mut *log_of(at(&source.url()), &["t"])).await;
    assert_start(problems(&lacks), &["The source keeps no binary log"]);

    let filtered = MySqlServer::start(Flavour::MariaDb, &["--binlog-do-db=elsewhere"]);
    let source = MySqlDatabase::create_on(&filtered).await;
    // It is never started, so it connects to nothing.
    let replica = format!(
        "CHANGE MASTER TO master_host = '127.0.0.1', master_port = {}",
        off.port()
    );
    source.execute(&format!("{PLAIN}; {replica}")).await;
    let lacks = blocking(&mut *log_of(at(&source.url()), &["t"])).await;
    assert_start(
        problems(&lacks),
        &["The source keeps `", "The source is or was a replica"],
    );
}

#[tokio::test]
async fn a_table_that_cannot_be_followed_is_refused_by_name() {
    for flavour in FLAVOURS {
        let source = MySqlDatabase::create(flavour).await;
        let create = format!(
            "{PLAIN}; CREATE VIEW seen AS SELECT * FROM t; CREATE TABLE old (id int) ENGINE = MyISAM;
             CREATE TABLE chinese (word varchar(5) CHARACTER SET gbk);
             CREATE TABLE child (a int, b int, c int COMMENT 'ON DELETE CASCADE',
                CONSTRAINT goes FOREIGN KEY (a) REFERENCES t (id) ON DELETE CASCADE,
                CONSTRAINT holds FOREIGN KEY (b) REFERENCES t (id) ON DELETE RESTRICT,
                CONSTRAINT nulls FOREIGN KEY (c) REFERENCES t (id) ON UPDATE SET NULL)"
        );
        source.execute(&create).await;
        let mut tables = vec!["old", "chinese", "child"];
        let mut expected = vec![
            "old is a MyISAM table",
            "The column word of chinese is in the character set gbk",
            "child has the foreign key `goes` with ON DELETE CASCADE",
            "child has the foreign key `nulls` with ON UPDATE SET NULL",
        ];
        if flavour == Flavour::MariaDb {
            let create = "CREATE TABLE versioned (id int) WITH SYSTEM VERSIONING;
                CREATE TABLE packed (body text COMPRESSED)";
            source.execute(create).await;
            tables.extend(["versioned", "packed"]);
            expected.extend([
                "versioned is system-versioned",
                "The column body of packed is text",
            ]);
        }
        let mut log = log_of(at(&source.url()), &tables);
        let lacks = blocking(&mut *log).await;
        assert_start(problems(&lacks), &expected);
        assert_fails(
            log.snapshot(2).await,
            FailureClass::Other,
            "ON DELETE CASCADE",
        );
        mend(&source, lacks).await;
        assert_eq!(blocking(&mut *log).await, []);

        let mut log = log_of(at(&source.url()), &["seen", "absent", "t id nothing"]);
        let expected = [
            "seen is a view",
            "The source has no table",
            "exclude: id is in the key of t",
            "exclude: t has no column nothing",
        ];
        assert_start(problems(&blocking(&mut *log).await), &expected);
    }
}

#[tokio::test]
async fn the_log_is_read_in_each_tls_mode_with_a_client_certificate_and_over_a_socket() {
    for flavour in FLAVOURS {
        let server = own_server(flavour).await;
        let mut reading = Reading::on(&server, PLAIN, &["t"]).await;
        let (root, name) = (reading.source.url(), reading.source.name().to_owned());
        let url = reading.source.create_user(&name, "secret").await;
        let grant = format!("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {name}");
        reading
            .source
            .execute(&format!("{grant}; ALTER USER {name} REQUIRE X509"))
            .await;
        let secured = |url: &str, mode, authority: &Authority| {
            let (mut database, identity) = (at(url), AUTHORITY.issue(&["capture"]));
            database.tls.mode = Some(mode);
            database.tls.ca_certificate = Some(authority.certificate());
            database.tls.client_certificate = Some(identity.certificate);
            database.client_key = Some(Secret::new(identity.key));
            database
        };
        let folder = reading.source.column("SELECT @@datadir").await.remove(0);
        let by_socket = format!("{root}?ssl-mode=disabled&socket={folder}server.sock");
        let (other_name, stranger) = (url.replace("127.0.0.1", "localhost"), Authority::generate());
        let databases = [
            secured(&root, TlsMode::Disable, &stranger),
            secured(&url, TlsMode::Prefer, &stranger),
            secured(&url, TlsMode::Require, &stranger),
            secured(&other_name, TlsMode::VerifyCa, &AUTHORITY),
            secured(&url, TlsMode::VerifyFull, &AUTHORITY),
            at(&by_socket),
        ];
        for (id, database) in databases.into_iter().enumerate() {
            reading.log = log_of(database, &["t"]);
            let insert = format!("INSERT INTO t VALUES ({id}, 'a')");
            assert_eq!(reading.after(&insert).await, [format!("0 + {id}|a")]);
        }
        let mut log = log_of(secured(&url, TlsMode::VerifyCa, &stranger), &["t"]);
        assert_fails(
            log.tail(&reading.place).await,
            FailureClass::Other,
            "TLS settings",
        );
    }
}
