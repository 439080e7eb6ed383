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

# _bulkhead_subcommands HELP
_bulkhead_subcommands() {
  sed -nE '/^Subcommands:/I,$ s/^  ([a-z0-9-]+) .*/\1/p' <<<"$1"
}

# _bulkhead_takes_value OPTION HELP. A value's name is in capitals, unlike "Needs:" or "Excludes:".
_bulkhead_takes_value() {
  [[ $1 == --?* && $2 =~ \ "$1"\ [A-Z]+[^A-Za-z] ]]
}

_bulkhead() {
  local program=${1/#\~/$HOME} word=$2 previous=$3
  local command=() operands=() shared=() index each help
  help=$("$program" --help 2>/dev/null)
  for ((index = 1; index < COMP_CWORD; index++)); do
    each=${COMP_WORDS[index]}
    if [[ $each == @(--config|--state-dir) ]]; then
      shared+=("$each" "${COMP_WORDS[++index]/#\~/$HOME}")
    elif _bulkhead_takes_value "$each" "$help"; then
      ((index++))
    elif [[ $each == -* ]]; then
      continue
    elif ((${#operands[@]} == 0)) && _bulkhead_subcommands "$help" | grep -qxF -- "$each"; then
      command+=("$each")
      help=$("$program" "${command[@]}" --help 2>/dev/null)
    else
      operands+=("$each")
    fi
  done

  COMPREPLY=()
  if [[ $previous == --profile ]]; then
    _bulkhead_offer "$word" 'broad-agent knowledge'
  elif [[ $previous == --state ]]; then
    _bulkhead_offer "$word" 'enable degrade disable block'
  elif [[ $previous == --* && $help == *" $previous DIR"* ]]; then
    compopt -o dirnames 2>/dev/null
  elif [[ $previous == = || ($previous == --* && $help == *" $previous FILE"*) ]]; then
    compopt -o default 2>/dev/null
  elif _bulkhead_takes_value "$previous" "$help"; then
    return
  elif [[ $word == -* ]]; then
    _bulkhead_offer "$word" "$(sed -nE 's/^ +(-., *)?(--[a-z0-9-]+).*/\2/p' <<<"$help")"
  else
    case ${command[*]}:${#operands[@]} in
      client-config:0 | 'mcp import:0') _bulkhead_offer "$word" 'claude-code claude-desktop codex cursor gemini opencode vscode' ;;
      call:0) _bulkhead_offer "$word" "$(_bulkhead_tools "$program" | grep -o '^[a-z_]\+')" ;;
      call:*)
        compopt -o nospace 2>/dev/null
        _bulkhead_offer "$word" "$(_bulkhead_tools "$program" |
          grep -A1 -- "^${operands[0]} " | grep -o '[a-z_]\+=')"
        ;;
      'mcp add:1' | 'mcp manifest:0' | 'mcp discover:0' | 'mcp policy:1') compopt -o default 2>/dev/null ;;
      'mcp list:0' | 'mcp add:0') ;;
      mcp\ *:0 | 'mcp diff:1')
        _bulkhead_offer "$word" "$("$program" mcp list "${shared[@]}" 2>/dev/null |
          awk '/^rev_/ { print $1; print $2 }')"
        ;;
      'jobs status:0' | 'jobs output:0' | 'jobs cancel:0')
        _bulkhead_offer "$word" "$("$program" jobs list "${shared[@]}" 2>/dev/null |
          grep -o '^job_[a-z0-9]\+')"
        ;;
      *:0) _bulkhead_offer "$word" "$(_bulkhead_subcommands "$help")" ;;
    esac
  fi
}

complete -F _bulkhead bulkhead
