//! The `sql` task: a user's statements, committed together with their checkpoint.

mod bodies;
mod lexer;
mod rules;
mod runner;
mod script;
mod task;

pub use lexer::{Kind, Syntax, Token, tokens};
pub use runner::{Answer, Fault, Runner, integer};
pub use script::{Parameter, Statement, line_ends, parse};
pub use task::{SqlDone, SqlRun, fence_sql, run_sql};

/// For the tests that give the parser damaged scripts.
#[doc(hidden)]
pub mod parsing {
    pub use super::lexer::Syntax;
    pub use super::rules::check;
    pub use super::script::parse;
    pub use crate::sql::Dialect;
}

/// Such as `Statement 2 (INSERT), on line 5 of run,`. The rest of its text may hold a password.
fn place(statement: &Statement, lines_down: usize) -> String {
    let (number, line) = (statement.number, statement.line + lines_down);
    let verb = statement.first_word();
    format!("Statement {number} ({verb}), on line {line} of run,")
}
