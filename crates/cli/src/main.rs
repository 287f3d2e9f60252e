//! The graph-sampling command.

fn main() -> std::process::ExitCode {
    graph_sampling_cli::run(std::env::args_os().skip(1)).into()
}
