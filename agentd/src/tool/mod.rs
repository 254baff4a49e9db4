//! What a model can do. A tool only does its work: hooks, permission and the cap on its output
//! are the pipeline's.

pub mod bash;
pub mod capture;
mod change;
mod edit;
mod glob;
mod grep;
pub mod mcp;
pub mod read;
mod search;
pub mod skill;
mod take_up;
pub mod unquote;
mod write;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context as _, Result, anyhow, ensure};
use async_trait::async_trait;
use protocol::{FileState, Image, ToolUse};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{conversation::ToolSpec, paths, process::Environment, scope::Scope, session::Session};

const CANCELLED: &str = "interrupted: the run was cancelled; nothing was changed";

/// A new tool is one more line here.
pub fn built_in() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(bash::Bash),
        Arc::new(read::Read),
        Arc::new(write::Write),
        Arc::new(edit::Edit),
        Arc::new(glob::Glob),
        Arc::new(grep::Grep),
        Arc::new(skill::Skill),
    ]
}

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Whether neighbouring calls of such tools may run at the same time.
    fn runs_side_by_side(&self) -> bool {
        false
    }

    /// What the call would change, as a unified diff, for whoever is asked to approve it.
    async fn preview(&self, _context: &Context, _input: &Value) -> Option<String> {
        None
    }

    /// The MCP server that it comes from, and the bytes that its definition takes in a request.
    fn server_share(&self) -> Option<(&str, usize)> {
        None
    }

    /// The unlisted tool that `call` is meant for, if this one lists it, and the call as that
    /// tool's own. Hooks and rules judge that call.
    fn stands_for(&self, _call: &ToolUse) -> Option<(&dyn Tool, ToolUse)> {
        None
    }

    /// An error becomes an error result. The future is never dropped early, so it must return
    /// soon after `call.context.cancel` fires.
    async fn run(&self, call: &Call<'_>) -> Result<Output>;
}

/// What all the calls of one loop share.
#[derive(Clone)]
pub struct Context {
    pub session: Arc<Session>,
    pub scope: Arc<Scope>,
    /// The caller's, less the provider's key.
    pub environment: Arc<Environment>,
    pub cancel: CancellationToken,
}

impl Context {
    /// The real path that a file tool works on. A search that names none means the working
    /// directory.
    pub fn path_in(&self, input: &Value) -> Result<PathBuf> {
        let path = paths::named_in(input)?.unwrap_or(".");
        paths::resolve(path, &self.scope.workspace.cwd, self.environment.get("HOME"))
    }

    fn shown(&self, path: &Path) -> String {
        paths::shown(path, &self.scope.workspace.cwd)
    }

    /// Does work that changes nothing on a thread of its own. A cancel does not wait for it.
    async fn look<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let context = self.clone();
        let work = tokio::task::spawn_blocking(move || work(&context));
        let outcome = self.cancel.run_until_cancelled(work).await;
        // Work that noticed the cancel has only part of its answer.
        outcome.filter(|_| !self.cancel.is_cancelled()).context(CANCELLED)??
    }
}

pub struct Call<'a> {
    pub context: &'a Context,
    pub id: &'a str,
    pub input: &'a Value,
    /// The seq of the event that announced the call.
    pub seq: u64,
    /// The real path that the permission check allowed, if it judged one.
    pub judged_path: Option<PathBuf>,
}

impl<'a> Call<'a> {
    /// A call that does not come through the pipeline.
    pub fn direct(context: &'a Context, input: &'a Value) -> Self {
        Self { context, id: "", input, seq: 0, judged_path: None }
    }

    /// The real path to work on. A link may have changed while the user was being asked.
    fn path(&self) -> Result<PathBuf> {
        let path = self.context.path_in(self.input)?;
        ensure!(
            self.judged_path.as_ref().is_none_or(|judged| *judged == path),
            "the path has come to lead elsewhere since it was allowed; make the call again"
        );
        Ok(path)
    }

    /// [`Self::path`] for a tool that needs a file.
    fn file(&self) -> Result<PathBuf> {
        let named = paths::named_in(self.input)?.context("bad input: missing field `file_path`")?;
        ensure!(!named.ends_with('/'), "{named} names a folder; `glob` lists what is in one");
        let path = self.path()?;
        ensure!(path.to_str().is_some(), "the path {} is not UTF-8; use bash", path.display());
        Ok(path)
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(self.input).map_err(|error| anyhow!("bad input: {error}"))
    }
}

#[derive(Debug, Default)]
pub struct Output {
    pub content: String,
    pub is_error: bool,
    pub images: Vec<Image>,
    pub file: Option<FileState>,
}

impl Output {
    pub fn text(content: impl Into<String>) -> Self {
        Self { content: content.into(), ..Self::default() }
    }

    pub fn error(content: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(content) }
    }
}
