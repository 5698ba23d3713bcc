/* A cli_filter plugin that forwards to bridge.py. It needs PLUGIN_SOURCE, as spank/shim.c does. */
#include "../spank/interpreter.h"
#include <slurm/slurm.h>
#include "../spank/sandbox.h"

const char plugin_name[] = PLUGIN_NAME;
const char plugin_type[] = "cli_filter/" PLUGIN_NAME;
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

typedef unsigned long long number;

static int forward(const char *callback, number first, number second, number third)
{
	struct python_call call;
	PyObject *bridge, *result = NULL;

	if (!enter_python(&call))
		return SLURM_ERROR;
	if ((bridge = PY(PyImport_ImportModule)("slxc.guest.cli_filter.bridge")))
		result = PY(PyObject_CallMethod)(bridge, "dispatch", "sssKKK", PLUGIN_NAME, PLUGIN_SOURCE,
						 callback, first, second, third);
	if (!result)
		PY(PyErr_Print)();
	int status = result && PY(PyObject_IsTrue)(result) ? SLURM_SUCCESS : SLURM_ERROR;
	PY(Py_DecRef)(result);
	PY(Py_DecRef)(bridge);
	leave_python(&call);
	return status;
}

int init(void)
{
	return SLURM_SUCCESS;
}

void fini(void)
{
}

int cli_filter_p_setup_defaults(void *options, bool early)
{
	return forward("setup_defaults", (uintptr_t)options, early, 0);
}

int cli_filter_p_pre_submit(void *options, int offset)
{
	return forward("pre_submit", (uintptr_t)options, offset, 0);
}

void cli_filter_p_post_submit(int offset, uint32_t job_id, uint32_t step_id)
{
	forward("post_submit", offset, job_id, step_id);
}
