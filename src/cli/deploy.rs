//! `reprise deploy`: files and folders go to the server in one request.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use base64::{Engine as _, prelude::BASE64_STANDARD};
use clap::Args;
use model::{
    Change, DeployOptions, DeployRequest, Problem, PrunedFolder, SentFile, Submission,
    WorkflowChange, counted,
};
use reqwest::{Method, header::CONTENT_TYPE};

use super::{
    Exit,
    arguments::Remote,
    folders::{self, Found},
    print::{Output, note},
    workflow_file::{WorkflowFile, bytes_and_folder},
};
use crate::api::{Items, MAX_DEPLOY_BYTES, over_the_limit};

/// Of faults with the same words, so that one that is in every file does not bury the others.
const MAX_ALIKE: u64 = 5;

#[derive(Args)]
pub struct DeployArguments {
    #[arg(required = true, value_name = "FILE|DIR")]
    paths: Vec<PathBuf>,
    /// The place of FILE's folder, or of DIR, on the server [default: the same as here]
    #[arg(long)]
    dir: Option<String>,
    /// Put them in this folder of the console, with DIR's sub-folders inside it. / is the top
    #[arg(long, value_name = "NAME")]
    folder: Option<String>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Delete the workflows that were deployed from DIR and are no longer in it
    #[arg(long)]
    prune: bool,
    /// What --prune knows the folder by, if its path varies between deploys [default: its full path]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Option<String>,
    /// Pause the schedules that these files define
    #[arg(long)]
    paused: bool,
    /// Go ahead although a connection, a secret or a workflow that is named does not exist
    #[arg(long)]
    allow_missing: bool,
    #[command(flatten)]
    server: Remote,
}

pub async fn deploy(arguments: DeployArguments, out: Output) -> anyhow::Result<Exit> {
    let found = folders::find(&arguments.paths)?;
    ensure!(
        !arguments.prune || found.iter().any(|it| it.is_folder),
        "--prune needs a folder, to see what is no longer in it."
    );
    ensure!(
        arguments.label.is_none() || found.len() == 1,
        "--label names one folder. Deploy each with a label of its own."
    );
    let (mut request, mut faults) = (DeployRequest::default(), Vec::new());
    for place in &found {
        gather(place, &arguments, &mut request, &mut faults)?;
    }
    request.options = DeployOptions {
        // The server is still asked, for the errors that only it can find.
        dry_run: arguments.dry_run || !faults.is_empty(),
        paused: arguments.paused,
        allow_missing: arguments.allow_missing,
    };
    if !faults.is_empty() {
        request.prune.clear();
    }
    let body = serde_json::to_vec(&request)?;
    ensure!(body.len() <= MAX_DEPLOY_BYTES, over_the_limit());
    let answer = match request.workflows.is_empty() {
        true => Ok(Items { items: Vec::new() }),
        false => {
            let client = arguments.server.connect()?;
            let post = client.request(Method::POST, &["deployments"]);
            client
                .call(post.header(CONTENT_TYPE, "application/json").body(body))
                .await
        }
    };
    match answer {
        Ok(Items { items }) if faults.is_empty() => {
            let exit = report(&items, arguments.dry_run, out)?;
            if arguments.paused && !arguments.dry_run {
                note(
                    "The schedules that these files define are paused. To let them run, use `reprise schedule resume` with their ids, or with --all.",
                );
            }
            return Ok(exit);
        }
        Ok(_) => {}
        Err(error) if faults.is_empty() && error.problems.is_empty() => return Err(error.into()),
        Err(error) if error.problems.is_empty() => note(&error.message),
        Err(error) => {
            // What is wrong with a file here is all that can be said of it.
            let is_new = |it: &Problem| faults.iter().all(|own| own.field != it.field);
            let others: Vec<_> = error.problems.into_iter().filter(is_new).collect();
            faults.extend(others);
        }
    }
    faults.sort_by(|a, b| (&a.field, a.location).cmp(&(&b.field, b.location)));
    list_faults(&faults);
    bail!("Nothing was deployed.")
}

fn list_faults(faults: &[Problem]) {
    let (mut counts, mut cut_short) = (HashMap::<&str, u64>::new(), Vec::new());
    for fault in faults {
        let count = counts.entry(&fault.message).or_default();
        *count += 1;
        if *count <= MAX_ALIKE {
            let line = fault.field.as_deref().map(|file| fault.in_file(file));
            note(line.as_ref().unwrap_or(&fault.message));
        } else if *count == MAX_ALIKE + 1 {
            cut_short.push(fault.message.as_str());
        }
    }
    for message in cut_short {
        let places = counted(counts[message] - MAX_ALIKE, "more place");
        note(&format!("In {places}: {message}"));
    }
}

