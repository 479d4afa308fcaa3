"""Everything that needs torch: the model, its training and its export."""

import os

from cppt_cli.cores import limit_threads

limit_threads()

# On a CPU, torch keeps a bf16 kernel for each of the last 1,024 shapes. Batches of text have many
# shapes, so that doubles a training's growth in memory and saves no time.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")

# Threads that spin while they wait make training 20 times slower if another process has a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
