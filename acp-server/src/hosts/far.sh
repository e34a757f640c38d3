# The far side of a host. It is sent to `sh` on stdin, with a line that sets these variables and
# calls one function: mark, folder, name, project, config, attributes and excludes.
# Each reply is \036, the mark, and fields that end with \0.

reply() {
    printf '\036%s' "$mark" && printf '%s\0' "$@"
}

fail() {
    printf '%s\n' "$1" >&2
    exit 1
}

# Git on our store, with none of the account's configuration.
g() {
    HOME=$place XDG_CONFIG_HOME=$place GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 LC_ALL=C \
        git --git-dir="$store" --work-tree="$root" "$@"
}

enter() {
    command -v git >/dev/null || fail 'git was not found'
    case $folder in /*) ;; *) folder=$HOME/$folder ;; esac
    place=$folder/acp-server-$name
    [ -d "$place/$project" ] || { mkdir -p "$folder" && mkdir -p -m 700 "$place" "$place/$project"; }
    cd -P "$place/$project" || fail 'the folder cannot be made'
    root=$PWD place=${PWD%/*} store=${PWD%/*}/.store stamp= last=
    { read -r stamp <"$place/.stamp" && read -r last <"$store/refs/last"; } 2>/dev/null
}

make_git_folder() {
    mkdir -p "$1/objects/info" "$1/refs/heads" "$1/info" &&
        printf '%s\n' "$config" '[user]' 'name = acp-server' 'email = acp-server@localhost' >"$1/config" &&
        printf %s "$attributes" >"$1/info/attributes" &&
        printf %s "$excludes" >"$1/info/exclude" &&
        echo 'ref: refs/heads/main' >"$1/HEAD"
}

# Makes the files those of $to, whatever they were. Ignored files stay, so builds stay warm.
reset() {
    if [ "$from" = - ]; then
        rm -rf "$store/objects" "$store/packed-refs"
        set -- index-pack --stdin
    else
        g -c gc.autoDetach=false -c gc.pruneExpire=now -c gc.packRefs=false gc --auto --quiet
        set -- unpack-objects -q
    fi
    # If the store is damaged, the next try then sends everything.
    rm -f "$store/refs/last"
    make_git_folder "$store" && g "$@" && g read-tree --reset -u "$to" && g clean -ffdq &&
        rm -rf .git && make_git_folder .git &&
        echo ../../../.store/objects >.git/objects/info/alternates &&
        g commit-tree "$head" -m "The workspace's files" >.git/HEAD &&
        cp -p "$store/index" .git/index &&
        { [ "$head" = "$to" ] || git read-tree --reset -i "$head"; } &&
        echo "$stamp" >"$place/.stamp" || return
    for old in "$folder"/acp-server-*/.stamp; do
        [ -z "$(find "$old" -mtime +14)" ] || rm -rf "${old%/*}"
    done 2>/dev/null
    return 0
}

# Changes only the files that differ between $from and $to, since a command may be running.
# If that has changed one of them too, nothing is done.
step() {
    g unpack-objects -q || return
    said=$(g read-tree -m -u --exclude-per-directory=.gitignore "$from" "$to" 2>&1) && return
    case $said in
    *'not uptodate'* | *'would be overwritten'* | *'would be removed'* | *'would lose untracked'*)
        reply behind >&3
        exit
        ;;
    esac
    printf '%s\n' "$said" >&2
    return 1
}

# Says what is here, and takes a line of orders and a pack. Git checks each hash.
push() {
    enter
    reply "$stamp" "$last" "$root"
    read -r action from to head stamp || exit
    case $action in
    reset | step)
        rm -f "$store/index.lock"
        if ! { "$action" && echo "$to" >"$store/refs/last"; } 3>&1 >/dev/null; then
            # `kubectl exec` does not end while it has input that nobody reads.
            reply failed
            cat >/dev/null
            exit 1
        fi
        ;;
    esac
    reply "$to"
}

# Adds the new files to the index. Git lists a repository as `NAME/`, in quotes if need be, and
# enters it only once the index has a file there.
add_new_files() {
    new=$(g ls-files --others --exclude-standard) || return
    [ -n "$new" ] || return 0
    printf '%s\n' "$new" | g update-index --add --remove --replace --stdin || return
    repositories=$(printf '%s\n' "$new" | while IFS= read -r it; do
        case $it in
        (*/) printf '100644 %s\t%s.acp-server\n' "$1" "$it" ;;
        (*/\") printf '100644 %s\t%s.acp-server"\n' "$1" "${it%?}" ;;
        esac
    done)
    [ -n "$repositories" ] || return 0
    [ "$repositories" != "$2" ] || fail "git refuses a name among these, so remove it: $new"
    printf '%s\n' "$repositories" | g update-index --index-info &&
        add_new_files "$1" "$repositories" && g add -u
}

# Sends what has changed since the tree $1. `include` and `withheld` come with the call.
pull() {
    enter
    reply "$stamp"
    rm -f "$store/index.lock"
    # After a pull that failed, the index is ahead.
    [ "$(g write-tree)" = "$1" ] || g read-tree --reset -i "$1" || exit
    g add -u && add_new_files "$1" || exit
    [ -z "$(include %s)" ] || include '%s\0' | g update-index -z --add --remove --stdin 2>/dev/null
    [ -z "$(withheld %s)" ] || withheld '%s\0' | g update-index -z --force-remove --stdin || exit
    to=$(g write-tree) || exit
    reply "$(withheld '%s\n' | while IFS= read -r it; do [ ! -e "$it" ] || printf '%s\n' "$it"; done)"
    reply "$to"
    { echo "-$1" && g rev-list --objects "$to" "^$1"; } | g pack-objects -q --stdout
}

# Runs `work`, which comes with the call, in the folder $1. With $2 = agent, it gets our stdin.
# No program ends a far process when its channel closes, so the end of stdin does that here.
run() {
    trap : TERM
    exec 3<&0
    input=/dev/null
    if [ "$2" = agent ]; then
        input=$place/.input-$mark
        mkfifo "$input" || exit
    fi
    {
        cat <&3 >"$input"
        trap '' TERM
        [ "$2" != agent ] || sleep 1
        kill -s TERM 0
        sleep 1
        kill -s KILL 0
    } >/dev/null 2>&1 &
    (
        [ "$2" != agent ] || rm "$input"
        [ "$2" = agent ] || exec 2>&1
        { [ -d "$1" ] || mkdir -p "$1"; } && cd "$1" && work
    ) <"$input" 3<&-
    code=$? state=changed
    # These only read, since a transfer may be under way.
    g diff-files --quiet 2>/dev/null &
    if ! g ls-files --others --exclude-standard 2>/dev/null | read -r _ && wait $!; then
        state=same
    fi
    # One write, which the output of a process that is left over cannot split.
    printf '\036%s%s\0%s\0' "$mark" "$code" "$state"
    exit "$code"
}

remove() {
    enter
    cd / && rm -rf "$place" && reply done
}
