#!/bin/sh
# A small MCP server. `sh server.sh NAME` notes its pid in NAME.pids and what it is sent in
# NAME.log. NAME.tools replaces its tools, and NAME.sh runs before it answers anything.
name=$1
ignored=none
echo $$ >> "$name.pids"
# shellcheck source=/dev/null
if [ -f "$name.sh" ]; then . "./$name.sh"; fi

reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
say() { reply "{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}"; }
field() { value=${line#*\""$1"\":}; value=${value#\"}; value=${value%%[\",\}]*}; }
tool() { printf '{"name":"%s","description":"A tool.","inputSchema":{"type":"object"}}' "$1"; }

while read -r line; do
    printf '%s\n' "$line" >> "$name.log"
    field id; id=$value
    field method; method=$value
    field name
    case $method/$value in
        "$ignored"/*) ;;
        initialize/*)
            reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"},"instructions":"Mind the gap."}' ;;
        tools/list/*)
            if [ -f "$name.tools" ]; then
                reply "{\"tools\":$(cat "$name.tools")}"
            elif [ "${line#*page2}" = "$line" ]; then
                reply "{\"tools\":[$(tool pid),$(tool env),$(tool file)],\"nextCursor\":\"page2\"}"
            else
                reply "{\"tools\":[$(tool die),$(tool last),$(tool hang),$(tool change)]}"
            fi ;;
        tools/call/pid) say $$ ;;
        tools/call/env) say "$(env | tr '\n' ' ')umask=$(umask)" ;;
        tools/call/file) reply "$(cat "$name.result")" ;;
        tools/call/die) echo "out of cheese" >&2; exit 3 ;;
        tools/call/last) say bye; exit ;;
        tools/call/hang) ;;
        tools/call/change)
            echo "[$(tool fresh)]" > "$name.tools"
            echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'
            say changed ;;
        tools/call/*) say "called $value" ;;
    esac
done
