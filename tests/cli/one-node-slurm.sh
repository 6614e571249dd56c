#!/usr/bin/env bash
# Runs a Slurm of one node, with its files in the folder given, until standard input ends. Start it
# in network and process namespaces of its own: nothing can then reach its daemons, which have no
# authentication, and they end with it. It prints "ready" once the node takes jobs.
set -euo pipefail
folder=$1
ip link set lo up
# Slurm resolves no IPv4 name while 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
mkdir "$folder/state" "$folder/spool"
hardware=$(slurmd -C | grep -oP 'CPUs=.*ThreadsPerCore=\d+')
node=$(hostname -s)

export SLURM_CONF=$folder/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$node(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MpiDefault=none
MailProg=/bin/true
GresTypes=gpu
NodeName=$node NodeAddr=127.0.0.1 $hardware Gres=gpu:2
PartitionName=cpus Nodes=$node Default=YES MaxTime=10
PartitionName=gpus Nodes=$node MaxTime=10
END
# Any device files can pose as GPUs.
printf 'Name=gpu File=%s Flags=nvidia_gpu_env\n' /dev/zero /dev/full >"$folder/gres.conf"

slurmctld -D >/dev/null 2>&1 &
slurmd -D >/dev/null 2>&1 &
while ((SECONDS < 30)); do
  if [[ $(timeout 2 sinfo --noheader --partition=cpus --format=%t) == idle ]]; then
    echo ready
    read -r || true
    exit
  fi
  sleep 0.2
done
tail -n 3 "$folder"/*.log >&2
exit 1
