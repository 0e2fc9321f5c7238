//! What waiting tasks wait for. None of it costs an instance anything until it arrives.

mod children;
mod completions;
mod files;
mod relatives;
mod retries;

pub(crate) use self::{children::Child, completions::Completions, files::FileWatch};
