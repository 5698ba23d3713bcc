/*
 * Gathers a backtrace when one of Slurm's programs gets a fatal signal or a sanitizer's finding.
 * No core is needed, so the host's core_pattern does not matter.
 *
 * The daemons start with it in LD_PRELOAD, and slurmstepd inherits that. Commands get it from any
 * plugin that slxc has built. With sanitizers it is in /etc/ld.so.preload. building/crashes.py
 * defines OWN_PATH, PYTHON_PROGRAM, RECORDER, and ASAN_RUNTIME, which may be empty.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#define MOST_FRAMES 48
#define SIGNAL_STACK (64 << 10)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

extern int __sigaction(int, const struct sigaction *, struct sigaction *);

static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };
static const char *const programs[] = {
	"slurmstepd", "slurmctld", "slurmdbd", "slurmd", "srun", "sbatch", "salloc", "scrontab",
};
static const char *program;
static pid_t first_pid;
static struct sigaction slurms_abort;

/* Of the one report that is being made. Nothing here allocates, since the heap may be damaged. */
static struct {
	pid_t thread, pid;
	sigjmp_buf give_up;
	int signal, done[2];
	bool is_fatal;
	const char *finding;
	uintptr_t frames[MOST_FRAMES];
	size_t frame_count;
} crash;

