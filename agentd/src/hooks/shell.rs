//! The shell of a nested hook. Many are written for bash, which takes twice as long as `sh` to
//! start, so a command that means the same to both goes to `sh`.

use std::{fs::File, io::Read, path::Path, sync::LazyLock};

use crate::workspace::PROJECT_VARIABLES;

static BASH: LazyLock<Option<&str>> = LazyLock::new(|| {
    let places = ["/bin/bash", "/usr/local/bin/bash", "/run/current-system/sw/bin/bash"];
    places.into_iter().find(|path| Path::new(path).exists())
});

/// Any other name may be a built-in of bash's, or a script that leaves the choice to its caller.
const SAME_IN_BOTH: &[&str] =
    &[":", "bash", "cat", "exit", "jq", "node", "npx", "python", "python3", "sh", "true", "uv"];

/// The path of bash, if there is one and `command`, run in `folder`, may need it.
pub fn bash_for(command: &str, folder: &Path, project: &Path) -> Option<&'static str> {
    BASH.filter(|_| !is_portable(command, folder, project))
}

/// Whether `command` is one program with plain arguments. In doubt it is not.
fn is_portable(command: &str, folder: &Path, project: &Path) -> bool {
    let project = project.to_string_lossy();
    let command = PROJECT_VARIABLES.iter().fold(command.to_owned(), |text, name| {
        text.replace(&format!("${{{name}}}"), &project).replace(&format!("${name}"), &project)
    });
    let is_plain = command.chars().all(|c| c.is_alphanumeric() || " _-./:=,@>\"'".contains(c));
    let program = shlex::Shlex::new(&command).next().filter(|_| is_plain);
    program.is_some_and(|program| {
        SAME_IN_BOTH.contains(&&*program)
            || program.contains('/') && names_its_interpreter(&folder.join(program))
    })
}

/// A script without a `#!` line is read by the shell that starts it.
fn names_its_interpreter(script: &Path) -> bool {
    let mut start = [0; 2];
    script.is_file()
        && File::open(script).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == *b"#!"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cannot_need_bash_is_portable() {
        let folder = tempfile::Builder::new().prefix("my project").tempdir().unwrap();
        let folder = folder.path();
        std::fs::write(folder.join("marked"), "#!/bin/bash\n").unwrap();
        std::fs::write(folder.join("bare"), "[[ a ]]\n").unwrap();
        let cases = [
            ("cat > /dev/null", true),
            ("python3 \"${CLAUDE_PROJECT_DIR}/guard.py\" --strict", true),
            ("\"$CLAUDE_PROJECT_DIR\"/marked", true),
            ("./bare", false),
            ("source marked", false),
            ("echo -e a", false),
            ("jq . <<< a", false),
            ("cat {a,b}", false),
            ("true &> log", false),
            ("exit $RANDOM", false),
        ];
        for (command, expected) in cases {
            assert_eq!(is_portable(command, folder, folder), expected, "{command}");
        }
    }
}
