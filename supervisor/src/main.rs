//! The binary's entry point. Everything else is in the library, so that tests can use it.

fn main() -> std::process::ExitCode {
    nightcrew::main()
}
