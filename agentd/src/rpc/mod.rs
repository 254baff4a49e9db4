//! JSON-RPC on a socket, one message a line.

mod connection;
mod methods;

pub use connection::{Connection, serve};
pub use methods::methods;
