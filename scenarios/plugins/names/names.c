/* A job_submit plugin, on Slurm's internal headers: refuses a job that is named "forbidden". */
#include "config.h"
#include "src/common/slurm_xlator.h"
#include "src/common/xstring.h"
#include "src/slurmctld/slurmctld.h"

const char plugin_name[] = "names";
const char plugin_type[] = "job_submit/names";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int init(void)
{
	return SLURM_SUCCESS;
}

void fini(void)
{
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
	if (xstrcmp(job->name, "forbidden"))
		return SLURM_SUCCESS;
	*message = xstrdup("choose another name");
	return ESLURM_ACCESS_DENIED;
}

int job_modify(job_desc_msg_t *change, job_record_t *job, uint32_t uid, char **message)
{
	return SLURM_SUCCESS;
}
