//! The `files` that are deployed with a workflow.

use std::{path::Path, rc::Rc};

use super::{fields::one_or_many, reader::Reader};
use crate::{
    ListedFile,
    carried::{FILES_PREFIX, paths_in},
    yaml::Node,
};

const MAX_FILES: usize = 100;
const MAX_PATH_BYTES: usize = 255;

pub(super) fn read(reader: &mut Reader<'_>, node: Option<&Rc<Node>>) {
    let items = node.filter(|node| !node.is_null()).map(one_or_many);
    for (index, item) in items.unwrap_or_default().iter().enumerate() {
        if index == MAX_FILES {
            let message =
                format!("A workflow may list {MAX_FILES} files. Pack them in an archive.");
            return reader.report(item, message);
        }
        let Some(text) = reader.filled_text(item) else {
            continue;
        };
        let path = plain_path(text, &reader.files).map_err(|why| format!("{} {why}", item.shown()));
        if let Some(path) = reader.accept(item, path) {
            let location = item.location;
            reader.files.push(ListedFile { path, location });
        }
    }
}

fn plain_path(text: &str, earlier: &[ListedFile]) -> Result<String, &'static str> {
    let parts = text.split('/').filter(|part| !matches!(*part, "" | "."));
    let parts: Vec<_> = parts.collect();
    let path = parts.join("/");
    let overlaps = |other: &ListedFile| {
        Path::new(&path).starts_with(&other.path) || Path::new(&other.path).starts_with(&path)
    };
    if text.starts_with(['/', '~']) || parts.contains(&"..") {
        Err("is outside the workflow's folder. Put the file in it, and give its path from there.")
    } else if text.contains(['*', '?']) || text.contains("{{") {
        Err("is a pattern or a template. Write out the path of each file.")
    } else if path.is_empty() || text.ends_with('/') {
        Err("is a folder. List each of its files.")
    } else if path.len() > MAX_PATH_BYTES || path.contains(|c: char| c.is_control() || c == '=') {
        Err("cannot be listed. Use a path of up to 255 bytes, on one line and with no `=`.")
    } else if earlier.iter().any(overlaps) {
        Err("is listed already, or is both a file and a folder. Keep one.")
    } else {
        Ok(path)
    }
}

/// `sh -c './fetch.sh now'` would run whatever is in the folder at the time, without a word.
pub(super) fn refuse_stray_paths(reader: &mut Reader<'_>, node: &Node, script: &str) {
    if reader.files.is_empty() {
        return;
    }
    let mut words: Vec<_> = paths_in(script).into_iter().map(|(at, _)| at).collect();
    words.sort_unstable();
    let in_path = |c: char| c.is_alphanumeric() || "._-/".contains(c);
    for ListedFile { path, .. } in reader.files.clone() {
        let written = format!("./{path}");
        let is_stray = |(at, _): (usize, &str)| {
            let (before, after) = (&script[..at], &script[at + written.len()..]);
            let is_word = words.binary_search(&at).is_ok()
                || (before.ends_with(['"', '\''])
                    && after.starts_with(['"', '\''])
                    && words.binary_search(&(at - 1)).is_ok());
            !(is_word
                || before.ends_with(in_path)
                || after.starts_with(in_path)
                || before.rsplit('\n').next().unwrap_or_default().contains('#'))
        };
        if script.match_indices(&written).any(is_stray) {
            let message = format!(
                "Here `{written}` is not an argument of its own, so it would be the file in the \
                 folder, and not the one of this version. Write {FILES_PREFIX}{path}."
            );
            reader.report_within(node, &written, message);
        }
    }
}
