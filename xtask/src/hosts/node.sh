# The first process of a one-node cluster's namespaces. When stdin closes it exits, and the kernel
# ends all the others. The current folder has the programs, the image and the credentials.
# $1 is the image's name.
set -eu
here=$PWD
export PATH="$here/bin:/usr/sbin:/usr/bin:/sbin:/bin" HOME="$here" KUBECONFIG="$here/admin.json"
mkdir lib log net
mount -n -t tmpfs tmpfs /run
mount -n --bind lib /var/lib
mount -n --bind log /var/log

# Pods get no network. containerd needs a plugin all the same, and an address from it.
echo '{"cniVersion": "0.3.1", "name": "none", "type": "loopback"}' >net/none.conf
cat >net/loopback <<'END'
#!/bin/sh
cat >/dev/null
echo '{"cniVersion": "0.3.1", "supportedVersions": ["0.3.1"], "interfaces": [{"name": "'"$CNI_IFNAME"'"}],
    "ips": [{"version": "4", "address": "127.0.0.2/8", "interface": 0}]}'
END
chmod +x net/loopback

# A user namespace may change no cgroup and lower no OOM score.
cat >containerd.toml <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
sandbox_image = "$1"
cni = {conf_dir = "$here/net", bin_dir = "$here/net"}
END
cat >kubelet.json <<END
{"kind": "KubeletConfiguration", "apiVersion": "kubelet.config.k8s.io/v1beta1",
 "featureGates": {"KubeletInUserNamespace": true}, "cgroupsPerQOS": false, "enforceNodeAllocatable": [],
 "oomScoreAdj": 0, "failSwapOn": false, "makeIPTablesUtilChains": false, "resolvConf": "",
 "address": "127.0.0.1", "authorization": {"mode": "AlwaysAllow"},
 "authentication": {"webhook": {"enabled": false}, "anonymous": {"enabled": true}},
 "volumePluginDir": "/var/lib/volumes", "imageGCHighThresholdPercent": 100,
 "evictionHard": {"memory.available": "50Mi"}}
END

serve() { "$@" >"log/$1.log" 2>&1 & }
await() { until "$@" >>log/waits.log 2>&1; do sleep 0.2; done; }
{
    serve containerd --config=containerd.toml
    serve etcd --data-dir=lib/etcd --unsafe-no-fsync \
        --listen-client-urls=http://127.0.0.1:2379 --advertise-client-urls=http://127.0.0.1:2379
    serve kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
        --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
        --service-cluster-ip-range=127.1.0.0/24 --kubelet-preferred-address-types=InternalIP \
        --tls-cert-file=tls.crt --tls-private-key-file=tls.key \
        --authorization-mode=RBAC --token-auth-file=users.csv --service-account-issuer=test \
        --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key
    await ctr --namespace k8s.io images import image.tar
    await kubectl get --raw=/readyz
    serve kubelet --kubeconfig=admin.json --config=kubelet.json --hostname-override=127.0.0.1
    serve kube-scheduler --kubeconfig=admin.json --secure-port=0 --leader-elect=false
    serve kube-controller-manager --kubeconfig=admin.json --secure-port=0 --leader-elect=false \
        --flex-volume-plugin-dir=/var/lib/volumes
} </dev/null &
cat >/dev/null
