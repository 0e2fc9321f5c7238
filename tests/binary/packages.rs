//! What users install: the archive, the Debian package, completions and manual pages.

use std::{fs, path::Path, process::Command};

use testkit::eventually;

use crate::site::{Ran, Site};

fn shell(site: &Site, script: &str) -> String {
    let mut bash = Command::new("bash");
    bash.args(["-euo", "pipefail", "-c", script]);
    Ran::of(bash.current_dir(site.path(""))).ok()
}

#[tokio::test]
async fn archive_and_debian_package_run_the_demo_outside_the_checkout() {
    let mut site = Site::new();
    let mut package = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/package"));
    package.env("REPRISE_BINARY", env!("CARGO_BIN_EXE_reprise"));
    Ran::of(package.current_dir(site.path(""))).ok();
    let depends = shell(
        &site,
        "mkdir local && tar -xzf dist/*.tar.gz --strip-components=1 -C local
         dpkg-deb --extract dist/*.deb .
         dpkg-deb --field dist/*.deb Depends",
    );
    assert!(depends.contains("libc6 (>= "), "{depends}");

    for prefix in ["local", "usr"] {
        for file in [
            "lib/systemd/system/reprise.service",
            "share/man/man1/reprise-node-drain.1.gz",
            "share/bash-completion/completions/reprise",
            "share/doc/reprise/docs/recovery.md",
        ] {
            assert!(site.path(prefix).join(file).is_file(), "{prefix}/{file}");
        }
        let mut demo = Command::new(site.path(prefix).join("bin/reprise"));
        let address = format!("127.0.0.1:{}", site.port);
        demo.args(["demo", "--listen", &address, "--data-dir"]);
        demo.arg(site.path("data")).current_dir(site.path(""));
        site.serve_with(|command| *command = demo).await;
        eventually("the end of a sample", async || {
            let ended = site.get("/instances?state=completed").await;
            ended["items"].get(0).map(drop)
        })
        .await;
        site.kill();
        fs::remove_dir_all(site.path("data")).unwrap();
        site.token.clear();
    }
}

#[test]
fn bash_completes_commands_and_options() {
    let site = Site::new();
    site.write("completions", site.reprise(&["completions", "bash"]).ok());
    let complete = |words: &str| {
        let script = format!(
            r#"source completions; COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _reprise reprise "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[*]}}""#
        );
        shell(&site, &script)
    };
    assert_eq!(complete("reprise recov"), "recover\n");
    assert_eq!(complete("reprise node drain --w"), "--wait\n");
}

#[test]
fn manual_pages_hold_no_value_of_the_environment() {
    let mut site = Site::new();
    site.token = "a token of the packager's".into();
    site.reprise(&["man", "pages"]).ok();
    let page = fs::read_to_string(site.path("pages/reprise-recover.1")).unwrap();
    assert!(page.contains(r"\-\-dry\-run"), "{page}");
    assert!(!page.contains("packager") && !page.contains(&site.port.to_string()));
}

#[tokio::test]
async fn server_tells_systemd_when_it_is_ready() {
    let mut site = Site::new();
    let path = site.path("notify");
    let socket = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
    site.serve_with(|serve| _ = serve.env("NOTIFY_SOCKET", path))
        .await;
    socket.set_nonblocking(true).unwrap();
    let mut message = [0; 64];
    let length = socket.recv(&mut message).unwrap();
    assert_eq!(&message[..length], b"READY=1\n");
}
