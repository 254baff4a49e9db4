//! The real binaries, end to end, each test in a throw-away home with a daemon of its own.

mod files;
mod headless;
