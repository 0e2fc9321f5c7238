use async_trait::async_trait;
use model::Security;

use crate::Reprise;

#[async_trait]
impl Security for Reprise {}
