use definition::{Contents, Glance, MAX_CARRIED_BYTES, Workflow, conceal_passwords, glance};

use super::{parsed, problems};

fn running(script: &str) -> String {
    let script = definition::Value::from(script);
    format!(
        "workflow: w\nfiles: [fetch.sh, ./lib/my load.py]\ntasks:\n  - {{ name: a, command: {script} }}\n  \
         - {{ name: b, command: python3 'lib/my load.py' }}\n"
    )
}

#[test]
fn word_that_is_a_listed_path_names_its_copy_and_nothing_else_changes() {
    let workflow = parsed(&running("true")).workflow;
    // Each ^ marks a word that names a copy.
    for marked in [
        "^./fetch.sh \"$PARAM_A\" && sh ^fetch.sh;^fetch.sh|cat",
        "python3 ^'lib/my load.py' ^\"./lib/my load.py\" ^lib/my\\ load.py",
        "a=\"$(^./fetch.sh)\" b=`^./fetch.sh` c=$( (^./fetch.sh) ) ^fetch.sh",
        "tool --script=^fetch.sh \\\n^fetch.sh < ^fetch.sh > fetch.sh 2>>fetch.sh",
        ". ^./fetch.sh # it's fetch.sh\n^./fetch.sh é",
        "cat <<-'END' ^fetch.sh\n\tfetch.sh isn't run\n\tEND\n^./fetch.sh",
        "echo $((1<<2)) ${x:-fetch.sh} $#\n^./fetch.sh",
        "echo 'run fetch.sh' other/fetch.sh fetch.sh.bak $d/fetch.sh ../fetch.sh",
        "\"$REPRISE_FILES/fetch.sh\" 'unclosed \\",
    ] {
        let pointed = workflow.point_at_copies(&marked.replace('^', ""));
        assert_eq!(pointed, marked.replace('^', "\"$REPRISE_FILES\"/"));
    }
    let deep = "$(".repeat(60_000);
    assert_eq!(workflow.point_at_copies(&deep), deep);
}

#[test]
fn listed_path_that_would_run_from_the_folder_is_refused_with_the_right_form() {
    for script in ["sh -c './fetch.sh now'", "sh <<END\n./fetch.sh\nEND"] {
        let message = &problems(&running(script))[0].message;
        assert!(message.contains("\"$REPRISE_FILES\"/fetch.sh"), "{message}");
    }
    parsed(&running(
        "'./fetch.sh' ../fetch.sh x=./fetch.sh # see ./fetch.sh",
    ));
}

#[test]
fn path_out_of_the_folder_is_refused_where_it_is_listed() {
    for (path, words) in [
        ("../x.sh", "outside"),
        ("a/../../x.sh", "outside"),
        ("/etc/x.sh", "outside"),
        ("'*.sh'", "pattern"),
        ("lib/", "folder"),
        ("./fetch.sh", "listed already"),
        ("fetch.sh/x", "both a file and a folder"),
    ] {
        let found = problems(&running("true").replace("./lib/my load.py]", &format!("{path}]")));
        let location = found[0].location.unwrap();
        assert_eq!((location.line, location.column), (2, 19), "{path}");
        assert!(found[0].message.contains(words), "{found:?}");
    }
}

fn with_fetch(bytes: &[u8], executable: bool) -> Result<Workflow, Vec<model::Problem>> {
    let mut file = parsed(&running("./fetch.sh"));
    file.carry(|path| {
        let is_fetch = path == "fetch.sh";
        Ok(Contents {
            bytes: if is_fetch { bytes.into() } else { b"x".into() },
            executable: is_fetch && executable,
        })
    })?;
    Ok(file.workflow)
}

#[test]
fn bytes_and_executable_bit_change_the_workflow_and_the_tasks_that_name_the_file() {
    let first = with_fetch(b"one", true).unwrap();
    assert_eq!(
        with_fetch(b"one", true).unwrap().fingerprint,
        first.fingerprint
    );
    for other in [with_fetch(b"two", true), with_fetch(b"one", false)] {
        let other = other.unwrap();
        assert_ne!(other.fingerprint, first.fingerprint);
        assert_ne!(other.tasks[0].fingerprint, first.tasks[0].fingerprint);
        assert_eq!(other.tasks[1].fingerprint, first.tasks[1].fingerprint);
    }
}

#[test]
fn files_are_taken_up_to_their_limit_together() {
    with_fetch(&vec![0; MAX_CARRIED_BYTES - 1], true).unwrap();
    let over = with_fetch(&vec![0; MAX_CARRIED_BYTES], true).unwrap_err();
    assert!(over[0].message.contains("8 MiB"), "{over:?}");
}

#[test]
fn broken_workflow_is_not_taken_for_another_programs_yaml() {
    let named = Glance::Workflow(Some("w".into()));
    for (text, kind) in [
        ("workflow: w\ntaks: []", named.clone()),
        ("workflow: w\ntasks: [ {", named),
        ("workfow: w\ntasks:\n  - name: a", Glance::Workflow(None)),
        ("version: 3\ntasks:\n  build: {}", Glance::Other),
        ("workflow:\n  rules: []", Glance::Other),
        ("kind: A\n---\nkind: {{ B }}", Glance::Other),
        ("", Glance::Other),
    ] {
        assert_eq!(glance(text), kind, "{text}");
    }
}

#[test]
fn concealed_password_is_gone_and_is_never_taken_for_a_real_one() {
    for url in [
        "postgres://u:a!@:/#b@host/db",
        "postgres://u@host/db?password=a!b",
    ] {
        let concealed = conceal_passwords(&format!("not: [yaml\n  url: {url}\n"));
        assert!(
            !concealed.contains("a!") && concealed.contains("host/db"),
            "{concealed}"
        );
        let problem = definition::concealed_password(&concealed).unwrap();
        assert_eq!(problem.location.unwrap().line, 2);
    }
}
