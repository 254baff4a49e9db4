//! The daemon's JSON-RPC methods. Each is a type that holds its named parameters.

mod config;
mod daemon;
mod mcp;
mod model;
mod openrpc;
mod permission;
mod session;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use config::*;
pub use daemon::*;
pub use mcp::*;
pub use model::*;
pub use openrpc::openrpc;
pub use permission::*;
pub use session::*;

pub const EVENT_NOTIFICATION: &str = "session.event";
pub const UNSUBSCRIBE: &str = "session.unsubscribe";

pub trait Method: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    const NAME: &str;
    type Reply: Serialize + DeserializeOwned + JsonSchema + Clone + Send + 'static;
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Empty {}

macro_rules! methods {
    ($($name:literal: $params:ty => $reply:ty,)*) => {
        $(impl Method for $params {
            const NAME: &str = $name;
            type Reply = $reply;
        })*

        fn describe_methods(schemas: &mut schemars::SchemaGenerator) -> Vec<serde_json::Value> {
            vec![$(openrpc::describe::<$params>(schemas)),*]
        }
    };
}

methods! {
    "daemon.hello": Hello => Identity,
    "daemon.stop": Stop => Empty,
    "rpc.discover": Discover => serde_json::Value,

    "session.create": Create => Created,
    "session.get": Get => SessionInfo,
    "session.total": Total => Totals,
    "session.list": List => Sessions,
    "session.subscribe": Subscribe => u64,
    "session.unsubscribe": Unsubscribe => bool,
    "session.prompt": Prompt => Accepted,
    "session.shell": Shell => Accepted,
    "session.compact": Compact => Accepted,
    "session.cancel": Cancel => Cancelled,
    "session.fork": Fork => Created,
    "session.rewind": Rewind => Rewound,
    "session.remove": Remove => Empty,
    "session.prune": Prune => Pruned,
    "approval.answer": Answer => Empty,
    "permission.check": Check => Checked,
    "project.trust": Trust => TrustStatus,

    "model.list": ListModels => Models,

    "project.config": Config => Configuration,
    "project.init": Init => Initialised,

    "mcp.list": ListServers => Servers,
    "mcp.add": AddServer => Edited,
    "mcp.remove": RemoveServer => Edited,
}
