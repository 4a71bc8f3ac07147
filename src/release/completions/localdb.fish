# `localdb complete` prints the candidates. If there are none, the shell completes file names.
function __localdb_list_candidates
    set -l arguments (commandline -opc)
    set -l current (commandline -ct)
    $arguments[1] complete -- $arguments[2..-1] "$current" 2>/dev/null
end
complete -c localdb -f -n '__localdb_list_candidates | count >/dev/null' -a '(__localdb_list_candidates)'
