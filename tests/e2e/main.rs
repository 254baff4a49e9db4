//! The real binaries, end to end, each test in a throw-away home with a daemon of its own.

mod files;
mod api;
mod bash;
mod compaction;
mod conversation;
mod daemon;
mod headless;
mod recovery;
mod sessions;
mod sharing;
mod storage;
