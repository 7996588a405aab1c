#!/bin/bash
# A moldable MPI job. Build it first:  mpicc -O2 -o jacobi jacobi.c
#SBATCH --nodes=2 --ntasks-per-node=1 --mem=200M --time=10
#DAGFIT model=jacobi size=2400 iterations=20
set -eu

nodes=nodes.$SLURM_JOB_ID
sinfo --noheader --Node --nodes="$SLURM_JOB_NODELIST" --format='%N %f' >"$nodes"
srun --mpi=pmix ./jacobi 2400 20 "$nodes"
rm "$nodes"
