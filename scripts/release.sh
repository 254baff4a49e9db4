#!/bin/sh
# Builds the release archive for this system, and prints its path.
# Its folders unpack over a prefix such as ~/.local or /usr/local.
set -eu
cd "$(dirname "$0")/.."

cargo build --release --locked --target-dir target
agent=target/release/agent
name=agent-$("$agent" --version | cut -d' ' -f2)-$(rustc --print host-tuple)
stage=target/dist/$name
rm -rf "$stage"

put() {
    mkdir -p "$(dirname "$stage/$1")"
    cat >"$stage/$1"
}
mkdir -p "$stage/bin" "$stage/share/systemd/user" "$stage/share/doc/agent"
cp "$agent" target/release/agentd "$stage/bin"
cp systemd/agentd.* "$stage/share/systemd/user"
cp -R LICENSE README.md CHANGELOG.md docs "$stage/share/doc/agent"
"$agent" man | put share/man/man1/agent.1
"$agent" completions bash | put share/bash-completion/completions/agent
"$agent" completions zsh | put share/zsh/site-functions/_agent
"$agent" completions fish | put share/fish/vendor_completions.d/agent.fish

tar -C target/dist -czf "$stage.tar.gz" "$name"
echo "$PWD/$stage.tar.gz"
