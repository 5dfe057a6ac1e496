# shellcheck shell=bash
# Commands and options are read from the help, so they are always those of the installed program.
_braggd() {
  local typed=$2 words
  if [[ $typed == -* ]]; then
    words=$("$1" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null | grep -oP '^  (-h,)?\K--[a-z-]+')
  elif ((COMP_CWORD == 1)); then
    words=$("$1" --help | grep -oP '^  \K[a-z]+')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _braggd braggd
