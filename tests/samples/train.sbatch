#!/bin/bash
#SBATCH -J "a long name"   # a comment
#SBATCH -N2 --ntasks-per-node 4 -c 12
#SBATCH -p gpu,preempt
#SBATCH --gres=gpu:H100:4,nvme:200
#SBATCH --mem=900G
#SBATCH -C "ib&rack7"
#SBATCH --time=1-12:00:00
#SBATCH -L solver:2
#SBATCH --nodelist=gpu017 --exclude=gpu003
#SBATCH --container-image=/srv/images/debian.sqsh
##SBATCH --nodes=64

echo "$SLURM_JOB_NUM_NODES nodes, $SLURM_NTASKS tasks, GPUs $CUDA_VISIBLE_DEVICES"
