//! JSON-RPC on a socket, one message a line.

mod api;
mod connection;
mod methods;

pub use connection::{Connection, serve};
pub use methods::methods;
