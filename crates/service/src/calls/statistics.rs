use async_trait::async_trait;
use model::Statistics;

use crate::Reprise;

#[async_trait]
impl Statistics for Reprise {}
