# Completion for bulkhead(1). It asks the program, so it knows whatever that one does.

# _bulkhead_offer WORD CANDIDATES
_bulkhead_offer() {
  mapfile -t COMPREPLY < <(compgen -W "$2" -- "$1")
}

# _bulkhead_tools PROGRAM. In a state folder of its own, since `call` would start queued jobs.
_bulkhead_tools() {
  local state
  state=$(mktemp -d) || return
  "$1" call --config /dev/null --state-dir "$state" 2>/dev/null
  rm -r "$state"
}

_bulkhead() {
  local program=${1/#\~/$HOME} word=$2 previous=$3
  local command=() operands=() shared=() index help
  for ((index = 1; index < COMP_CWORD; index++)); do
    case ${COMP_WORDS[index]} in
      --config | --state-dir) shared+=("${COMP_WORDS[index]}" "${COMP_WORDS[++index]/#\~/$HOME}") ;;
      --root | --profile) ((index++)) ;;
      -*) ;;
      *)
        if ((index == 1)) || [[ ${command[*]} == @(jobs|token|mcp|approval|audit|acp|a2a|protocols|tool) ]]; then
          command+=("${COMP_WORDS[index]}")
        else
          operands+=("${COMP_WORDS[index]}")
        fi
        ;;
    esac
  done
  help=$("$program" "${command[@]}" --help 2>/dev/null)

  COMPREPLY=()
  if [[ $previous == --profile ]]; then
    _bulkhead_offer "$word" 'broad-agent knowledge'
  elif [[ $previous == --* && $help == *" $previous DIR"* ]]; then
    compopt -o dirnames 2>/dev/null
  elif [[ $previous == = || ($previous == --* && $help == *" $previous FILE"*) ]]; then
    compopt -o default 2>/dev/null
  elif [[ $previous == --* && $help =~ \ "$previous"\ [A-Z] ]]; then
    return
  elif [[ $word == -* ]]; then
    _bulkhead_offer "$word" "$(sed -nE 's/^ +(-., *)?(--[a-z-]+).*/\2/p' <<<"$help")"
  else
    case ${command[*]}:${#operands[@]} in
      :0 | jobs:0 | token:0 | mcp:0 | approval:0 | audit:0 | acp:0 | a2a:0 | protocols:0 | tool:0)
        _bulkhead_offer "$word" "$(sed -nE '/^Subcommands:/I,$ s/^  ([a-z-]+) .*/\1/p' <<<"$help")"
        ;;
      client-config:0) _bulkhead_offer "$word" 'claude-code claude-desktop codex cursor gemini vscode' ;;
      call:0) _bulkhead_offer "$word" "$(_bulkhead_tools "$program" | grep -o '^[a-z_]\+')" ;;
      call:*)
        compopt -o nospace 2>/dev/null
        _bulkhead_offer "$word" "$(_bulkhead_tools "$program" |
          grep -A1 -- "^${operands[0]} " | grep -o '[a-z_]\+=')"
        ;;
      'mcp manifest:0' | 'mcp discover:0' | 'mcp policy:1') compopt -o default 2>/dev/null ;;
      'mcp list:0') ;;
      mcp\ *:0 | 'mcp diff:1')
        _bulkhead_offer "$word" "$("$program" mcp list "${shared[@]}" 2>/dev/null |
          grep -o '^rev_[a-z0-9]\+')"
        ;;
      'jobs status:0' | 'jobs output:0' | 'jobs cancel:0')
        _bulkhead_offer "$word" "$("$program" jobs list "${shared[@]}" 2>/dev/null |
          grep -o '^job_[a-z0-9]\+')"
        ;;
    esac
  fi
}

complete -F _bulkhead bulkhead
