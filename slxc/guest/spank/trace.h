/*
 * Records callbacks for `slxc trace`, which makes the file below for as long as it runs.
 * Each event is one line, and one write.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <slurm/spank.h>

#define TRACE_EVENTS "/run/slxc/trace"

static long long trace_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long trace_item(spank_t spank, spank_item_t item)
{
	uint32_t value;

	return spank_get_item(spank, item, &value) == ESPANK_SUCCESS ? (long long)value : -1;
}

static struct {
	char run[32];
	long long job, step;
} trace_step;

/* For a callback that comes later, without a handle. */
static void trace_remember(spank_t spank)
{
	const char *run = getenv("SLXC_TRACE");

	snprintf(trace_step.run, sizeof(trace_step.run), "%s", run ? run : "");
	if (spank_remote(spank) == 1)
		spank_getenv(spank, "SLXC_TRACE", trace_step.run, sizeof(trace_step.run));
	trace_step.job = trace_item(spank, S_JOB_ID);
	trace_step.step = trace_item(spank, S_JOB_STEPID);
}

static inline bool is_traced(void)
{
	return *trace_step.run;
}

/* Returns what to give trace_end. It is open by then, since a task may have entered a container. */
static int trace_begin(const char *plugin, const char *callback, spank_t spank)
{
	int events = open(TRACE_EVENTS, O_WRONLY | O_APPEND | O_CLOEXEC);

	if (events < 0)
		return -1;
	if (spank)
		trace_remember(spank);
	/* slurmstepd writes its title over its name. */
	const char *process = spank_context() == S_CTX_REMOTE ? "slurmstepd" : program_invocation_short_name;
	dprintf(events, "begin\t%lld\t%d\t%s\t%u\t%d\t%s\t%s\t%lld\t%lld\t%lld\t%s\n", trace_now(),
		getpid(), process, geteuid(), spank_context(), plugin, callback, trace_step.job,
		trace_step.step, trace_item(spank, S_TASK_GLOBAL_ID), trace_step.run);
	return events;
}

static void trace_end(int events, const char *result)
{
	if (events < 0)
		return;
	dprintf(events, "end\t%lld\t%d\t%s\n", trace_now(), getpid(), result);
	close(events);
}
