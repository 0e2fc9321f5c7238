//! Templates and expressions: minijinja, made safe for values that arrive as text.
//!
//! minijinja ranks all text above all numbers, takes the text `false` for true and prints null as
//! `None`, and has no hook for operators. So `rewrite` turns those operators into calls to
//! `operator` before anything is compiled.

mod compiled;
mod dates;
mod environment;
mod explain;
mod json;
mod operator;
mod reference;
mod rewrite;
mod scope;
mod task_values;
mod token;

pub use compiled::{Expression, Template};
pub use explain::EvalError;
pub(crate) use json::scalar;
pub(crate) use operator::{boolean, number};
pub(crate) use reference::{Reference, Use};
pub(crate) use scope::{FAILURE_FIELDS, INSTANCE_FIELDS, ROOTS, ROW_FIELDS};
pub use scope::{InstanceValues, Scope, Variables};
pub use task_values::TaskValues;

/// The most that one template or expression may give.
const MAX_VALUE_BYTES: usize = 1024 * 1024;

pub(crate) fn has_tags(text: &str) -> bool {
    token::next_tag(text).is_some()
}
