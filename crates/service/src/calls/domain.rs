use async_trait::async_trait;
use model::Administration;

use crate::Reprise;

#[async_trait]
impl Administration for Reprise {}
