//! Each method decodes, calls a plain function and encodes.

use std::sync::Arc;

use anyhow::{Result, bail};
use jsonrpsee::{Methods, PendingSubscriptionSink, RpcModule, types::Params};
use protocol::{ErrorCode, PROTOCOL, VERSION, api::*};

use super::{
    api::{Api, UNIQUE, decode, encode_error},
    connection::Connection,
};
use crate::{daemon::Daemon, project, run::Work, scope::Scope, trust, workspace};

pub fn methods(daemon: Arc<Daemon>) -> Methods {
    let mut api = Api(RpcModule::from_arc(daemon));

    api.quick(|_: Hello, daemon, connection| {
        Ok(Identity {
            protocol: PROTOCOL,
            version: VERSION.into(),
            pid: std::process::id(),
            build: daemon.build.clone(),
            socket: connection.socket.clone(),
        })
    });
    api.quick(|stop: Stop, daemon, _| daemon.stop(stop.if_idle).map(|()| Empty {}));
    api.quick(|_: Discover, _, _| Ok(openrpc()));

    api.quick(|Create { cwd }, daemon, _| {
        let cwd = workspace::working_directory(&cwd)?;
        Ok(Created { session_id: daemon.sessions().create(&cwd)?.id })
    });
    api.quick(|Get { session_id }, daemon, _| daemon.sessions().describe(&session_id));
    api.slow(|Total { session_id, until }, daemon| daemon.sessions().total(&session_id, until));
    api.slow(|list: List, daemon| Ok(Sessions { sessions: daemon.sessions().list(&list)? }));
    api.slow(|Fork { session_id }, daemon| {
        Ok(Created { session_id: daemon.sessions().fork(&session_id)?.id })
    });
    api.slow(|Rewind { session_id, prompts }, daemon| {
        daemon.sessions().rewind(&session_id, prompts.unwrap_or(1))
    });
    api.slow(|Remove { session_id }, daemon| {
        daemon.sessions().remove(&session_id).map(|()| Empty {})
    });
    api.slow(|Prune { older_than_ms }, daemon| {
        Ok(Pruned { removed: daemon.sessions().prune(older_than_ms)? })
    });

    api.slow(|config: Config, daemon| project::describe(&daemon.shared, config));
    api.slow(|Init { cwd }, daemon| project::init(&cwd, &daemon.shared.locations));

    api.quick(prompt);
    api.quick(|Shell { session_id, command, options }, daemon, connection| {
        let session = daemon.sessions().get(&session_id)?;
        daemon.submit(session, Work::Shell { command }, options, &connection.closed)
    });
    api.quick(|Compact { session_id, focus, options }, daemon, connection| {
        let session = daemon.sessions().get(&session_id)?;
        daemon.submit(session, Work::Compact { focus }, options, &connection.closed)
    });
    api.waiting(|Cancel { session_id, run_id }, daemon| async move {
        let session = daemon.sessions().get(&session_id)?;
        Ok(Cancelled { cancelled: session.cancel(run_id.as_deref()).await })
    });
    api.quick(|Answer { session_id, approval_id, decision }, daemon, _| {
        daemon.sessions().get(&session_id)?.answer(&approval_id, decision).map(|()| Empty {})
    });

    api.waiting(|ListModels { cwd, env, model, probe }, daemon| async move {
        let scope = Scope::resolve(&daemon.shared, &cwd, RunOptions { env, ..Default::default() })?;
        let probe = probe && scope.require_trust().is_ok();
        Ok(scope.models()?.list(model.as_deref(), probe).await)
    });
    api.slow(|Check { cwd, tool, argument, mode, env }, daemon| {
        let options = RunOptions { env, mode, ..Default::default() };
        Scope::resolve(&daemon.shared, &cwd, options)?.check(&tool, &argument)
    });
    api.slow(|request: Trust, daemon| {
        let options = RunOptions { env: request.env.clone(), ..Default::default() };
        let scope = Scope::resolve(&daemon.shared, &request.cwd, options)?;
        let granting = project::granting(&scope);
        trust::status(&request, &scope.workspace, &scope.settings, &granting, &scope.locations)
    });

    api.waiting(|list: ListServers, daemon| async move {
        project::servers::list(&daemon.shared, list).await
    });
    api.slow(|add: AddServer, daemon| project::servers::add(&daemon.shared, add));
    api.slow(|remove: RemoveServer, daemon| project::servers::remove(&daemon.shared, remove));

    api.0
        .register_subscription(Subscribe::NAME, EVENT_NOTIFICATION, UNSUBSCRIBE, subscribe)
        .expect(UNIQUE);
    api.0.into()
}

fn prompt(prompt: Prompt, daemon: &Arc<Daemon>, connection: &Connection) -> Result<Accepted> {
    let Prompt { session_id, text, images, steer, options } = prompt;
    if text.trim().is_empty() {
        bail!(ErrorCode::InvalidParams.error("the prompt is empty; say what to do"));
    }
    let session = daemon.sessions().get(&session_id)?;
    if steer
        && images.is_empty()
        && let Some(run_id) = session.steer(&text)?
    {
        return Ok(Accepted { run_id, queued: false, steered: true });
    }
    daemon.submit(session, Work::Prompt { text, images }, options, &connection.closed)
}

async fn subscribe(
    params: Params<'static>,
    pending: PendingSubscriptionSink,
    daemon: Arc<Daemon>,
    _: jsonrpsee::Extensions,
) -> jsonrpsee::core::SubscriptionResult {
    let opened = async {
        let request: Subscribe = decode(&params)?;
        let mut feed = daemon.sessions().get(&request.session_id)?.subscribe(&request);
        // With nothing to replay, this joins the live events before the client can prompt.
        anyhow::Ok((feed.next().await?, feed))
    };
    let (mut event, mut feed) = match opened.await {
        Ok(opened) => opened,
        Err(error) => {
            pending.reject(encode_error(error)).await;
            return Ok(());
        }
    };
    let sink = pending.accept().await?;
    while sink.send((*event).to_owned()).await.is_ok() {
        event = tokio::select! {
            biased;
            next = feed.next() => next?,
            () = sink.closed() => break,
        };
    }
    Ok(())
}
