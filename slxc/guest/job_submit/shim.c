/*
 * A job_submit plugin that asks worker.py. That is a process of its own, so a plugin which
 * crashes, exits or loops costs only the job that it was asked about.
 *
 * A message is the byte 1, the size of the rest in eight hexadecimal digits, and pairs of a key
 * and a value, each with a NUL after it. A key is a field's name, or starts with one of these:
 *
 *   $  a variable of the job      .  a field of the job's record      !  a fact of the request
 *
 * Anything else that the worker sends is its last words. building/python.py defines PLUGIN_NAME,
 * PLUGIN_SOURCE, PLUGIN_REVISION, PYTHON_PROGRAM and WORKER.
 */
#define _GNU_SOURCE
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#if __has_include("src/slurmctld/slurmctld.h")
#include "src/slurmctld/slurmctld.h"
#define HAS_RECORD
#endif

extern void slurm_info(const char *, ...), slurm_error(const char *, ...), slurm_xfree(void **);
extern char *slurm_xstrdup(const char *);

const char plugin_name[] = PLUGIN_NAME;
const char plugin_type[] = "job_submit/" PLUGIN_NAME;
const uint32_t plugin_version = SLURM_VERSION_NUMBER;
const char plugin_revision[] = PLUGIN_REVISION;

#define TEXTS(X)                                                                                   \
	X(alloc_node) X(submit_line) X(name) X(account) X(partition) X(qos) X(reservation) X(wckey) \
	X(comment) X(admin_comment) X(dependency) X(array_inx) X(mail_user) X(script) X(work_dir)  \
	X(std_in) X(std_out) X(std_err) X(features) X(licenses) X(req_nodes) X(exc_nodes)          \
	X(tres_per_job) X(tres_per_node) X(tres_per_socket) X(tres_per_task) X(cpus_per_tres)      \
	X(mem_per_tres)
/* Each with the value that stands for none. */
#define NUMBERS(X)                                                                                 \
	X(user_id, NO_VAL) X(group_id, NO_VAL) X(time_limit, NO_VAL) X(time_min, NO_VAL)           \
	X(begin_time, 0) X(deadline, 0) X(min_nodes, NO_VAL) X(max_nodes, NO_VAL)                  \
	X(min_cpus, NO_VAL) X(num_tasks, NO_VAL) X(cpus_per_task, NO_VAL16)                        \
	X(ntasks_per_node, NO_VAL16) X(pn_min_memory, NO_VAL64) X(shared, NO_VAL16)                \
	X(requeue, NO_VAL16) X(priority, NO_VAL) X(site_factor, NO_VAL) X(nice, NO_VAL)

#define HEADER 9
#define CHANNEL 3
/* The worker ends itself sooner, unless it has been stopped. */
#define PATIENCE_MS 8000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int worker = -1;

static void forget_worker(void)
{
	if (worker >= 0)
		close(worker);
	worker = -1;
}

static void start_worker(void)
{
	char *words[] = { PYTHON_PROGRAM, "-ISuXutf8", "-c", WORKER, PLUGIN_SOURCE, NULL };
	char *variables[] = { "PATH=/usr/local/bin:/usr/bin:/bin", NULL };
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none, all;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	sigemptyset(&none);
	sigfillset(&all);
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, ends[1], CHANNEL);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
	if (!posix_spawn(&pid, words[0], &files, &attributes, words, variables))
		waitpid(pid, NULL, 0);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	close(ends[1]);
	worker = ends[0];
}

static bool worker_is_ready_for(short event)
{
	struct pollfd wanted = { .fd = worker, .events = event };
	int ready;

	do
		ready = poll(&wanted, 1, PATIENCE_MS);
#ifdef IN_SLXC
	while (ready < 0 ? errno == EINTR : !ready && !access("/run/slxc/debugger", F_OK));
#else
	while (ready < 0 && errno == EINTR);
#endif
	return ready > 0;
}

/* Gives what came back, with a NUL after it. It is a whole message if `size` is set. */
static char *ask_worker(const char *request, size_t left, size_t *size)
{
	struct pollfd has_ended = { .fd = worker, .events = POLLIN };
	char *reply = NULL, buffer[4096], digits[HEADER] = "";
	size_t received = 0;
	ssize_t count = 0;
	FILE *stream = open_memstream(&reply, &received);

	if (poll(&has_ended, 1, 0))
		forget_worker();
	if (worker < 0)
		start_worker();
	for (; left && count >= 0 && worker_is_ready_for(POLLOUT); left -= count, request += count)
		count = send(worker, request, left, MSG_NOSIGNAL | MSG_DONTWAIT);
	while (!*size && worker_is_ready_for(POLLIN) && (count = read(worker, buffer, sizeof(buffer))) > 0) {
		fwrite(buffer, 1, count, stream);
		fflush(stream);
		if (received >= HEADER && *reply == 1 &&
		    received == HEADER + strtoul(memcpy(digits, reply + 1, HEADER - 1), NULL, 16))
			*size = received;
	}
	fclose(stream);
	if (!*size)
		forget_worker();
	return reply;
}

