# Your site's settings, and the only file here to edit. FOXGRID_SITE names a copy to use instead.
# shellcheck shell=bash disable=SC2034

account=""        # empty for your default
cpu_partition=""  # empty for the cluster's default
gpu_partition=""
sbatch_options=() # anything else for every job, such as (--qos=normal --exclusive)

# The command, on a file system that the nodes share.
foxgrid=$FOXGRID_JOBS/../../build/bin/foxgrid

# srun needs an MPI that speaks one of the protocols in `srun --mpi=list`. mpirun is Open MPI's.
launcher=srun
srun_mpi=pmix

# A rank has a thread for each of its cores. A job's own --cpus-per-task goes before these.
cores_per_cpu_rank=1
cores_per_gpu_rank=4
gpus_per_node=4 # a GPU job has a rank for each

# A solve is told to write its checkpoint this long before the time limit.
warning_seconds=120
checkpoint_every=10000 # iterations, against a node that fails without warning
most_restarts=20

# Runs in each job, before anything else. Scaling studies need Python 3.10 and matplotlib.
load_modules() {
  : # module load gcc openmpi hdf5 cuda
}
