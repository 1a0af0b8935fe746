fn main() -> std::process::ExitCode {
    nightcrew::main()
}
