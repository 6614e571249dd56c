#!/usr/bin/env bash
# Runs a command with Open MPI set up for many ranks on one small host. These settings suit tests,
# and not a cluster.
defaults=(
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  # Nothing leaves shared memory and the loopback interface.
  OMPI_MCA_pml=ob1 "OMPI_MCA_btl=self,vader" OMPI_MCA_oob_tcp_if_include=lo
  OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_ess_singleton_isolated=1
  # Ranks and threads that outnumber the cores must give way while they wait.
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
  OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1
  # Runs that are meant to fail end at once and quietly.
  OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_orte_execute_quiet=1
  # Jobs that start together race to make and remove the folder that they would share.
  "OMPI_MCA_orte_top_session_dir=${TMPDIR:-/tmp}/ompi.$UID.$$"
  # Open MPI keeps memory until the process ends.
  ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1
)
for setting in "${defaults[@]}"; do
  name=${setting%%=*}
  [[ -v $name ]] || export "${setting?}"
done
exec "$@"
