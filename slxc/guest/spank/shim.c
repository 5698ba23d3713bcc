/*
 * Slurm loads only native plugins. This one embeds CPython and forwards each SPANK callback to
 * slxc.guest.spank.bridge. It is built once for each plugin, by building/shim.py, which defines
 * what interpreter.h needs, and:
 *
 *   PLUGIN_SOURCE    a module's name, or the path of a .py file or a package
 *   PLUGIN_REVISION  changes with the code that slurmd runs, so that a reload restarts slurmd
 *   WITH_JOB_PROLOG, WITH_JOB_EPILOG   optional, since each costs every job a process
 *   OMITTED          those of the two that the plugin lacks
 *   ONLY_STARTS_SLURMD   optional, if it keeps nothing in slurmd after `init`
 */
#include "interpreter.h"
#include <errno.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include "trace.h"
#include "sandbox.h"
#include "on_demand.h"
#include "unchecked.h"

/* What the bridge returns. */
enum outcome { OK, FAILED, CONTAINED, SKIPPED };
static const char *const outcomes[] = { "ok", "failed", "failed", "skipped" };

const char plugin_name[] = PLUGIN_NAME;
const char plugin_type[] = "spank";
const unsigned int plugin_version = SLURM_VERSION_NUMBER;
const unsigned int spank_plugin_version = 1;
const char plugin_revision[] = PLUGIN_REVISION;

/* Until then the options come from the table, and no callback reaches the plugin. */
static bool awaits_demand;
static int plugin_argc;
static char **plugin_argv;

/* The options that Slurm has delivered until then, each as its name and its value. */
static char *(*held)[2];
static int held_count;

static pthread_t preloader;
static bool is_preloading;

/* With no bridge to decide, fail only where that neither drains the node nor stops slurmd. */
static enum outcome without_bridge(const char *callback)
{
	bool is_command = spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR;

	return is_command || !strcmp(callback, "task_init") ? FAILED : CONTAINED;
}

static enum outcome call_bridge(const char *callback, spank_t spank, int argc, char **argv)
{
	PyObject *arguments = PY(PyList_New)(argc), *result = NULL;
	PyObject *bridge = PY(PyImport_ImportModule)("slxc.guest.spank.bridge");
	enum outcome outcome;

	for (int i = 0; i < argc; i++)
		PY(PyList_SetItem)(arguments, i, PY(PyUnicode_DecodeFSDefault)(argv[i]));
	if (bridge)
		result = PY(PyObject_CallMethod)(bridge, "dispatch", "ssssKO", PLUGIN_NAME, PLUGIN_SOURCE,
					     OMITTED, callback, (unsigned long long)(uintptr_t)spank,
					     arguments);
	if (result) {
		outcome = PY(PyLong_AsLong)(result);
	} else {
		slurm_error("%s: cannot load the Python side from %s", plugin_name, LIBRARY_PATH);
		PY(PyErr_Print)();
		outcome = without_bridge(callback);
	}
	PY(Py_DecRef)(result);
	PY(Py_DecRef)(bridge);
	PY(Py_DecRef)(arguments);
	return outcome;
}

static enum outcome call_python(const char *callback, spank_t spank, int argc, char **argv)
{
	struct python_call call;

	if (!enter_python(&call))
		return without_bridge(callback);
	enum outcome outcome = call_bridge(callback, spank, argc, argv);
	leave_python(&call);
	return outcome;
}

static enum outcome traced(const char *callback, spank_t spank, int argc, char **argv)
{
	int events = trace_begin(PLUGIN_NAME, callback, spank);
	enum outcome outcome = call_python(callback, spank, argc, argv);

	trace_end(events, outcomes[outcome]);
	return outcome;
}

static enum outcome pass_option(char **words)
{
	return call_python("option", NULL, words[1] ? 2 : 1, words);
}

/* Makes up for `init` and the held options. Without a handle, the bridge offers no option again. */
static enum outcome start_on_demand(void)
{
	enum outcome outcome;

