/*
 * Embeds CPython in a process of Slurm's. All plugins there share one interpreter. It needs:
 *
 *   PLUGIN_NAME      the plugin's name in Slurm
 *   LIBRARY_PATH     the folder that holds the slxc package
 *   PYTHON_PROGRAM   the interpreter whose standard library is used
 *   PYTHON_LIBRARY   its shared library
 */
#include <Python.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <slurm/spank.h>

/* Not linked, since merely loading libpython costs each process a millisecond or two. */
static void *python;
#define PY(function) ((__typeof__(&function))dlsym(python, #function))

/* Isolated: this runs as root, and nothing in the environment may steer it. Never finalised. */
static bool start_python(void)
{
	PyPreConfig preconfig;
	PyConfig config;
	PyStatus status;

	/* Slurm loads plugins locally, but extension modules look for libpython's symbols globally. */
	if (!python && !(python = dlopen(PYTHON_LIBRARY, RTLD_LAZY | RTLD_GLOBAL))) {
		slurm_error("%s: %s", PLUGIN_NAME, dlerror());
		return false;
	}
	if (PY(Py_IsInitialized)())
		return true;

	PY(PyPreConfig_InitIsolatedConfig)(&preconfig);
	preconfig.utf8_mode = 1;
	status = PY(Py_PreInitialize)(&preconfig);

	PY(PyConfig_InitIsolatedConfig)(&config);
	config.site_import = 0;
	config.buffered_stdio = 0;
	if (!PY(PyStatus_Exception)(status))
		status = PY(PyConfig_SetBytesString)(&config, &config.executable, PYTHON_PROGRAM);
	if (!PY(PyStatus_Exception)(status))
		status = PY(Py_InitializeFromConfig)(&config);
	PY(PyConfig_Clear)(&config);
	if (PY(PyStatus_Exception)(status)) {
		slurm_error("%s: cannot start Python: %s", PLUGIN_NAME, status.err_msg);
		return false;
	}
	PY(PyEval_SaveThread)();
	return true;
}

/* Only once: pyxis empties the path as a task enters its container. */
static void add_library(void)
{
	static bool is_added;
	PyObject *path = PY(PySys_GetObject)("path"), *library = PY(PyUnicode_DecodeFSDefault)(LIBRARY_PATH);

	if (!is_added && !PY(PySequence_Contains)(path, library))
		PY(PyList_Insert)(path, 0, library);
	is_added = true;
	PY(Py_DecRef)(library);
}

/* Slurm forks behind the interpreter's back. The id is kept in sys, which all shims share. */
static void catch_up_with_fork(void)
{
	PyObject *last = PY(PySys_GetObject)("_spank_pid");
	PyObject *now = PY(PyLong_FromLong)(getpid());

	if (last && PY(PyObject_RichCompareBool)(last, now, Py_NE)) {
		PY(PyOS_BeforeFork)();
		PY(PyOS_AfterFork_Child)();
	}
	PY(PySys_SetObject)("_spank_pid", now);
	PY(Py_DecRef)(now);
}

struct python_call {
	PyGILState_STATE lock;
	struct sigaction on_interrupt;
};

/* False if there is no interpreter. Otherwise leave_python has to follow. */
static bool enter_python(struct python_call *call)
{
	if (!start_python())
		return false;
	/* Importing `signal`, as subprocess does, would take Ctrl-C away from Slurm. */
	sigaction(SIGINT, NULL, &call->on_interrupt);
	call->lock = PY(PyGILState_Ensure)();
	catch_up_with_fork();
	add_library();
	return true;
}

static void leave_python(struct python_call *call)
{
	PY(PyGILState_Release)(call->lock);
	sigaction(SIGINT, &call->on_interrupt, NULL);
}
