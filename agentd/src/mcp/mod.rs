//! The MCP client: from what is declared to the servers that runs share. `tool::mcp` gives their
//! tools to a run.

mod connection;
pub mod declaration;
pub mod definition;
pub mod launch;
mod pool;
mod server;

pub use pool::Pool;
pub use server::Server;

/// A notice about a server.
pub fn about(server: &str, what: impl std::fmt::Display) -> String {
    format!("MCP server \"{server}\": {what}")
}
