use async_trait::async_trait;

use crate::{Caller, Result, Service};

/// A file that is made as it is sent, in parts of bounded size.
#[async_trait]
pub trait FileInParts: Send {
    fn content_type(&self) -> &'static str;
    /// It holds nothing that a header would need escaped.
    fn name(&self) -> String;
    async fn next_part(
        &mut self,
        service: &dyn Service,
        caller: &Caller,
    ) -> Result<Option<Vec<u8>>>;
}
