# Makes image.tar in the current folder: busybox and git, as `docker save` would pack them.
# $1 is the image's name.
set -eu

copy_with_libraries() {
    install -D "$1" "root$2"
    for library in $(ldd "$1" 2>/dev/null | grep -o '/[^ ]*'); do
        install -D "$library" "root$library"
    done
}

copy_with_libraries "$(command -v busybox)" /bin/busybox
copy_with_libraries "$(command -v git)" /usr/bin/git
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "root/bin/$applet"; done
tar -C root -cf layer.tar .

architecture=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
printf '{"os": "linux", "architecture": "%s", "rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]},
    "config": {"Env": ["PATH=/usr/bin:/bin", "FAR=far"], "Cmd": ["sleep", "86400"]}}' \
    "$architecture" "$(sha256sum layer.tar | cut -d ' ' -f 1)" >image.json
printf '[{"RepoTags": ["%s"], "Config": "image.json", "Layers": ["layer.tar"]}]' "$1" >manifest.json
tar -cf image.tar manifest.json image.json layer.tar
