# Completes foxgrid's commands, options and choices in bash, from its --help.
# shellcheck shell=bash
_foxgrid() {
  local word=$2 previous=$3 help words=""
  if ((COMP_CWORD == 1)); then
    words=$("$1" --help 2>/dev/null | sed -n '/^Subcommands:/,/^$/s/^  \([a-z]*\).*/\1/p')
    words+=" --help --version"
  elif [[ $word == -* || $previous == --* || ${COMP_WORDS[1]} == bench ]]; then
    help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
    if [[ $word == -* ]]; then
      words=$(grep -oP '^  (-\w,)?\K--[a-z-]+' <<<"$help")
    else
      [[ $previous != bench ]] || previous=KERNEL
      words=$(grep -oP -- "^  \\Q$previous\\E (W\\||(?=[a-z0-9-]+\\|))\\K\\S+" <<<"$help" | tr '|' ' ')
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _foxgrid foxgrid
