//! Compares two versions of a workflow, line by line.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use definition::Fingerprint;
use engine::Version;
use model::{
    Change, DiffLine, FileDifference, FileStamp, Result, VersionDifference, counted, grouped,
};
use similar::{ChangeTag, TextDiff};

use crate::Reprise;

const CONTEXT_LINES: usize = 3;
const MAX_LINES_SHOWN: usize = 2_000;
const MAX_LINE_CHARACTERS: usize = 2_000;
/// Past it, a difference is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

/// The later of two versions, which may not be stored yet.
pub(crate) struct Later<'a> {
    pub number: u32,
    pub fingerprint: Fingerprint,
    pub source: &'a str,
    pub dir: &'a str,
    pub files: &'a [FileStamp],
    /// The contents that the store may lack.
    pub unstored: &'a [(FileStamp, Vec<u8>)],
}

impl<'a> From<&'a Version> for Later<'a> {
    fn from(version: &'a Version) -> Self {
        Self {
            number: version.stored.number,
            fingerprint: version.workflow.fingerprint,
            source: &version.stored.source,
            dir: &version.stored.dir,
            files: &version.stored.files,
            unstored: &[],
        }
    }
}

impl Reprise {
    pub(crate) async fn compare(
        &self,
        earlier: &Version,
        later: Later<'_>,
    ) -> Result<VersionDifference> {
        let (old, deadline) = (&earlier.stored, Instant::now() + PATIENCE);
        let mut files = Vec::new();
        if old.source != later.source {
            let texts = [&*old.source, later.source].map(Vec::from);
            files.push(self.compare_file(texts, deadline).await);
        }
        let paths = old.files.iter().chain(later.files).map(|it| &it.path);
        let paths: BTreeSet<_> = paths.collect();
        for path in paths {
            let pair = [&*old.files, later.files].map(|all| all.iter().find(|it| it.path == *path));
            if pair[0] == pair[1] {
                continue;
            }
            let before = self.contents_of(pair[0], &[]).await?;
            let after = self.contents_of(pair[1], later.unstored).await?;
            let mut file = self.compare_file([before, after], deadline).await;
            file.path = Some(path.clone());
            match pair.map(|stamp| stamp.map(|it| it.executable)) {
                [None, _] => file.change = Change::Added,
                [_, None] => file.change = Change::Removed,
                [Some(false), Some(true)] => file.notes.push("It becomes executable.".into()),
                [Some(true), Some(false)] => file.notes.push("It stops being executable.".into()),
                _ => {}
            }
            files.push(file);
        }
        Ok(VersionDifference {
            workflow: old.workflow.clone(),
            from: old.number,
            to: later.number,
            same_meaning: earlier.workflow.fingerprint == later.fingerprint,
            moved: (old.dir != later.dir).then(|| (old.dir.clone(), later.dir.to_owned())),
            files,
        })
    }

    async fn contents_of(
        &self,
        file: Option<&FileStamp>,
        unstored: &[(FileStamp, Vec<u8>)],
    ) -> Result<Vec<u8>> {
        let Some(file) = file else {
            return Ok(Vec::new());
        };
        Ok(match unstored.iter().find(|(stamp, _)| stamp == file) {
            Some((_, contents)) => contents.clone(),
            None => self.engine.store.file_contents(file).await?,
        })
    }

    async fn compare_file(&self, contents: [Vec<u8>; 2], deadline: Instant) -> FileDifference {
        let engine = self.engine.clone();
        let compare = move || {
            let differ = contents[0] != contents[1];
            let [before, after] = contents.each_ref().map(|it| it.len() as u64);
            // Whole texts are masked, as a secret may span lines.
            let texts = contents.map(|bytes| {
                let text = String::from_utf8(bytes).ok();
                let mut text = text.filter(|it| !it.contains('\0'))?;
                engine.hide_secrets(&mut text);
                Some(definition::conceal_passwords(&text))
            });
            match texts {
                _ if !differ => (Vec::new(), None),
                [Some(old), Some(new)] => hunks(&old, &new, deadline),
                _ => {
                    let (before, after) = (grouped(before), counted(after, "byte"));
                    let note = format!("It is not text. Its size goes from {before} to {after}.");
                    (Vec::new(), Some(note))
                }
            }
        };
        let compared = tokio::task::spawn_blocking(compare).await;
        let (hunks, note) = compared.expect("comparing does not panic");
        FileDifference {
            path: None,
            change: Change::Changed,
            notes: Vec::from_iter(note),
            hunks,
        }
    }
}

/// Also gives a note on what the hunks leave out.
fn hunks(old: &str, new: &str, deadline: Instant) -> (Vec<Vec<DiffLine>>, Option<String>) {
    if old == new {
        return (Vec::new(), Some("It differs only in secrets.".into()));
    }
    if old.lines().eq(new.lines()) {
        return (Vec::new(), Some("It differs only in its line ends.".into()));
    }
    let diff = TextDiff::configure()
        .deadline(deadline)
        .diff_lines(old, new);
    let (mut hunks, mut room) = (Vec::new(), MAX_LINES_SHOWN);
    for group in diff.grouped_ops(CONTEXT_LINES) {
        let changes = group.iter().flat_map(|step| diff.iter_changes(step));
        let lines = changes.take(room).map(|line| {
            let text = line.value().trim_end_matches(['\r', '\n']);
            DiffLine {
                change: match line.tag() {
                    ChangeTag::Equal => Change::Unchanged,
                    ChangeTag::Delete => Change::Removed,
                    ChangeTag::Insert => Change::Added,
                },
                number: line.new_index().or(line.old_index()).unwrap_or(0) as u32 + 1,
                text: model::clipped(text, MAX_LINE_CHARACTERS),
            }
        });
        let lines: Vec<_> = lines.collect();
        room -= lines.len();
        hunks.push(lines);
        if room == 0 {
            let shown = grouped(MAX_LINES_SHOWN as u64);
            return (
                hunks,
                Some(format!("Only the first {shown} lines are shown.")),
            );
        }
    }
    (hunks, None)
}
