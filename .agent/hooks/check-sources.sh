#!/bin/sh
# After an edit, tells the model at once of a changed Rust file that no longer parses, lacks its
# opening comment or has grown too long. It changes nothing, so the model's view stays current.
set -u

git ls-files --modified --others --exclude-standard -- '*.rs' | while IFS= read -r file; do
    [ -f "$file" ] || continue
    rustfmt --edition 2024 <"$file" 2>&1 >/dev/null | sed "s|<stdin>|$file|" | head -n 12
    [ "$(wc -l <"$file")" -le 400 ] || echo "$file is over 400 lines: split it by job."
    case $file in
    */main.rs) ;;
    *) head -n 1 "$file" | grep -q '^//!' || echo "$file should open with a //! comment on its job." ;;
    esac
done
