fn main() -> std::process::ExitCode {
    rigd::process::main()
}
