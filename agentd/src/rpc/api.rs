//! Registering a typed function as a JSON-RPC method.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{
    FutureExt, TryFutureExt,
    future::{self, BoxFuture},
};
use jsonrpsee::{
    RpcModule,
    types::{ErrorObject, ErrorObjectOwned, Params},
};
use protocol::{ErrorCode, api::Method};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::connection::Connection;
use crate::daemon::Daemon;

pub const UNIQUE: &str = "each method is registered once";

type Reply = Result<Box<RawValue>>;
type Handler =
    Arc<dyn Fn(&Params, Arc<Daemon>, &Connection) -> BoxFuture<'static, Reply> + Send + Sync>;

pub struct Api(pub RpcModule<Daemon>);

impl Api {
    /// A method that is answered on the spot.
    pub fn quick<M: Method>(
        &mut self,
        handle: fn(M, &Arc<Daemon>, &Connection) -> Result<M::Reply>,
    ) {
        self.register(
            M::NAME,
            Arc::new(move |params, daemon, connection| {
                let reply = decode(params).and_then(|params| handle(params, &daemon, connection));
                future::ready(reply.and_then(encode)).boxed()
            }),
        );
    }

    /// A method whose work grows with the store or the project, and so gets a thread.
    pub fn slow<M: Method>(&mut self, handle: fn(M, &Daemon) -> Result<M::Reply>) {
        self.register(
            M::NAME,
            Arc::new(move |params, daemon, _| {
                let params = decode(params);
                on_a_thread(Box::new(move || encode(handle(params?, &daemon)?))).boxed()
            }),
        );
    }

    pub fn waiting<M: Method, F: Future<Output = Result<M::Reply>> + Send + 'static>(
        &mut self,
        handle: fn(M, Arc<Daemon>) -> F,
    ) {
        self.register(
            M::NAME,
            Arc::new(move |params, daemon, _| {
                let reply = decode(params).map(|params| handle(params, daemon));
                async { encode(reply?.await?) }.boxed()
            }),
        );
    }

    /// The types are gone by here, so that the library's code is not built anew for each method.
    fn register(&mut self, name: &'static str, handle: Handler) {
        let handle = move |params: Params<'static>, daemon, extensions: jsonrpsee::Extensions| {
            let connection = extensions.get::<Arc<Connection>>().expect("the dispatcher adds it");
            handle(&params, daemon, connection).map_err(encode_error)
        };
        self.0.register_async_method(name, handle).expect(UNIQUE);
    }
}

async fn on_a_thread(work: Box<dyn FnOnce() -> Reply + Send>) -> Reply {
    tokio::task::spawn_blocking(work).await?
}

fn encode(reply: impl Serialize) -> Reply {
    Ok(to_raw_value(&reply)?)
}

pub fn decode<M: Method>(params: &Params) -> Result<M> {
    let json = params.as_str().filter(|json| !matches!(*json, "[]" | "null")).unwrap_or("{}");
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| ErrorCode::InvalidParams.error(format!("bad parameters for {}: {error}", M::NAME)),
    )
}

pub fn encode_error(error: anyhow::Error) -> ErrorObjectOwned {
    ErrorObject::owned(ErrorCode::of(&error) as i32, format!("{error:#}"), None::<()>)
}
