//! Stands in for the server's binary in this crate's tests.
//!
//! With the guardian's argument it is the guardian. With `LOCK COMMAND_AS_JSON` it is a server
//! that runs one command and prints how it ended.

use std::process::ExitCode;

use guardian::{Guardian, Stop};

fn main() -> ExitCode {
    match std::env::args().collect::<Vec<_>>().as_slice() {
        [_, argument, ..] if argument == guardian::ARGUMENT => guardian::main(),
        [program, lock, command] => serve(Guardian::new(program.into(), lock.into()), command),
        _ => ExitCode::from(2),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(guardian: Guardian, command: &str) -> ExitCode {
    let command = serde_json::from_str(command).expect("a command");
    let (_, stop) = tokio::sync::watch::channel(Stop::No);
    println!("{:?}", guardian.run(command, stop).await);
    ExitCode::SUCCESS
}
