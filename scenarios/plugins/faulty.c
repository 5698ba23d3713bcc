/* A SPANK plugin that does what `srun --fault=WHAT` says. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <slurm/spank.h>

SPANK_PLUGIN(faulty, 1);

static char fault[32];
static int *volatile nowhere;

static int choose(int value, const char *text, int remote)
{
	strncpy(fault, text, sizeof(fault) - 1);
	return 0;
}

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
	struct spank_option option = { "fault", "WHAT", "go wrong", 1, 0, choose };

	if (spank_context() != S_CTX_SLURMD)
		spank_option_register(spank, &option);
	return 0;
}

static int recurse(volatile int depth)
{
	return depth < 0 ? 0 : recurse(depth + 1) + depth;
}

int slurm_spank_local_user_init(spank_t spank, int argc, char **argv)
{
	if (!strcmp(fault, "srun"))
		abort();
	return 0;
}

int slurm_spank_user_init(spank_t spank, int argc, char **argv)
{
	volatile int largest = INT_MAX;
	volatile char *block = malloc(argc + 4);

	if (!strcmp(fault, "null"))
		*nowhere = 1;
	if (!strcmp(fault, "stack"))
		recurse(0);
	if (!strcmp(fault, "heap"))
		block[4] = 1;
	if (!strcmp(fault, "overflow"))
		largest += 1;
	free((void *)block);
	return 0;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
	if (!strcmp(fault, "task"))
		*nowhere = 2;
	return 0;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
	if (!strcmp(fault, "late"))
		*nowhere = 3;
	return 0;
}
