/*
 * Slurm loads only native plugins. This one embeds CPython and forwards each SPANK callback to
 * slxc.guest.spank.bridge. It is built once for each plugin, by building/shim.py, which defines:
 *
 *   PLUGIN_NAME      the plugin's name in Slurm
 *   PLUGIN_SOURCE    a module's name, or the path of a .py file
 *   PLUGIN_REVISION  changes with the code that slurmd runs, so that a reload restarts slurmd
 *   LIBRARY_PATH     the folder that holds the slxc package
 *   PYTHON_PROGRAM   the interpreter whose standard library is used
 *   PYTHON_LIBRARY   its shared library
 *   WITH_JOB_PROLOG, WITH_JOB_EPILOG   optional, since each costs every job a process
 *   OMITTED          those of the two that the plugin lacks
 */
#include <Python.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include "trace.h"

/* What the bridge returns. */
enum outcome { OK, FAILED, CONTAINED, SKIPPED };
static const char *const outcomes[] = { "ok", "failed", "failed", "skipped" };

const char plugin_name[] = PLUGIN_NAME;
const char plugin_type[] = "spank";
const unsigned int plugin_version = SLURM_VERSION_NUMBER;
const unsigned int spank_plugin_version = 1;
const char plugin_revision[] = PLUGIN_REVISION;

/* Isolated: this runs as root, and nothing in the environment may steer it. Never finalised. */
static bool start_python(void)
{
	PyPreConfig preconfig;
	PyConfig config;
	PyStatus status;

	/* Slurm loads plugins locally, but extension modules look for libpython's symbols globally. */
	if (!dlopen(PYTHON_LIBRARY, RTLD_LAZY | RTLD_GLOBAL)) {
		slurm_error("%s: %s", plugin_name, dlerror());
		return false;
	}

	PyPreConfig_InitIsolatedConfig(&preconfig);
	preconfig.utf8_mode = 1;
	status = Py_PreInitialize(&preconfig);

	PyConfig_InitIsolatedConfig(&config);
	config.site_import = 0;
	config.buffered_stdio = 0;
	if (!PyStatus_Exception(status))
		status = PyConfig_SetBytesString(&config, &config.executable, PYTHON_PROGRAM);
	if (!PyStatus_Exception(status))
		status = Py_InitializeFromConfig(&config);
	PyConfig_Clear(&config);
	if (PyStatus_Exception(status)) {
		slurm_error("%s: cannot start Python: %s", plugin_name, status.err_msg);
		return false;
	}
	PyEval_SaveThread();
	return true;
}

/* Only once: pyxis empties the path as a task enters its container. */
static void add_library(void)
{
	static bool is_added;
	PyObject *path = PySys_GetObject("path"), *library = PyUnicode_DecodeFSDefault(LIBRARY_PATH);

	if (!is_added && !PySequence_Contains(path, library))
		PyList_Insert(path, 0, library);
	is_added = true;
	Py_DECREF(library);
}

/* With no bridge to decide, fail only where that neither drains the node nor stops slurmd. */
static enum outcome without_bridge(const char *callback)
{
	bool is_command = spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;

	return is_command || !strcmp(callback, "task_init") ? FAILED : CONTAINED;
}

/* Slurm forks behind the interpreter's back. The id is kept in sys, which all shims share. */
static void catch_up_with_fork(void)
{
	PyObject *last = PySys_GetObject("_spank_pid");
	PyObject *now = PyLong_FromLong(getpid());

	if (last && PyObject_RichCompareBool(last, now, Py_NE)) {
		PyOS_BeforeFork();
		PyOS_AfterFork_Child();
	}
	PySys_SetObject("_spank_pid", now);
	Py_DECREF(now);
}

static enum outcome call_bridge(const char *callback, spank_t spank, int argc, char **argv)
{
	PyObject *arguments = PyList_New(argc), *result = NULL;
	PyObject *bridge = PyImport_ImportModule("slxc.guest.spank.bridge");
	enum outcome outcome;

	for (int i = 0; i < argc; i++)
		PyList_SET_ITEM(arguments, i, PyUnicode_DecodeFSDefault(argv[i]));
	if (bridge)
		result = PyObject_CallMethod(bridge, "dispatch", "ssssKO", PLUGIN_NAME, PLUGIN_SOURCE,
					     OMITTED, callback, (unsigned long long)(uintptr_t)spank,
					     arguments);
	if (result) {
		outcome = PyLong_AsLong(result);
	} else {
		slurm_error("%s: cannot load the Python side from %s", plugin_name, LIBRARY_PATH);
		PyErr_Print();
		outcome = without_bridge(callback);
	}
	Py_XDECREF(result);
	Py_XDECREF(bridge);
	Py_DECREF(arguments);
	return outcome;
}

static enum outcome call_python(const char *callback, spank_t spank, int argc, char **argv)
{
	struct sigaction on_interrupt;

	if (!Py_IsInitialized() && !start_python())
		return without_bridge(callback);

	/* Importing `signal`, as subprocess does, would take Ctrl-C away from Slurm. */
	sigaction(SIGINT, NULL, &on_interrupt);
	PyGILState_STATE gil = PyGILState_Ensure();
	catch_up_with_fork();
	add_library();
	enum outcome outcome = call_bridge(callback, spank, argc, argv);
	PyGILState_Release(gil);
	sigaction(SIGINT, &on_interrupt, NULL);
	return outcome;
}

static int forward(const char *callback, spank_t spank, int argc, char **argv)
{
	int events = trace_begin(PLUGIN_NAME, callback, spank);
	enum outcome outcome = call_python(callback, spank, argc, argv);

	trace_end(events, outcomes[outcome]);
	return outcome == FAILED ? -1 : 0;
}

#define FORWARD(callback)                                                \
	int slurm_spank_##callback(spank_t spank, int argc, char **argv) \
	{                                                                \
		return forward(#callback, spank, argc, argv);            \
	}

FORWARD(init)
FORWARD(init_post_opt)
FORWARD(local_user_init)
FORWARD(user_init)
FORWARD(task_init_privileged)
FORWARD(task_init)
FORWARD(task_post_fork)
FORWARD(task_exit)
FORWARD(exit)
FORWARD(slurmd_exit)
#ifdef WITH_JOB_PROLOG
FORWARD(job_prolog)
#endif
#ifdef WITH_JOB_EPILOG
FORWARD(job_epilog)
#endif
