//! Reprise runs data workflows, and finishes them from the point of interruption after any failure.

mod api;
mod cli;
mod console;
mod server;

use std::process::ExitCode;

fn main() -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == guardian::ARGUMENT)
    {
        return guardian::main();
    }
    cli::main()
}
