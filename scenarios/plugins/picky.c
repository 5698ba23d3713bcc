/* A SPANK plugin that rejects every value of its option. */
#include <stddef.h>
#include <slurm/spank.h>

SPANK_PLUGIN(picky, 1);

static int reject(int value, const char *text, int remote)
{
	return -1;
}

struct spank_option spank_options[] = {
	{ "picky", "TEXT", "is never right", 1, 0, reject },
	SPANK_OPTIONS_TABLE_END,
};

/* Slurm loads no plugin that has no callback. */
int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	return 0;
}
