/* What a Slurm job runs: it takes steps from a spool, one at a time, and has the local executor carry them out. It
 * reads objects, stores none, and never opens the index. */
#pragma once

/* `engine --slurm-job SPOOL` */
#define NODE_ARGUMENT "--slurm-job"

int node_main(const char *spool);
