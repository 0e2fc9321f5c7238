//! The files that a path or a glob stands for.

use std::io::ErrorKind;
use std::path::Path;

use glob::Pattern;

use super::handle::cannot_read;
use crate::fault::{Result, refused, unreadable};
use crate::halt::Halt;

/// How hidden names start, and those of the lock files of Office.
const HIDING_PREFIXES: [&str; 2] = [".", "~$"];

/// Sorted paths to join to `dir`, which is never a pattern. There is at least one, though a path with
/// no wildcard need not exist.
pub fn expand(dir: &Path, pattern: &str, halt: &Halt) -> Result<Vec<String>> {
    let paths = find(dir, pattern, halt)?;
    if paths.is_empty() {
        return Err(unreadable(format!(
            "No file matches {}. Check the path, or recover once the files are there.",
            dir.join(pattern).display()
        )));
    }
    Ok(paths)
}

/// The paths that a load of `pattern` would read, which may be none. One with no wildcard need not
/// exist.
pub fn matching_files(dir: &Path, pattern: &str) -> Result<Vec<String>> {
    find(dir, pattern, &Halt::default())
}

fn find(dir: &Path, pattern: &str, halt: &Halt) -> Result<Vec<String>> {
    if !has_wildcards(pattern) || dir.join(pattern).is_file() {
        return Ok(vec![pattern.to_owned()]);
    }
    let mut walk = Walk {
        dir,
        halt,
        found: Vec::new(),
    };
    let root = if pattern.starts_with('/') { "/" } else { "" };
    let mut steps = Vec::from_iter(pattern.split('/').filter(|it| !it.is_empty()));
    steps.dedup_by(|one, other| *one == "**" && *other == "**");
    if steps.last() == Some(&"**") {
        steps.push("*");
    }
    walk.visit(root, &steps)?;
    walk.found.sort_unstable();
    walk.found.dedup();
    Ok(walk.found)
}

pub fn has_wildcards(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The library's own walk passes over names that are not UTF-8, and follows links in circles.
struct Walk<'a> {
    dir: &'a Path,
    halt: &'a Halt,
    found: Vec<String>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &str, steps: &[&str]) -> Result<()> {
        self.halt.check()?;
        let (full, separator) = (
            self.dir.join(path),
            if matches!(path, "" | "/") { "" } else { "/" },
        );
        let below = |name: &str| format!("{path}{separator}{name}");
        let [step, rest @ ..] = steps else {
            // A link to nowhere stays, to fail as a file that cannot be read.
            if full.symlink_metadata().is_ok() && full.metadata().ok().is_none_or(|it| it.is_file())
            {
                self.found.push(path.to_owned());
            }
            return Ok(());
        };
        let is_literal_folder = !rest.is_empty() && step.contains('[') && full.join(step).is_dir();
        if !has_wildcards(step) || is_literal_folder {
            return self.visit(&below(step), rest);
        }
        let pattern = Pattern::new(step).map_err(|error| {
            let name = full.join(step);
            unreadable(format!(
                "{} does not exist, and is no valid glob: {}. Correct the path.",
                name.display(),
                error.msg
            ))
        })?;
        let fail = |error| cannot_read(&full.display().to_string(), &error);
        let entries = match full.join(".").read_dir() {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(());
            }
            entries => entries.and_then(Iterator::collect::<std::io::Result<Vec<_>>>),
        };
        if *step == "**" {
            self.visit(path, rest)?;
        }
        for entry in entries.map_err(fail)? {
            let name = entry.file_name();
            let shown = name.to_string_lossy();
            let is_hidden = |it: &&str| shown.starts_with(it) && !step.starts_with(it);
            let next = match *step {
                _ if HIDING_PREFIXES.iter().any(is_hidden) => continue,
                "**" if entry.file_type().map_err(fail)?.is_dir() => steps,
                "**" => continue,
                _ if pattern.matches(&shown) => rest,
                _ => continue,
            };
            let name = name.to_str().ok_or_else(|| {
                let path = entry.path();
                refused(format!(
                    "The name of {} is not UTF-8. Rename it.",
                    path.display()
                ))
            })?;
            self.visit(&below(name), next)?;
        }
        Ok(())
    }
}
