//! Finds the rows that differ, in bounded memory: digests are spread over temporary files by their
//! names, until each file can be compared by itself.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use model::{Difference, DifferenceKind, Failure, MAX_LISTED_DIFFERENCES, TableComparison};
use tempfile::SpooledTempFile;

use crate::changes::net::ByName;
use crate::fault::{Result, refused};
use crate::halt::Halt;

const BITS_PER_LEVEL: u32 = 5;
const BUCKETS: usize = 1 << BITS_PER_LEVEL;
/// A bucket goes to disk once it is larger.
const BUCKET_MEMORY_BYTES: usize = 64 << 10;
const MAX_HELD_NAMES: usize = 100_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Source,
    Target,
}

pub struct Digest<'a> {
    pub side: Side,
    /// Of its key, or else of all its values.
    pub name: u128,
    pub row: u64,
    pub label: &'a [u8],
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Sum {
    rows: u64,
    checksum: u64,
}

impl Sum {
    fn add(&mut self, row: u64) {
        (self.rows, self.checksum) = (self.rows + 1, self.checksum.wrapping_add(row));
    }
}

#[derive(Default)]
pub struct Tally {
    level: u32,
    buckets: Vec<Bucket>,
    sums: [Sum; 2],
}

struct Bucket {
    file: BufWriter<SpooledTempFile>,
    sums: [Sum; 2],
}

pub fn blank(table: &str, target: &str) -> TableComparison {
    TableComparison {
        table: table.to_owned(),
        target: target.to_owned(),
        source_rows: 0,
        target_rows: 0,
        source_checksum: String::new(),
        target_checksum: String::new(),
        differing_rows: 0,
        differences: Vec::new(),
        problem: None,
    }
}

impl Tally {
    pub fn add(&mut self, digest: Digest) -> Result<()> {
        self.buckets.resize_with(BUCKETS, || Bucket {
            file: BufWriter::new(SpooledTempFile::new(BUCKET_MEMORY_BYTES)),
            sums: Default::default(),
        });
        let bits = digest.name.rotate_left(BITS_PER_LEVEL * (self.level + 1));
        let bucket = &mut self.buckets[bits as usize % BUCKETS];
        self.sums[digest.side as usize].add(digest.row);
        bucket.sums[digest.side as usize].add(digest.row);
        let parts: [&[u8]; 5] = [
            &[digest.side as u8],
            &digest.name.to_ne_bytes(),
            &digest.row.to_ne_bytes(),
            &(digest.label.len() as u16).to_ne_bytes(),
            digest.label,
        ];
        let written = parts.iter().try_for_each(|it| bucket.file.write_all(it));
        written.map_err(no_room)
    }

    pub fn compare(self, mut comparison: TableComparison, halt: &Halt) -> Result<TableComparison> {
        let [source, target] = self.sums;
        (comparison.source_rows, comparison.target_rows) = (source.rows, target.rows);
        comparison.source_checksum = format!("{:016x}", source.checksum);
        comparison.target_checksum = format!("{:016x}", target.checksum);
        self.find_differences(&mut comparison, halt)?;
        let differences = &mut comparison.differences;
        differences.sort_by(|a, b| (a.key.len(), &a.key).cmp(&(b.key.len(), &b.key)));
        Ok(comparison)
    }

    fn find_differences(self, found: &mut TableComparison, halt: &Halt) -> Result<()> {
        for bucket in self
            .buckets
            .into_iter()
            .filter(|it| it.sums[0] != it.sums[1])
        {
            halt.check()?;
            let mut file = bucket
                .file
                .into_inner()
                .map_err(|it| no_room(it.into_error()))?;
            let mut names = HashMap::<u128, ([Sum; 2], Vec<u8>), ByName>::default();
            let fits = read(&mut file, |digest| {
                let named = names.entry(digest.name);
                let (sums, _) =
                    named.or_insert_with(|| (Default::default(), digest.label.to_vec()));
                sums[digest.side as usize].add(digest.row);
                Ok(names.len() <= MAX_HELD_NAMES)
            })?;
            if fits {
                names
                    .into_values()
                    .for_each(|(sums, label)| note(found, sums, &label));
                continue;
            }
            drop(names);
            let mut finer = Self {
                level: self.level + 1,
                ..Self::default()
            };
            read(&mut file, |digest| finer.add(digest).map(|()| true))?;
            finer.find_differences(found, halt)?;
        }
        Ok(())
    }
}

fn note(found: &mut TableComparison, [source, target]: [Sum; 2], label: &[u8]) {
    let kind = match source.rows.cmp(&target.rows) {
        _ if source == target => return,
        std::cmp::Ordering::Greater => DifferenceKind::Missing,
        std::cmp::Ordering::Less => DifferenceKind::Extra,
        std::cmp::Ordering::Equal => DifferenceKind::Changed,
    };
    found.differing_rows += source.rows.abs_diff(target.rows).max(1);
    if found.differences.len() < MAX_LISTED_DIFFERENCES {
        let key = String::from_utf8_lossy(label).into_owned();
        found.differences.push(Difference { key, kind });
    }
}

/// It goes on while `see` gives true, and says whether that was to the end.
fn read(file: &mut SpooledTempFile, mut see: impl FnMut(Digest) -> Result<bool>) -> Result<bool> {
    fn take<const N: usize>(reader: &mut impl Read) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        reader.read_exact(&mut bytes).map_err(no_room)?;
        Ok(bytes)
    }
    file.rewind().map_err(no_room)?;
    let (mut reader, mut label) = (BufReader::new(file), Vec::new());
    while !reader.fill_buf().map_err(no_room)?.is_empty() {
        let side = [Side::Source, Side::Target][usize::from(take::<1>(&mut reader)?[0])];
        let name = u128::from_ne_bytes(take(&mut reader)?);
        let row = u64::from_ne_bytes(take(&mut reader)?);
        label.resize(u16::from_ne_bytes(take(&mut reader)?).into(), 0);
        reader.read_exact(&mut label).map_err(no_room)?;
        let label = &label;
        if !see(Digest {
            side,
            name,
            row,
            label,
        })? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn no_room(error: io::Error) -> Failure {
    refused(format!(
        "A temporary file could not be used: {error}. Make room in {}, or set TMPDIR.",
        std::env::temp_dir().display()
    ))
}
