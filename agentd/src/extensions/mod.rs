//! What users add in Markdown: skills, commands, agents and instructions, whether they were
//! written for this product or for another.

mod cache;
mod catalog;
mod definition;
mod entries;
mod extension;
mod front_matter;
pub mod instructions;
mod markdown;
mod scan;
pub mod template;

use std::path::Path;

pub use cache::Cache;
pub use catalog::Catalog;
pub use extension::{Extension, Family, GENERAL_AGENT, Kind, covers};

fn is_markdown(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}
