#!/bin/sh
# A scripted stand-in for a model, which shows the command protocol. Whatever the prompt, it asks
# for one shell command, and then reports what that printed.
set -eu

say() {
    printf '{"type":"text_delta","text":"%s\\n"}\n' "$1"
    printf '{"type":"message","content":[{"type":"text","text":"%s"}%s],"stop_reason":"%s"}\n' "$1" "$3" "$2"
}

# The content of the tool result that ends the conversation, if one does, still escaped as JSON.
result=$(sed -nE 's/.*"content":"(([^"\\]|\\.)*)","is_error":[a-z]+\}\]\}\]\}$/\1/p')

if [ -n "$result" ]; then
    say "(Scripted demo, not a real model.) I ran a command, and it printed: ${result%\\n}" end_turn ''
else
    # shellcheck disable=SC2016 # The tool expands it, not this script.
    command='echo $(find . -name target -prune -o -name \"*.rs\" -print | wc -l) Rust files'
    say 'Let me count them.' tool_use \
        ',{"type":"tool_use","id":"count","name":"bash","input":{"command":"'"$command"'"}}'
fi
