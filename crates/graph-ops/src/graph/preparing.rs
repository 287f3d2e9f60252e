//! Chooses the backend that prepares a graph: its own, or the CPU if it stays in host memory.

use graph_core::Error;

/// Evaluates `$body`, which gives a `Result`, with the queue for work on a whole graph.
macro_rules! with_graph_queue {
    ($backend:expr, $queue:ident => $body:expr) => {
        match graph_core::Backend::graph_host(&$backend) {
            Some(host) => {
                let $queue = &mut graph_core::Backend::queue(&host, graph_core::Cores::All)?;
                $body
            }
            None => {
                let $queue = &mut graph_core::Backend::queue(&$backend, graph_core::Cores::All)?;
                $body.map_err($crate::graph::suggest_host_memory)
            }
        }
    };
}
pub(crate) use with_graph_queue;

/// Adds the way out to an error that says that a graph does not fit on its device.
pub fn suggest_host_memory(error: Error) -> Error {
    error.if_device_full(
        "keep the graph in host memory, with --graph-memory host in the command, \
         graph_memory=\"host\" in Python or GraphMemory::Host in Rust",
    )
}