	if (!awaits_demand)
		return OK;
	awaits_demand = false;
	outcome = traced("init", NULL, plugin_argc, plugin_argv);
	for (int i = 0; i < held_count && outcome != FAILED; i++)
		outcome = pass_option(held[i]);
	return outcome;
}

static bool will_preload(void)
{
	return spank_context() == S_CTX_REMOTE && has_preload();
}

static int deliver_option(int place, const char *value, int remote)
{
	char *words[] = { (char *)option_name(place), (char *)value };

	(void)remote;
	if (awaits_demand && (will_preload() || needs_no_check(words[0], value))) {
		if (!(held = reallocarray(held, held_count + 1, sizeof(*held))))
			return -1;
		held[held_count][0] = words[0];
		held[held_count++][1] = value ? strdup(value) : NULL;
		return 0;
	}
	return start_on_demand() == FAILED || pass_option(words) == FAILED ? -1 : 0;
}

static void *preload(void *unused)
{
	call_python("preload", NULL, 0, NULL);
	return unused;
}

/* The interpreter itself starts here, since it reads `environ`, which Slurm may be about to change. */
static bool begin_preload(void)
{
	return is_preloading = start_python() && !pthread_create(&preloader, NULL, preload, NULL);
}

/* Of this thread alone. libc would interrupt each of Slurm's threads, and change theirs too. */
static void set_effective_ids(uid_t uid, gid_t gid)
{
	if (syscall(SYS_setresuid, -1, getuid(), -1) || syscall(SYS_setresgid, -1, gid, -1) ||
	    syscall(SYS_setresuid, -1, uid, -1))
		abort();
}

/* Makes up for the callbacks that have waited, with the ids that they would have had. */
static void finish_preload(spank_t spank)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	pthread_join(preloader, NULL);
	is_preloading = false;
	set_effective_ids(getuid(), getgid());
	start_on_demand();
	traced("init_post_opt", spank, plugin_argc, plugin_argv);
	set_effective_ids(uid, gid);
}

/* Only after the options, since an earlier plugin may have set a variable. */
static bool is_demanded(spank_t spank)
{
	return (held_count && !may_stay_unchecked()) || has_own_variable(spank);
}

/* The interpreter would be half the memory of a node that shares its container. */
static bool leaves_slurmd_alone(void)
{
#ifdef ONLY_STARTS_SLURMD
	return spank_context() == S_CTX_SLURMD && !access("/run/pack", F_OK);
#else
	return false;
#endif
}

/* By a pipe, since slurmd may reap the child itself. */
static enum outcome init_in_child(spank_t spank, int argc, char **argv)
{
	char outcome = FAILED;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0)
		return traced("init", spank, argc, argv);
	if (!child) {
		outcome = traced("init", spank, argc, argv);
		_exit(write(ends[1], &outcome, 1) != 1);
	}
	close(ends[1]);
	while (read(ends[0], &outcome, 1) < 0 && errno == EINTR)
		;
	close(ends[0]);
	waitpid(child, NULL, 0);
	return outcome;
}

static int forward(const char *callback, spank_t spank, int argc, char **argv)
{
	if (leaves_slurmd_alone())
		return !strcmp(callback, "init") && init_in_child(spank, argc, argv) == FAILED ? -1 : 0;
	if (!strcmp(callback, "init")) {
		await_gdb(spank);
		plugin_argc = argc;
		plugin_argv = argv;
		trace_remember(spank);
		awaits_demand = !python && offer_from_table(spank, argc, argv, deliver_option);
	}
	if (is_preloading)
		finish_preload(spank);
	if (awaits_demand && !strcmp(callback, "init_post_opt") && is_demanded(spank)) {
		if (will_preload() && begin_preload())
			return 0;
		if (start_on_demand() == FAILED)
			return -1;
	}
	if (awaits_demand)
		return 0;
	return traced(callback, spank, argc, argv) == FAILED ? -1 : 0;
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
