//! Files as sources.

mod csv;
mod cursor;
mod foreign;
mod header;
mod layout;
mod records;
mod text;

pub use csv::CsvFile;
