//! The `calibo` command with a surrogate and an operation of its own.

mod neighbours;
mod winner;

use calibo::pipeline::Extensions;

fn main() -> std::process::ExitCode {
    calibo::cli::main_with(Extensions::default().surrogate::<neighbours::Neighbours>().operation::<winner::Winner>())
}
