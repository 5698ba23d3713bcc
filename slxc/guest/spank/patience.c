/* `slxc debug` preloads this, so that srun waits for a slurmstepd that a debugger has stopped. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <slurm/slurm.h>

/* srun gives a launch ten minutes. No setting changes that. */
#define LAUNCH_SECONDS 590

extern slurm_conf_t slurm_conf __attribute__((weak));

/* The launch's RPC is not answered until the plugins' first callbacks have returned. */
int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	if (&slurm_conf)
		slurm_conf.msg_timeout = 30000;
	return syscall(SYS_connect, socket, address.__sockaddr__, size);
}

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *lock, const struct timespec *end)
{
	/* On x86-64, an older glibc's dlsym would give a version with another pthread_cond_t. */
	void *versioned = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
	__typeof__(&pthread_cond_timedwait) wait = versioned ? versioned : dlsym(RTLD_NEXT, "pthread_cond_timedwait");
	time_t seconds = end->tv_sec - time(NULL);
	static const struct timespec *of_the_launch;

	if (seconds > LAUNCH_SECONDS && seconds <= LAUNCH_SECONDS + 10)
		of_the_launch = end;
	return end == of_the_launch ? pthread_cond_wait(condition, lock) : wait(condition, lock, end);
}

__attribute__((constructor)) static void keep_from_the_job(void)
{
	if (!strncmp(program_invocation_short_name, "srun", 4))
		unsetenv("LD_PRELOAD");
}