/// Each fault's `field` is its file.
fn gather(
    place: &Found,
    arguments: &DeployArguments,
    request: &mut DeployRequest,
    faults: &mut Vec<Problem>,
) -> anyhow::Result<()> {
    let root = match place.is_folder {
        true => &place.given,
        false => place.given.parent().unwrap_or(&place.given),
    };
    let full = Path::new(".").join(root).canonicalize();
    let full = full.with_context(|| place.given.display().to_string())?;
    let full = full.to_str().context("A folder's name must be UTF-8.")?;
    let label = Path::new(arguments.label.as_deref().unwrap_or(full));
    let dir = arguments.dir.as_deref().unwrap_or(full);
    let below = |file: &Path| file.strip_prefix(root).unwrap_or(file).to_owned();
    let came_from = |file: &PathBuf| label.join(below(file)).display().to_string();
    for file in &place.workflows {
        let path = file.display().to_string();
        let (text, files) = match WorkflowFile::read(file) {
            Ok(read) => (read.text, read.parsed.files),
            Err(found) => {
                faults.extend(found.errors.into_iter().map(|problem| Problem {
                    field: Some(path.clone()),
                    ..problem
                }));
                // The server needs its name, to judge the files that refer to it.
                let Ok((bytes, _)) = bytes_and_folder(file) else {
                    continue;
                };
                let Ok(text) = definition::decode(&bytes) else {
                    continue;
                };
                (text.into_owned(), Vec::new())
            }
        };
        let files = files.into_iter().map(|(stamp, bytes)| SentFile {
            path: stamp.path,
            base64: BASE64_STANDARD.encode(bytes),
            executable: stamp.executable,
        });
        let subfolder = below(file).parent().map(|it| it.display().to_string());
        let inside = |folder| format!("{folder}/{}", subfolder.as_deref().unwrap_or_default());
        request.workflows.push(Submission {
            path,
            text,
            dir: Some(dir.to_owned()),
            folder: arguments.folder.as_ref().map(inside),
            subfolder,
            came_from: Some(came_from(file)),
            files: Some(files.collect()),
            based_on: None,
        });
    }
    if arguments.prune && place.is_folder {
        request.prune.push(PrunedFolder {
            came_from: label.display().to_string(),
            dir: dir.to_owned(),
            other_files: place.others.iter().map(came_from).collect(),
        });
    }
    if !place.others.is_empty() {
        let count = counted(place.others.len() as u64, "YAML file");
        let first = place.others[0].display();
        note(&format!(
            "Passed over {count} with no workflow, such as {first}."
        ));
    }
    Ok(())
}

/// Exits with 1 if a deleted workflow has left something behind.
pub fn report(changes: &[WorkflowChange], dry_run: bool, out: Output) -> anyhow::Result<Exit> {
    let mut exit = Exit::Done;
    for change in changes {
        if out.json || change.change != Change::Unchanged || changes.len() == 1 {
            out.print(change, || text(change, dry_run))?;
        }
        let name = &change.name;
        change
            .warnings
            .iter()
            .for_each(|it| note(&format!("{name}: {it}")));
        if let Some(why) = &change.leftovers {
            exit = Exit::DidNotComplete;
            let cure = if change.change == Change::Removed {
                "workflow delete"
            } else {
                "reset"
            };
            note(&format!(
                "What the deleted {name} kept at its sources and targets is still there: {why}\n\
                 Once that is mended, run `reprise {cure} {name}`."
            ));
        }
    }
    if changes.len() > 1 && !out.json {
        let count = |kind: &Change| {
            let count = changes.iter().filter(|it| it.change == *kind).count();
            format!("{count} {kind}")
        };
        let counts = Vec::from_iter(Change::ALL.iter().map(count)).join(", ");
        out.print(&(), || counts + ".")?;
    }
    if dry_run {
        note("This was a dry run: nothing has changed.");
    }
    Ok(exit)
}

fn text(change: &WorkflowChange, dry_run: bool) -> String {
    let WorkflowChange {
        name, version, dir, ..
    } = change;
    let mut text = match (change.change, dry_run) {
        (Change::Unchanged, _) => format!("{name} is unchanged, at version {version}."),
        (Change::Added, true) => format!("Would add {name} as version {version}."),
        (Change::Changed, true) => format!("Would change {name} to version {version}."),
        (Change::Removed, true) => format!("Would delete {name}. Its history stays."),
        (Change::Removed, false) => format!("Deleted {name}. Its history stays."),
        (_, false) => format!("Deployed {name} as version {version}."),
    };
    if change.change == Change::Changed && !dry_run {
        match &change.moved_from {
            Some(old) => {
                text += &format!(
                    " Its folder has changed from {old} to {dir}, and its relative paths with it."
                );
            }
            None if change.same_meaning => text += " Its meaning has not changed.",
            None => {}
        }
    }
    let destroyed = change.destroys.iter().map(|it| format!("Destroys: {it}"));
    let difference = change.difference.iter().map(ToString::to_string);
    for part in destroyed.chain(change.lost_recoveries()).chain(difference) {
        text.extend(part.lines().map(|line| format!("\n  {line}")));
    }
    text
}
