# shellcheck shell=bash
# Sourced by slurm-cluster.sh: what SHAPES=yes adds, so that jobs meet the machines of real sites.

# The fastest class has no GPUs, so a GPU job that is steered to it is refused.
gres_of_class() { [ "$1" = fast ] || echo Gres=gpu:1; }

shaped_node_kinds() {
    cat <<KINDS
plain 8 Sockets=1 CoresPerSocket=4 RealMemory=4000 TmpDisk=1000 Features=plain
defmem 6 Sockets=1 CoresPerSocket=4 RealMemory=4000 Features=defmem
whole 6 Sockets=1 CoresPerSocket=4 RealMemory=4000 Features=whole
big 4 Sockets=2 CoresPerSocket=8 RealMemory=16000 Gres=gpu:2 Features=big
gpu 4 Sockets=1 CoresPerSocket=4 RealMemory=4000 Gres=gpu:4,scratch:4 Features=gpu
ht 6 Sockets=1 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=4000 Features=ht
KINDS
}

# A job below a minimum is refused at once. Otherwise it would wait, which no test could be sure of.
shaped_partitions() {
    cat <<CONF
GresTypes=gpu,scratch
Licenses=solver:4
EnforcePartLimits=ALL
PartitionName=DEFAULT MaxTime=1-0 State=UP
PartitionName=plain Nodes=plain[1-8]
PartitionName=least Nodes=plain[1-8] MinNodes=3
PartitionName=capped Nodes=plain[1-8] MaxMemPerCPU=200
PartitionName=defmem Nodes=defmem[1-6] DefMemPerNode=2000
PartitionName=whole Nodes=whole[1-6] OverSubscribe=EXCLUSIVE
PartitionName=big Nodes=big[1-4]
PartitionName=gpu Nodes=gpu[1-4]
PartitionName=ht Nodes=ht[1-6]
CONF
}

# write_gres DIR PER_CLASS. Slurm wants a file for each GPU, and never opens it.
write_gres() {
    touch "$1"/state/device{0..3}
    cat >"$1/gres.conf" <<CONF
NodeName=slow[1-$2],mid[1-$2] Name=gpu File=$1/state/device0
NodeName=big[1-4] Name=gpu File=$1/state/device[0-1]
NodeName=gpu[1-4] Name=gpu File=$1/state/device[0-3]
NodeName=gpu[1-4] Name=scratch Count=4 Flags=CountOnly
CONF
}

# The users root and games may submit, with a QOS for each kind of minimum.
add_shaped_accounting() {
    echo AccountingStorageTRES=gres/gpu,gres/scratch >>"$SLURM_CONF"
    sacctmgr -i add qos wide MinTRESPerJob=node=3 Flags=DenyOnLimit
    sacctmgr -i add qos wider MinTRESPerJob=node=4 Flags=DenyOnLimit
    sacctmgr -i add qos many MinTRESPerJob=cpu=6 Flags=DenyOnLimit
    sacctmgr -i add qos roomy MinTRESPerJob=mem=800 Flags=DenyOnLimit
    sacctmgr -i add qos narrow MaxTRESPerNode=cpu=4 Flags=DenyOnLimit
    sacctmgr -i add account physics
    sacctmgr -i add user games,root Account=physics QOS=normal,wide,wider,many,roomy,narrow DefaultQOS=normal
}
