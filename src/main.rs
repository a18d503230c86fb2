fn main() -> std::process::ExitCode {
    lenswatch::cli::main()
}
