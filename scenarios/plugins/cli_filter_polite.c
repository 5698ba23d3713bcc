/* A cli_filter plugin, on Slurm's public headers alone: refuses --exclusive. */
#include <stdio.h>
#include <slurm/slurm.h>

const char plugin_name[] = "polite";
const char plugin_type[] = "cli_filter/polite";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

extern bool slurm_option_isset(void *options, const char *name);

int init(void)
{
	return SLURM_SUCCESS;
}

void fini(void)
{
}

int cli_filter_p_setup_defaults(void *options, bool early)
{
	return SLURM_SUCCESS;
}

int cli_filter_p_pre_submit(void *options, int offset)
{
	if (!slurm_option_isset(options, "exclusive"))
		return SLURM_SUCCESS;
	fputs("polite: please share the nodes\n", stderr);
	return SLURM_ERROR;
}

void cli_filter_p_post_submit(int offset, uint32_t job_id, uint32_t step_id)
{
}
