//! The `measurand` command.

fn main() -> std::process::ExitCode {
    measurand_cli::run(std::env::args_os()).into()
}
