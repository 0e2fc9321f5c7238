use async_trait::async_trait;
use model::Nodes;

use crate::Reprise;

#[async_trait]
impl Nodes for Reprise {}
