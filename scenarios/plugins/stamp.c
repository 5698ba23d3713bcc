/* A SPANK plugin: `srun --stamp=TEXT` puts TEXT in $STAMP, after the word below. */
#include <stdio.h>
#include <string.h>
#include <slurm/spank.h>

#define WORD "first"

SPANK_PLUGIN(stamp, 1);

static char stamp[128];

static int choose(int value, const char *text, int remote)
{
	snprintf(stamp, sizeof(stamp), WORD " %s", text);
	return 0;
}

struct spank_option spank_options[] = {
	{ "stamp", "TEXT", "set STAMP in each task", 1, 0, choose },
	SPANK_OPTIONS_TABLE_END,
};

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	if (spank_context() == S_CTX_SLURMD)
		slurm_info("stamp: slurmd has the " WORD " build");
	return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	return stamp[0] ? spank_setenv(spank, "STAMP", stamp, 1) : 0;
}
