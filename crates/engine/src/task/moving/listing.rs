//! Which files a `move` task takes, and where each goes.

use std::{
    collections::HashSet,
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use machine::{FileToMove, MoveRecord};
use model::{Failure, FailureClass};

use super::{MAX_FILES, mover::Mover, refused, too_many_files};

/// Fails, before anything is moved, if any file's place is taken by other content.
pub(super) fn list(mover: &Mover, record: MoveRecord) -> Result<Vec<FileToMove>, Failure> {
    let (from, to) = (&record.from, &record.to);
    let places = match &record.named {
        Some(names) => places_of_named(names, to)?,
        None => places(&mover.dir, from, to)?,
    };
    if places.len() > MAX_FILES {
        return Err(too_many_files(from));
    }
    let mut files = Vec::new();
    for (from, to) in places {
        let text = |path: PathBuf| {
            let text = path.into_os_string().into_string();
            text.map_err(|it| refused(format!("the name {} is not UTF-8. Rename it", it.display())))
        };
        let (from, to) = (text(from)?, text(to)?);
        let source = mover.dir.join(&from);
        let found = match source.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            found => found.map_err(|error| unreadable(&source, &error))?,
        };
        let file = FileToMove {
            from,
            to,
            bytes: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
        };
        mover.check(&file, &found)?;
        files.push(file);
    }
    [files, record.files]
        .into_iter()
        .find(|it| !it.is_empty())
        .ok_or_else(|| {
            let message = format!(
                "no file matches {}. Check the path, or recover once the files are there",
                mover.dir.join(from).display()
            );
            Failure::new(FailureClass::ReadAudit, message)
        })
}

/// They go into the folder `to`, each under its own name.
fn places_of_named(names: &[String], to: &str) -> Result<Vec<(PathBuf, PathBuf)>, Failure> {
    let mut taken = HashSet::new();
    let place_of = |name: &String| {
        let place = Path::new(to).join(Path::new(name).file_name().unwrap_or_default());
        if !taken.insert(place.clone()) {
            let place = place.display();
            return Err(refused(format!(
                "two files of the list would go to {place}. Move them with a glob, which keeps their folders"
            )));
        }
        Ok((PathBuf::from(name), place))
    };
    names.iter().map(place_of).collect()
}

fn places(dir: &Path, from: &str, to: &str) -> Result<Vec<(PathBuf, PathBuf)>, Failure> {
    let (source, target) = (Path::new(from), Path::new(to));
    let inside = || target.join(source.file_name().unwrap_or_default());
    let (base, names, folder) = if dir.join(source).is_dir() {
        let names = files_under(&dir.join(source))?;
        let goes_whole = to.ends_with('/') && !from.ends_with('/');
        let folder = if goes_whole { inside() } else { target.into() };
        (source.to_owned(), names, folder)
    } else if connectors::has_wildcards(from) && !dir.join(source).is_file() {
        let is_fixed =
            |step: &&std::ffi::OsStr| !connectors::has_wildcards(&step.to_string_lossy());
        let base: PathBuf = source.iter().take_while(is_fixed).collect();
        let paths = connectors::matching_files(dir, from)?;
        let below = |path: &String| Path::new(path).iter().skip(base.iter().count()).collect();
        let names = paths.iter().map(below).collect();
        (base, names, target.into())
    } else {
        let is_folder = to.ends_with('/') || dir.join(target).is_dir();
        let place = if is_folder { inside() } else { target.into() };
        return Ok(vec![(source.into(), place)]);
    };
    // An archive may lie within the folder that it takes from.
    let real = |path: &Path| dir.join(path).canonicalize().ok();
    let archive = real(&folder).zip(real(&base));
    let archive =
        archive.and_then(|(folder, base)| Some(folder.strip_prefix(base).ok()?.to_owned()));
    let archive = archive.filter(|it| !it.as_os_str().is_empty());
    let names = names.into_iter();
    let names = names.filter(|name| archive.as_ref().is_none_or(|it| !name.starts_with(it)));
    Ok(names
        .map(|name| (base.join(&name), folder.join(&name)))
        .collect())
}

/// Sorted, with the hidden ones, and following no link.
fn files_under(folder: &Path) -> Result<Vec<PathBuf>, Failure> {
    let (mut files, mut unvisited) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(below) = unvisited.pop() {
        let here = folder.join(&below);
        let fail = |error| unreadable(&here, &error);
        for entry in here.read_dir().map_err(fail)? {
            let entry = entry.map_err(fail)?;
            let is_folder = entry.file_type().map_err(fail)?.is_dir();
            let list = if is_folder {
                &mut unvisited
            } else {
                &mut files
            };
            list.push(below.join(entry.file_name()));
        }
    }
    files.sort_unstable();
    Ok(files)
}

fn unreadable(path: &Path, error: &io::Error) -> Failure {
    let message = format!("{} cannot be read: {error}", path.display());
    Failure::new(FailureClass::ReadAudit, message)
}
