//! The calls on captures, which refuse until the change log connectors are merged.

use model::{Lack, TableComparison};

use crate::Site;
use crate::fault::{Result, refused};

const NOT_YET: &str = "This build cannot read a change log.";

pub fn capture_id(_: &Site) -> Option<String> {
    None
}

pub async fn check_capture(_: &Site) -> Result<Vec<Lack>> {
    Err(refused(NOT_YET))
}

pub async fn held_log(_: &Site) -> Result<Option<u64>> {
    Err(refused(NOT_YET))
}

pub async fn copy_again(_: &Site, _: &[String]) -> Result<()> {
    Err(refused(NOT_YET))
}

pub async fn verify(_: &Site) -> Result<Vec<TableComparison>> {
    Err(refused(NOT_YET))
}
