//! A damaged script is refused, or gives statements that are parts of it, in order.

use connectors::sql_parsing::{Dialect, Syntax, check, parse};
use serde_json::json;

use crate::fuzz;

const POSTGRES: &str = r#"UPDATE "t;é" SET a = :a, b = E'it\'s;' || U&'\00e9' WHERE c::int = :a; -- ;
    /* a /* nested; */ one */ DO $é$ BEGIN PERFORM ';'; END $é$;
    CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END"#;
const MYSQL: &str = r#"UPDATE `t;é` SET a = :a, b = "it\"s;", @c := 'x''y' # ;
    ; /*!50000 DO 1 */; DELIMITER //
    CREATE PROCEDURE p() BEGIN IF 1 THEN SELECT ';'; END IF; END //
    DELIMITER ;
    DO :a"#;
const SQLITE: &str = r"PRAGMA foreign_keys = on; UPDATE [t;é] SET a = :a, b = x'3b', `c` = ';'; -- ;
    CREATE TRIGGER g AFTER INSERT ON t BEGIN SELECT CASE 1 WHEN 1 THEN 2 END; DELETE FROM u; END";

#[test]
fn statements_are_parts_of_their_script() {
    let with = [("a".to_owned(), json!(1))].into();
    for (dialect, valid, count) in [
        (Dialect::Postgres, POSTGRES, 3),
        (Dialect::MySql, MYSQL, 4),
        (Dialect::Sqlite, SQLITE, 3),
    ] {
        let syntax = Syntax {
            dialect,
            has_backslash_escapes: dialect == Dialect::MySql,
            has_double_quoted_strings: dialect == Dialect::MySql,
        };
        assert_eq!(parse("run", valid, &with, syntax).unwrap().len(), count);
        for mut case in fuzz::cases(3_000) {
            let damaged = case.damaged(valid.as_bytes());
            let text = String::from_utf8_lossy(&damaged);
            let statements = parse("run", &text, &with, syntax).unwrap_or_default();
            let _ = check(&statements, dialect, case.random.bool());
            let mut rest = &*text;
            for statement in &statements {
                rest = rest.split_once(&statement.text).expect(&text).1;
                let named = statement.render(|it| format!(":{}", statement.parameters[it].name));
                assert_eq!(named, statement.text);
            }
            case.assert_memory_fits(&damaged);
        }
    }
}
