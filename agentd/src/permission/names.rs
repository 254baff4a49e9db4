//! Claude Code's names for the tools.

/// Ours, then theirs. The first of theirs is the current one.
const NAMES: &[(&str, &[&str])] = &[
    ("bash", &["Bash"]),
    ("read", &["Read"]),
    ("write", &["Write"]),
    ("edit", &["Edit", "MultiEdit"]),
    ("glob", &["Glob"]),
    ("grep", &["Grep"]),
    ("skill", &["Skill"]),
    ("task", &["Agent", "Task"]),
];

/// Our name for a tool. One that we do not have keeps its own.
pub fn own_name(name: &str) -> &str {
    let is_meant = |theirs: &[&str]| theirs.iter().any(|known| known.eq_ignore_ascii_case(name));
    NAMES.iter().find(|(_, theirs)| is_meant(theirs)).map_or(name, |(own, _)| own)
}

/// Every name that Claude Code has for one of our tools, the current one first.
pub fn claude_names(own: &str) -> &'static [&'static str] {
    NAMES.iter().find(|(name, _)| *name == own).map_or(&[], |(_, theirs)| theirs)
}
