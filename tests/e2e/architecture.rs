//! The map in `docs/architecture.md` is true: it has every module, and imports point one way.

use std::{fs, path::Path};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn a_module_imports_only_those_before_it_in_the_map() {
    for folder in ["agentd/src", "agent-cli/src"] {
        let order = mapped_modules(folder);
        for entry in Path::new(ROOT).join(folder).read_dir().unwrap() {
            let path = entry.unwrap().path();
            let module = path.file_stem().unwrap().to_str().unwrap();
            if ["lib", "main"].contains(&module) {
                continue;
            }
            let place = order.iter().position(|mapped| mapped == module);
            let place = place.unwrap_or_else(|| panic!("the map lacks {folder}/{module}"));
            for import in imports_under(&path) {
                assert!(order[..=place].contains(&import), "{folder}/{module} imports {import}");
            }
        }
    }
}

/// The names in the first column of the table that is headed by `folder`.
fn mapped_modules(folder: &str) -> Vec<String> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with(&format!("| `{folder}`")));
    let cells = table.skip(1).map_while(|row| row.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(Into::into).collect()
}

/// The modules that `use crate::` names outside tests, which rustfmt has laid out.
fn imports_under(path: &Path) -> Vec<String> {
    if let Ok(entries) = path.read_dir() {
        return entries.flat_map(|entry| imports_under(&entry.unwrap().path())).collect();
    }
    let source = fs::read_to_string(path).unwrap();
    let mut imports = Vec::new();
    for statement in source.split("\nuse crate::").skip(1) {
        let (tree, mut depth) = (statement.split(';').next().unwrap(), 0);
        for item in tree.strip_prefix('{').unwrap_or(tree).split(',') {
            let name = item.trim().split([':', '}']).next().unwrap();
            imports.extend((depth == 0 && !name.is_empty()).then(|| name.to_owned()));
            depth += item.matches('{').count() as i32 - item.matches('}').count() as i32;
        }
    }
    imports
}
