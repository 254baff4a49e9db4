//! Whether a project's settings may be followed. Those that the user wrote may. Those that came
//! from elsewhere, or changed under the sandbox, wait until the user agrees to their content.

mod claims;
mod edit;
mod fingerprint;
mod git;
mod record;
mod watch;

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use anyhow::{Result, bail, ensure};
use protocol::{
    ErrorCode, Locations,
    api::{Trust, TrustStatus, Untrusted},
    digest,
};

pub use claims::{SETTINGS_FILES, scripts};
pub use edit::edit_settings;
pub use watch::Watch;

use crate::{settings::Settings, text, workspace::Workspace};
use claims::Claim;
use record::{Record, Records};

const REMOTE: &str = "the repository has a remote";
const ARCHIVE: &str = "the file seems to come from an archive";
const SANDBOX: &str = "the file changed while sandboxed commands could write to it";
/// Unpacking keeps a file's time of modification, but not its time of change.
const ARCHIVE_GAP_SECONDS: u64 = 60;
const MAX_QUOTED_BYTES: usize = 200;

/// Refuses, with [`ErrorCode::Untrusted`], settings that wait for trust. Call it before running
/// any program or sending any key that the settings name.
pub fn require(workspace: &Workspace, settings: &Settings, locations: &Locations) -> Result<()> {
    let history = History::load(&Records::lock(locations), workspace)?;
    let pending = history.pending_settings(settings);
    let Some((claim, why)) = pending.first() else { return Ok(()) };
    let more =
        if pending.len() > 1 { format!(" (and {} more)", pending.len() - 1) } else { "".into() };
    bail!(ErrorCode::Untrusted.error(format!(
        "this project's settings need your trust, because {why}:\n  {}: {}{more}\n\
         Review them with `agent trust --show`, and accept them with `agent trust`",
        claim.file.display(),
        text::head(&claim.what, MAX_QUOTED_BYTES),
    )))
}

/// A command, skill or subagent whose front matter allows calls or runs hooks.
pub struct Granting {
    pub file: PathBuf,
    /// What it asks for, in words for the user.
    pub what: String,
}

/// Whether what the front matter of `file` asks for may be granted.
pub fn accepts(workspace: &Workspace, locations: &Locations, file: &Path) -> Result<bool> {
    let history = History::load(&Records::lock(locations), workspace)?;
    Ok(history.pending_grant(file, "", locations).is_none())
}

/// Answers `project.trust`.
pub fn status(
    request: &Trust,
    workspace: &Workspace,
    settings: &Settings,
    granting: &[Granting],
    locations: &Locations,
) -> Result<TrustStatus> {
    let records = Records::lock(locations);
    let mut history = History::load(&records, workspace)?;
    let survey = |history: &History| {
        let mut pending = history.pending_settings(settings);
        let trusted = pending.is_empty();
        pending.extend(
            granting
                .iter()
                .filter_map(|one| history.pending_grant(&one.file, &one.what, locations)),
        );
        let digest = digest(pending.iter().map(|(claim, _)| &*claim.id).collect::<String>());
        (pending, trusted, digest)
    };
    if request.revoke {
        history.own.trusted.clear();
        records.save(&history.own)?;
    } else if let Some(seen) = &request.grant {
        let (pending, _, digest) = survey(&history);
        ensure!(
            *seen == digest,
            "the project's settings have changed since you saw them; look again"
        );
        history.accept(pending, &records)?;
    }
    let (pending, trusted, digest) = survey(&history);
    let shown =
        |(Claim { file, what, .. }, why): Pending| Untrusted { file, what, why: why.into() };
    let pending = pending.into_iter().map(shown).collect();
    Ok(TrustStatus { project: workspace.project.clone(), trusted, pending, digest })
}

/// A claim, and why it is not taken for the user's own.
type Pending = (Claim, &'static str);

/// What is known of where a project's files came from.
struct History<'a> {
    workspace: &'a Workspace,
    own: Record,
    /// Of the folders above, whose sandboxes could write here too.
    outer: Vec<Record>,
    has_remote: bool,
}

