# A large survey on SLURM. See docs/clusters.md.
#
#     pbpca fetch configs/cluster.yaml      # on the login node
#     pbpca slurm configs/cluster.yaml -o results --cpus 4 --time 02:00:00 --max-running 50 --submit
settings:
  cache: mast-cache    # on a disk that the compute nodes see
  time_limit: 900      # seconds for one star
  seed: 1

targets: targets.csv   # or TSV, ECSV, FITS or xlsx
