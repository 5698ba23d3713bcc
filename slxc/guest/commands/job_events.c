/* Has slurmctld do at once, by its own functions, what it otherwise does in its own time.
 *
 * It looks at time limits only every 30 s, and preempts only for another job. slxc preloads this
 * once a test asks for either. A request is a file with a word and a job's id:
 *   check    look at all time limits and grace times
 *   warn     send the signal of --signal
 *   preempt  preempt the job
 * The file is removed once that is done.
 */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <slurm/slurm.h>

/* Of slurmctld's locks for configuration, jobs, nodes, partitions and federation, and of any that
 * a later release adds: 1 is to read, and 2 to write. */
typedef struct { int level[8]; } locks;

#define OF_SLURMCTLD extern __attribute__((weak))
OF_SLURMCTLD void lock_slurmctld(locks), unlock_slurmctld(locks), job_time_limit(void);
OF_SLURMCTLD void *find_job_record(uint32_t id);
OF_SLURMCTLD void send_job_warn_signal(void *job, bool ignore_time);
OF_SLURMCTLD uint16_t slurm_job_preempt_mode(void *job);
OF_SLURMCTLD uint32_t slurm_job_preempt(void *job, void *by, uint16_t mode, bool ignore_time);
OF_SLURMCTLD int job_signal(void *job, uint16_t signal, uint16_t flags, uid_t, bool preempt);
/* 26.05 has the second in place of the first. */
OF_SLURMCTLD int job_requeue(uid_t, uint32_t id, void *message, bool preempt, uint32_t flags);
OF_SLURMCTLD int job_requeue_internal(uid_t, void *job, bool preempt, uint32_t flags);

static void preempt(void *job, uint32_t id)
{
    uint16_t mode = slurm_job_preempt_mode(job);
    if (mode == PREEMPT_MODE_REQUEUE || mode == PREEMPT_MODE_CANCEL) {
        slurm_job_preempt(job, job, mode, true);
        return;
    }
    /* The site does not preempt this job, so it goes as under PreemptMode=REQUEUE. */
    int refused = job_requeue_internal ? job_requeue_internal(0, job, true, 0)
                                       : job_requeue(0, id, NULL, true, 0);
    if (refused)
        job_signal(job, SIGKILL, 0, 0, true);
}

static void act(const char *request, uint32_t id)
{
    locks needed = {{1, 2, 2, 1, 1}};
    lock_slurmctld(needed);
    void *job = find_job_record(id);
    if (strcmp(request, "check") == 0)
        job_time_limit();
    else if (job && strcmp(request, "warn") == 0)
        send_job_warn_signal(job, true);
    else if (job)
        preempt(job, id);
    unlock_slurmctld(needed);
}

static void *serve(void *unused)
{
    char path[64], request[16];
    /* slurmctld starts copies of itself, and closes whatever is open before it begins. */
    snprintf(path, sizeof path, "/run/slxc/job-events/%d", getpid());
    for (unsigned id;; usleep(20000)) {
        FILE *file = access(path, F_OK) == 0 ? fopen(path, "re") : NULL;
        if (!file)
            continue;
        if (fscanf(file, "%15s %u", request, &id) == 2)
            act(request, id);
        fclose(file);
        unlink(path);
    }
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    sigset_t all, before;
    pthread_t thread;
    if (!job_time_limit) /* a program that slurmctld has started */
        return;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&thread, NULL, serve, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
