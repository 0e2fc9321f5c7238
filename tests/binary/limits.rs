//! Input far past a stated limit is refused, by a process that could not hold it.

use std::process::Command;

use crate::site::{Ran, Site};

/// A quarter of each large input. A process that needs more is killed, or fails to allocate.
const MEMORY_CAP: &str = "--data=512000000";
/// A refusal takes a few seconds in a debug build, but the machine may be busy.
const HANG_SECONDS: &str = "120";

/// `packed START FILL` writes a gzip file that holds START, and then 2 GiB of FILL.
const PACKED: &str = r#"packed() {
    printf "$1" | gzip; head -c 8M /dev/zero | tr '\0' "$2" | gzip > part
    for _ in {1..256}; do cat part; done
}"#;

fn assert_refused(prepare: &str, words: &str) {
    let site = Site::new();
    let binary = env!("CARGO_BIN_EXE_reprise");
    let script = format!(
        "{PACKED}\n{prepare}\nexec timeout {HANG_SECONDS} prlimit {MEMORY_CAP} \"$0\" run flow.yaml --data-dir data"
    );
    let mut bash = Command::new("bash");
    bash.args(["-euc", &script, binary]).env_clear();
    bash.env("PATH", std::env::var_os("PATH").unwrap());
    let ran = Ran::of(bash.current_dir(site.path("")));
    let said = ran.stdout + &ran.stderr;
    assert!(
        matches!(ran.code, Some(1 | 2)),
        "{prepare}: {:?} {said}",
        ran.code
    );
    assert!(said.contains(words), "{prepare}: no {words:?} in {said}");
}

fn with_task(task: &str) -> String {
    format!("cat > flow.yaml <<'END'\nworkflow: flow\ntasks:\n  - {{ name: one, {task} }}\nEND")
}

fn loading(file: &str, keys: &str) -> String {
    with_task(&format!(
        "mapping: {{ source: {{ file: {file} }}, target: {{ file: out.csv }}, {keys} }}"
    ))
}

#[test]
fn files_with_endless_records_fields_or_levels_are_refused() {
    for (file, start, fill, words) in [
        ("in.csv.gz", r"a,b\n1,", "x", "64 MiB"),
        ("in.csv.gz", r#"a,b\n1,""#, r"\n", "64 MiB"),
        ("in.csv.gz", "a", ",", "10,000 fields"),
        ("in.jsonl.gz", r#"{"a":""#, "x", "64 MiB"),
        ("in.json.gz", r#"[{"a":""#, "x", "64 MiB"),
        ("in.json.gz", r#"[{"a":"#, "[", "limit of 200"),
        ("in.xlsx.gz", r"PK\3\4", "x", "100 times"),
        ("in.parquet.gz", "PAR1", "x", "100 times"),
    ] {
        let load = loading(file, "");
        assert_refused(
            &format!("packed '{start}' '{fill}' > {file}\n{load}"),
            words,
        );
    }
}

#[test]
fn workflow_files_that_are_huge_deep_or_multiplied_by_aliases_are_refused() {
    assert_refused("truncate --size 2G flow.yaml", "1 MiB");
    assert_refused(
        r"head -c 500K /dev/zero | tr '\0' '[' > flow.yaml",
        "32 levels",
    );
    let tenfold = |level: u32| {
        format!(
            "a{}: &a{} [{}]\n",
            level + 1,
            level + 1,
            format!("*a{level}, ").repeat(10)
        )
    };
    let aliases: String = (0..12).map(tenfold).collect();
    assert_refused(&format!("echo 'a0: &a0 x\n{aliases}' > flow.yaml"), "4 MiB");
}

#[test]
fn expressions_templates_and_outputs_that_would_be_huge_are_refused() {
    let columns = loading("in.csv", r#"columns: { a: "repeat(a, 2000000000)" }"#);
    assert_refused(&format!("printf 'a\\nx\\n' > in.csv\n{columns}"), "64 MiB");
    for (task, words) in [
        (
            r#"command: 'true', env: { A: "{{ 'x' * 2000000000 }}" }"#,
            "1 MiB",
        ),
        (
            r#"command: 'true', env: { A: "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}" }"#,
            "steps",
        ),
        (
            r#"command: 'truncate --size 2G "$REPRISE_OUTPUT"'"#,
            "64 KiB",
        ),
    ] {
        assert_refused(&with_task(task), words);
    }
}
