//! Files as sources.

mod csv;
mod cursor;
mod foreign;
mod header;
mod layout;
mod records;
mod text;
mod token;

pub use csv::CsvFile;
