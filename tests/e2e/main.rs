//! The real binaries, end to end, each test in a throw-away home with a daemon of its own.

mod acp;
mod api;
mod architecture;
mod bash;
mod compaction;
mod conversation;
mod daemon;
mod extending;
mod files;
mod headless;
mod load;
mod mcp;
mod neovim;
mod providers;
mod recovery;
mod safety;
mod sessions;
mod sharing;
mod storage;
mod terminal;
