#!/bin/bash
#SBATCH --nodes=8
#SBATCH --time=10
port=${PORT:-9123}
srun work_queue_worker --cores 1 --single-shot "${MANAGER:-$HOSTNAME}" "$port" &
makeflow -T wq -p "$port" align.makeflow