static void add_text(FILE *message, const char *key, const char *value)
{
	if (value)
		fprintf(message, "%s%c%s%c", key, 0, value, 0);
}

static void add_number(FILE *message, const char *key, uint64_t value, uint64_t none)
{
	if (value != none)
		fprintf(message, "%s%c%" PRIu64 "%c", key, 0, value, 0);
}

static void describe(FILE *message, job_desc_msg_t *job)
{
#define ADD_TEXT(field) add_text(message, #field, job->field);
#define ADD_NUMBER(field, none) add_number(message, #field, job->field, none);
	TEXTS(ADD_TEXT)
	NUMBERS(ADD_NUMBER)
	for (uint32_t i = 0; job->environment && i < job->env_size; i++)
		fprintf(message, "$%u%c%s%c", i, 0, job->environment[i], 0);
}

static void describe_record(FILE *message, void *record)
{
	add_text(message, "!modify", "yes");
#ifdef HAS_RECORD
	job_record_t *job = record;

	add_number(message, ".job_id", job->job_id, NO_VAL);
	add_number(message, ".user_id", job->user_id, NO_VAL);
	add_number(message, ".time_limit", job->time_limit, NO_VAL);
	add_text(message, ".name", job->name);
	add_text(message, ".account", job->account);
	add_text(message, ".partition", job->partition);
	add_text(message, ".comment", job->comment);
#else
	(void)record;
#endif
}

static void replace(char **field, const char *value)
{
	slurm_xfree((void **)field);
	*field = *value ? slurm_xstrdup(value) : NULL;
}

static void log_lines(void (*log)(const char *, ...), const char *text)
{
	for (const char *end; *text; text = end + !!*end)
		log("%s: %.*s", plugin_type, (int)((end = strchrnul(text, '\n')) - text), text);
}

static int apply(const char *key, const char *end, job_desc_msg_t *job, char **for_user)
{
	int status = SLURM_SUCCESS;

	for (const char *value; key < end; key = strchr(value, 0) + 1) {
		value = strchr(key, 0) + 1;
#define SET_TEXT(field) if (!strcmp(key, #field)) replace(&job->field, value);
#define SET_NUMBER(field, none) if (!strcmp(key, #field)) job->field = *value ? strtoull(value, NULL, 10) : none;
		TEXTS(SET_TEXT)
		NUMBERS(SET_NUMBER)
		if (!strcmp(key, "!user") && for_user)
			replace(for_user, value);
		if (!strcmp(key, "!log"))
			log_lines(slurm_info, value);
		if (!strcmp(key, "!refused"))
			status = SLURM_ERROR;
	}
	return status;
}

static int decide(job_desc_msg_t *job, void *record, uint32_t uid, char **for_user)
{
	char *request, *reply, *last_words, header[HEADER + 1];
	size_t size, reply_size = 0;
	FILE *message = open_memstream(&request, &size);
	int status = SLURM_ERROR;

	fprintf(message, "%*s", HEADER, "");
	add_number(message, "!uid", uid, NO_VAL64);
	describe(message, job);
	if (record)
		describe_record(message, record);
	fclose(message);
	snprintf(header, sizeof(header), "\1%08x", (unsigned)(size - HEADER));
	memcpy(request, header, HEADER);

	pthread_mutex_lock(&lock);
	reply = ask_worker(request, size, &reply_size);
	pthread_mutex_unlock(&lock);
	if (reply_size) {
		status = apply(reply + HEADER, reply + reply_size, job, for_user);
	} else if (asprintf(&last_words, "%s ended without an answer\n%s", PLUGIN_SOURCE, reply) > 0) {
		log_lines(slurm_error, last_words);
		if (for_user)
			replace(for_user, last_words);
		free(last_words);
	}
	free(reply);
	free(request);
	return status;
}

int init(void)
{
	return SLURM_SUCCESS;
}

int fini(void)
{
	forget_worker();
	return SLURM_SUCCESS;
}

int job_submit(job_desc_msg_t *job, uint32_t uid, char **for_user)
{
	return decide(job, NULL, uid, for_user);
}

int job_modify(job_desc_msg_t *change, void *record, uint32_t uid, char **for_user)
{
	/* Before 23.02 there is no such argument. */
	return decide(change, record, uid, SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0) ? for_user : NULL);
}
