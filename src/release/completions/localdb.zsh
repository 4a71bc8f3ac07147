#compdef localdb
# `localdb complete` prints the candidates. If there are none, the shell completes file names.
local -a candidates
candidates=(${(f)"$($words[1] complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#candidates )); then
    candidates=(${candidates/$'\t'/:})
    _describe localdb candidates
else
    _files
fi