impl<'a> History<'a> {
    fn load(records: &Records, workspace: &'a Workspace) -> Result<Self> {
        let own = records.load(&workspace.project)?;
        let outer = workspace.project.ancestors().skip(1).map(|folder| records.load(folder));
        let outer: Vec<Record> = outer.collect::<Result<_>>()?;
        let had_remote = |record: &Record| {
            let root = workspace.repository.as_ref();
            record.had_remote && root.is_none_or(|root| record.project.starts_with(root))
        };
        let has_remote = outer.iter().chain([&own]).any(had_remote)
            || workspace.repository.as_deref().is_some_and(git::has_remote);
        Ok(Self { workspace, own, outer, has_remote })
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        [&self.own].into_iter().chain(&self.outer)
    }

    fn pending_settings(&self, settings: &Settings) -> Vec<Pending> {
        let changed: Vec<&Path> = self.records().flat_map(Record::changed_files).collect();
        let change = |file: &Path| {
            let what = if file.ends_with(".git") {
                "new hooks or settings for git"
            } else {
                "new content"
            };
            (Claim::whole(file, what), SANDBOX)
        };
        // No baseline tells what the sandbox of a folder above did here: only times do.
        let nested =
            watch::watched(&self.workspace.project).filter(|file| self.is_from_outer(file));
        let left = self.outer.iter().filter(|record| record.folders.contains(&self.workspace.cwd));
        let left = left.map(|record| {
            (Claim::whole(&record.project, "its settings no longer apply here"), SANDBOX)
        });
        let nested = nested.map(|file| change(&file)).chain(left);
        let claims = claims::of_project(settings).into_iter().filter_map(|claim| {
            let why =
                if changed.contains(&&*claim.file) { SANDBOX } else { self.origin(&claim.file)? };
            Some((claim, why))
        });
        let unagreed =
            claims.chain(nested).filter(|(claim, _)| !self.own.trusted.contains(&claim.id));
        unagreed.chain(changed.iter().map(|file| change(file))).collect()
    }

    /// Trust covers the whole file: its body says what is done with the grant.
    fn pending_grant(&self, file: &Path, what: &str, locations: &Locations) -> Option<Pending> {
        let others = locations.other_agents_home.iter();
        let others = others.flat_map(|home| [home.join(".claude"), home.join(".agents")]);
        if others.chain([locations.config.clone()]).any(|own| file.starts_with(own)) {
            return None;
        }
        let why = self.origin(file).or(self.own.may_have_written(file).then_some(SANDBOX))?;
        let claim = Claim { what: what.to_owned(), ..Claim::whole(file, "") };
        (!self.own.trusted.contains(&claim.id)).then_some((claim, why))
    }

    /// Why `file` is not the user's own, if it is not.
    fn origin(&self, file: &Path) -> Option<&'static str> {
        let is_unpacked =
            |file: std::fs::Metadata| file.ctime().abs_diff(file.mtime()) > ARCHIVE_GAP_SECONDS;
        if self.has_remote {
            Some(REMOTE)
        } else if self.own.foreign_files.contains(file)
            || [file.metadata(), file.symlink_metadata()].into_iter().flatten().any(is_unpacked)
        {
            Some(ARCHIVE)
        } else {
            self.is_from_outer(file).then_some(SANDBOX)
        }
    }

    /// Whether the sandbox of a folder above may have written or deleted `file`.
    fn is_from_outer(&self, file: &Path) -> bool {
        let mut busy = self.outer.iter().filter(|record| record.has_been_busy());
        busy.any(|record| self.traces(file).iter().any(|trace| record.may_have_written(trace)))
    }

    /// The files whose times would show a change to `file`.
    fn traces(&self, file: &Path) -> Vec<PathBuf> {
        if file.ends_with(".git") {
            let runs_programs = !git::programs(file).is_empty();
            if runs_programs { vec![file.join("config"), file.join("hooks")] } else { Vec::new() }
        } else if file.exists() {
            vec![file.to_owned()]
        } else {
            let folder = file.parent().filter(|folder| *folder != self.workspace.project);
            folder.into_iter().map(Path::to_owned).collect()
        }
    }

    fn accept(&mut self, pending: Vec<Pending>, records: &Records) -> Result<()> {
        if pending.is_empty() {
            return Ok(());
        }
        for (claim, why) in pending {
            self.own.foreign_files.extend((why == ARCHIVE).then_some(claim.file));
            self.own.trusted.insert(claim.id);
        }
        for record in &mut self.outer {
            if record.accept_changes() {
                records.save(record)?;
            }
        }
        self.own.accept_changes();
        records.save(&self.own)
    }
}
