//! The `calibo` command.

fn main() -> std::process::ExitCode {
    calibo::cli::main()
}
