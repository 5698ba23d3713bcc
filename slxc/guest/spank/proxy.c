/*
 * Stands before a plugin in C, so that `slxc trace` sees its callbacks. It is linked against that
 * plugin, where Slurm finds every other symbol. building/native.py defines:
 *
 *   PLUGIN_NAME   the plugin's name
 *   CALLBACKS     FORWARD(init) and so on, for each callback that the plugin has
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include "trace.h"
#include "sandbox.h"

/* A plugin that was built for coverage has it. A task is replaced, and would write no counts. */
extern void slxc_write_coverage(void) __attribute__((weak));

static int forward(spank_f *real, const char *callback, spank_t spank, int argc, char **argv)
{
	await_gdb(spank);
	int events = trace_begin(PLUGIN_NAME, callback, spank);
	int status = real(spank, argc, argv);
	char failure[32];

	snprintf(failure, sizeof(failure), "failed (%d)", status);
	trace_end(events, status ? failure : "ok");
	if (slxc_write_coverage)
		slxc_write_coverage();
	return status;
}

#define FORWARD(callback)                                                           \
	int slurm_spank_##callback(spank_t spank, int argc, char **argv)            \
	{                                                                           \
		spank_f *real = dlsym(RTLD_NEXT, "slurm_spank_" #callback);         \
		return forward(real, #callback, spank, argc, argv);                 \
	}

CALLBACKS