static pid_t this_thread(void)
{
	return syscall(SYS_gettid);
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *unused)
{
	int is_interrupted = 0;
	uintptr_t address = _Unwind_GetIPInfo(context, &is_interrupted);

	(void)unused;
	if (is_interrupted) /* what came before is this handler */
		crash.frame_count = 0;
	/* A return address is in the line after the call. */
	if (address)
		crash.frames[crash.frame_count++] = address - !is_interrupted;
	return crash.frame_count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void add_section(const char *path)
{
	char buffer[4096];
	int file = open(path, O_RDONLY);

	for (ssize_t size; (size = read(file, buffer, sizeof(buffer))) > 0;)
		if (write(STDIN_FILENO, buffer, size) < 0)
			break;
	dprintf(STDIN_FILENO, "%c\1", 0);
}

static void print_python_stack(void)
{
	void *(*state_of_thread)(void) = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
	int (*take_lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Ensure");
	int (*run)(const char *) = dlsym(RTLD_DEFAULT, "PyRun_SimpleString");

	if (state_of_thread && state_of_thread()) {
		take_lock();
		run("__import__('faulthandler').dump_traceback(0, all_threads=False)");
	}
}

static void give_up(int signal)
{
	(void)signal;
	siglongjmp(crash.give_up, 1);
}

/* In a copy of the process. Its input becomes a file of sections, and its output the pipe. */
static int become_recorder(void *unused)
{
	static char numbers[MOST_FRAMES + 4][24];
	static char *words[MOST_FRAMES + 12] = { PYTHON_PROGRAM, "-ISBXutf8", "-c", RECORDER };
	static char *variables[] = { "PATH=/usr/local/bin:/usr/bin:/bin", NULL };
	struct sigaction on_alarm = { .sa_handler = give_up };
	uintptr_t facts[] = { crash.pid, crash.signal, crash.is_fatal, crash.pid == first_pid };
	sigset_t none;

	(void)unused;
	crash.thread = this_thread();
	setsid();
	/* A callback may run with the user's effective ids. */
	if (syscall(SYS_setresuid, -1, getuid(), -1) || syscall(SYS_setresgid, -1, getgid(), -1))
		_exit(1);
	dup2(fcntl(crash.done[1], F_DUPFD, 3), STDOUT_FILENO);
	dup2(memfd_create("crash", 0), STDIN_FILENO);
	add_section("/proc/self/maps");
	add_section("/proc/self/cmdline");
	dprintf(STDIN_FILENO, "%s%c\1", crash.finding, 0);

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	__sigaction(SIGALRM, &on_alarm, NULL);
	alarm(2); /* a thread that was not copied may hold a lock */
	if (!sigsetjmp(crash.give_up, 1))
		print_python_stack();
	alarm(0);

	words[4] = (char *)program;
	for (size_t i = 0; i < COUNT(facts) + crash.frame_count; i++) {
		uintptr_t number = i < COUNT(facts) ? facts[i] : crash.frames[i - COUNT(facts)];
		snprintf(words[5 + i] = numbers[i], sizeof(*numbers), "%lu", (unsigned long)number);
	}
	execve(words[0], words, variables);
	_exit(1);
}

static void report(int signal, const char *finding, bool is_fatal)
{
	static char stack[1 << 20] __attribute__((aligned(16)));

	while (!__sync_bool_compare_and_swap(&crash.thread, 0, this_thread()))
		usleep(10000);
	crash.pid = getpid();
	crash.signal = signal;
	crash.finding = finding;
	crash.is_fatal = is_fatal;
	crash.frame_count = 0;
	if (!sigsetjmp(crash.give_up, 1))
		_Unwind_Backtrace(add_frame, NULL);
	/* Not fork, which would run Slurm's handlers and wait for its locks. */
	if (!pipe2(crash.done, O_CLOEXEC)) {
		pid_t child = clone(become_recorder, stack + sizeof(stack), SIGCHLD, NULL);
		struct pollfd end = { .fd = crash.done[0], .events = POLLIN };

		close(crash.done[1]);
		while (poll(&end, 1, 20000) < 0 && errno == EINTR)
			continue;
		close(crash.done[0]);
		if (child > 0 && !is_fatal)
			waitpid(child, NULL, 0);
	}
	crash.thread = 0;
}

static void on_signal(int signal, siginfo_t *details, void *context)
{
	struct sigaction as_by_default = { .sa_handler = SIG_DFL };

	(void)context;
	if (crash.thread == this_thread())
		give_up(signal);
	if (signal == SIGABRT && slurms_abort.sa_handler && details->si_code != SI_TKILL) {
		slurms_abort.sa_handler(signal);
		return;
	}
	report(signal, "", true);
	__sigaction(signal, &as_by_default, NULL);
	raise(signal);
}

/* slurmctld takes SIGABRT as a request to shut down, and abort() would then leave no trace. */
int sigaction(int signal, const struct sigaction *action, struct sigaction *earlier)
{
	bool is_kept = program && signal == SIGABRT && action && !(action->sa_flags & SA_SIGINFO) &&
		       action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;

	if (is_kept)
		slurms_abort = *action;
	return __sigaction(signal, is_kept ? NULL : action, earlier);
}

struct thread {
	void *(*function)(void *), *argument;
};

/* The handler needs a stack of its own, in case the thread's is what has overflowed. */
static void *start_thread(void *given)
{
	struct thread thread = *(struct thread *)given;
	char memory[SIGNAL_STACK];
	stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };

	free(given);
	sigaltstack(&stack, NULL);
	void *result = thread.function(thread.argument);
	stack.ss_flags = SS_DISABLE;
	sigaltstack(&stack, NULL);
	return result;
}

int pthread_create(pthread_t *id, const pthread_attr_t *attributes, void *(*function)(void *),
		   void *argument)
{
	static __typeof__(&pthread_create) create;
	struct thread *thread;
	size_t size = SIZE_MAX;

	if (!create)
		create = dlsym(RTLD_NEXT, "pthread_create");
	if (attributes)
		pthread_attr_getstacksize(attributes, &size);
	if (!program || size < 8 * SIGNAL_STACK || !(thread = malloc(sizeof(*thread))))
		return create(id, attributes, function, argument);
	*thread = (struct thread){ function, argument };
	return create(id, attributes, start_thread, thread);
}

/* Gives whether it was there. */
static bool remove_from_preload(const char *library)
{
	const char *all = getenv("LD_PRELOAD");
	size_t length = strlen(library);

	if (!all || strncmp(all, library, length))
		return false;
	if (all[length])
		setenv("LD_PRELOAD", all + length + 1, 1);
	else
		unsetenv("LD_PRELOAD");
	return true;
}

#include "sanitizers.h"
#include "srun.h"

__attribute__((constructor)) static void start(int argc, char **argv)
{
	static char memory[SIGNAL_STACK];
	stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };
	struct sigaction action = {
		.sa_sigaction = on_signal,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER,
	};

	(void)argc;
	/* Debian's have the suffix -wlm. */
	size_t length = strcspn(program_invocation_short_name, "-:");
	for (size_t i = 0; i < COUNT(programs); i++)
		if (length == strlen(programs[i]) && !strncmp(program_invocation_short_name, programs[i], length))
			program = programs[i];
	if (!program)
		return;
	start_address_sanitizer(argv);
	if (!strcmp(program, "slurmstepd")) /* it is not for what plugins run */
		remove_from_preload(OWN_PATH);
	if (!strcmp(program, "srun"))
		listen_for_crashed_steps();
	first_pid = getpid();
	sigaltstack(&stack, NULL);
	for (size_t i = 0; i < COUNT(fatal_signals); i++)
		__sigaction(fatal_signals[i], &action, NULL);
}
