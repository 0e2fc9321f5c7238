//! Opens a workbook that is sound and of a safe size, and picks its sheet.

use std::fmt::Display;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use model::Failure;
use zip::ZipArchive;

use crate::fault::{Result, refused, shown};
use crate::file::content::check_packing;
use crate::file::handle::{OpenFile, Stream};
use crate::matching::Names;

/// Of a workbook's text, which is held in memory.
const MAX_SHARED_TEXT_BYTES: u64 = 1 << 30;
const READ_BYTES: usize = 32 << 10;

pub type Workbook = Xlsx<BufReader<Stream>>;

/// The sheet to read.
pub struct Sheet {
    pub file: Arc<OpenFile>,
    pub name: String,
    /// The program that wrote it calculated nothing, and gave each formula the value 0.
    pub is_uncalculated: bool,
}

impl Sheet {
    /// `None` if no visible sheet has data.
    pub fn find(file: Arc<OpenFile>, given: Option<&str>) -> Result<Option<(Self, Workbook)>> {
        let is_uncalculated = inspect(&file)?;
        let mut workbook = open_workbook(&file)?;
        let name = match given {
            Some(given) => Some(named(&file, &workbook, given)?),
            None => only_with_data(&file, &mut workbook)?,
        };
        let sheet = name.map(|name| Self {
            file,
            name,
            is_uncalculated,
        });
        Ok(sheet.map(|sheet| (sheet, workbook)))
    }
}

pub fn open_workbook(file: &Arc<OpenFile>) -> Result<Workbook> {
    Xlsx::new(stream(file)).map_err(|error| damaged(file, error))
}

fn stream(file: &Arc<OpenFile>) -> BufReader<Stream> {
    BufReader::with_capacity(READ_BYTES, Stream::new(file.clone()))
}

/// A file that changed, or a load that was stopped, is the likelier cause of any error.
pub fn damaged(file: &OpenFile, error: impl Display) -> Failure {
    file.check().err().unwrap_or_else(|| {
        refused(format!(
            "{} is no sound xlsx workbook: {error}. Check that it is complete, or save it again.",
            file.name
        ))
    })
}

/// Checks the size and the checksum of every part, as reading cells stops short of the checksum.
/// The archive's reader refuses a part that is larger than it declares.
/// Returns [`Sheet::is_uncalculated`].
fn inspect(file: &Arc<OpenFile>) -> Result<bool> {
    let fail = |error: &dyn Display| damaged(file, error);
    let mut archive = ZipArchive::new(stream(file)).map_err(|it| fail(&it))?;
    let (mut unpacked_bytes, mut is_uncalculated) = (0_u64, false);
    for index in 0..archive.len() {
        let mut part = archive.by_index(index).map_err(|it| fail(&it))?;
        let name = part.name().map_err(|it| fail(&it))?.to_lowercase();
        unpacked_bytes = unpacked_bytes.saturating_add(part.size());
        check_packing(file, unpacked_bytes)?;
        if name.ends_with("sharedstrings.xml") && part.size() > MAX_SHARED_TEXT_BYTES {
            return Err(refused(format!(
                "{} has more text than the limit of {} GiB. Save its rows as CSV.",
                file.name,
                MAX_SHARED_TEXT_BYTES >> 30
            )));
        }
        if name.ends_with("/workbook.xml") {
            let mut xml = Vec::new();
            part.read_to_end(&mut xml).map_err(|it| fail(&it))?;
            is_uncalculated = memchr::memmem::find(&xml, b"fullCalcOnLoad=\"1\"").is_some();
        }
        io::copy(&mut part, &mut io::sink()).map_err(|it| fail(&it))?;
    }
    Ok(is_uncalculated)
}

fn worksheets(workbook: &Workbook) -> impl Iterator<Item = &calamine::Sheet> {
    let sheets = workbook.sheets_metadata().iter();
    sheets.filter(|sheet| sheet.typ == SheetType::WorkSheet)
}

fn named(file: &OpenFile, workbook: &Workbook, given: &str) -> Result<String> {
    let names = Names::new(worksheets(workbook).map(|sheet| sheet.name.as_str()));
    match names.find(given) {
        Ok(index) => Ok(names.all()[index].to_owned()),
        Err(_) => Err(refused(format!(
            "{} has no sheet {}. {} Correct sheet.",
            file.name,
            shown(given.as_bytes()),
            names.hint(given, "sheets")
        ))),
    }
}

fn only_with_data(file: &OpenFile, workbook: &mut Workbook) -> Result<Option<String>> {
    let mut sheets = Vec::from_iter(worksheets(workbook).cloned());
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let mut with_data = Vec::new();
    for sheet in sheets {
        let is_hidden = sheet.visible != SheetVisible::Visible;
        if (is_hidden && !with_data.is_empty())
            || !has_data(workbook, &sheet.name).map_err(|it| damaged(file, it))?
        {
            continue;
        }
        if is_hidden {
            return Err(refused(format!(
                "{} has data only in hidden sheets, such as {}. Set sheet to read one.",
                file.name,
                shown(sheet.name.as_bytes())
            )));
        }
        with_data.push(sheet.name);
    }
    if with_data.len() > 1 {
        let names = Vec::from_iter(with_data.iter().map(|name| shown(name.as_bytes())));
        return Err(refused(format!(
            "{} has data in several sheets: {}. Set sheet to say which one holds the rows.",
            file.name,
            names.join(", ")
        )));
    }
    Ok(with_data.pop())
}

fn has_data(workbook: &mut Workbook, sheet: &str) -> std::result::Result<bool, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata()? {
        if cell.formula.is_some()
            || !matches!(cell.value, DataRef::Empty | DataRef::SharedString(""))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
