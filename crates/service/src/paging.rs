//! How many rows a caller may ask for at once.

use model::{DEFAULT_PAGE_SIZE, Error, MAX_PAGE_SIZE, Result};

/// `field` must be from 1 to [`MAX_PAGE_SIZE`].
pub(crate) fn page_size(field: &str, size: u32) -> Result<u32> {
    let problem = || Error::in_field(field, format!("Give a number from 1 to {MAX_PAGE_SIZE}."));
    (1..=MAX_PAGE_SIZE)
        .contains(&size)
        .then_some(size)
        .ok_or_else(problem)
}

pub(crate) fn page_limit(given: Option<u32>) -> Result<u32> {
    page_size("limit", given.unwrap_or(DEFAULT_PAGE_SIZE))
}
