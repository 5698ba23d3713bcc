/* What changes: root's settings, and the readings and faults of slxc/guest/agent/gpus.py. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include "driver.h"

#define SETTINGS "/run/slxc/gpu-settings"

extern const char *node_root __attribute__((visibility("hidden")));

static bool read_text(const char *path, char *text, size_t size)
{
	int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = file < 0 ? 0 : read(file, text, size - 1);

	if (file >= 0)
		close(file);
	text[length > 0 ? length : 0] = 0;
	return length > 0;
}

static bool text_of(const char *owner, const char *name, char *text, size_t size)
{
	char path[256];

	snprintf(path, sizeof(path), "%s" SETTINGS "/%s.%s", node_root, owner, name);
	return read_text(path, text, size);
}

static const struct gpu *whole(const struct gpu *gpu)
{
	return gpu->parent ? gpu->parent : gpu;
}

long value_of(const struct gpu *gpu, const char *name, long by_default)
{
	char text[32];

	return text_of(whole(gpu)->uuid, name, text, sizeof(text)) ? atol(text) : by_default;
}

/* It is replaced whole, since the prologs of several jobs run at once. */
bool set_value(const struct gpu *gpu, const char *name, long value)
{
	char path[256], draft[256], text[32];

	snprintf(path, sizeof(path), "%s" SETTINGS "/%s.%s", node_root, whole(gpu)->uuid, name);
	snprintf(draft, sizeof(draft), "%s" SETTINGS "/draft.%d", node_root, getpid());
	int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (file < 0)
		return false;
	bool is_written = !fchmod(file, 0644) && write(file, text, snprintf(text, sizeof(text), "%ld", value)) > 0;
	close(file);
	return is_written && !rename(draft, path);
}

bool has_fault(const struct gpu *gpu, const char *kind)
{
	char name[32];

	snprintf(name, sizeof(name), "fault.%s", kind);
	return value_of(gpu, name, 0);
}

bool has_mismatch(void)
{
	char text[8];

	return text_of("driver", "fault.mismatch", text, sizeof(text));
}

void await_gpu(const struct gpu *gpu)
{
	while (has_fault(gpu, "hang"))
		usleep(50000);
}

int open_events(void)
{
	char path[256];

	snprintf(path, sizeof(path), "%s" SETTINGS "/events", node_root);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* The file has the id and the memory of each. */
unsigned processes_on(const struct gpu *gpu, struct process found[MOST_PROCESSES])
{
	char text[MOST_PROCESSES * 24], *rest = text;
	unsigned count = 0;

	text_of(gpu->uuid, "reading.processes", text, sizeof(text));
	for (unsigned pid; count < MOST_PROCESSES && (pid = strtol(rest, &rest, 10));) {
		found[count] = (struct process){ pid, strtol(rest, &rest, 10) };
		count += !kill(pid, 0) || errno == EPERM;
	}
	return count;
}

const char *name_of_process(unsigned pid, char *name, size_t size)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/cmdline", pid);
	return read_text(path, name, size) ? name : NULL;
}

unsigned memory_used(const struct gpu *gpu)
{
	struct process processes[MOST_PROCESSES];
	unsigned long used = 0;
	char text[32];

	if (text_of(gpu->uuid, "reading.memory_used", text, sizeof(text)))
		return atol(text);
	for (unsigned i = processes_on(gpu, processes); i--;)
		used += processes[i].memory;
	for (unsigned i = 0; i < gpu->instance_count; i++)
		used += memory_used(gpu->instances[i]);
	return used < gpu->memory ? used : gpu->memory;
}

unsigned utilization(const struct gpu *gpu)
{
	return value_of(gpu, "reading.utilization", 0);
}

unsigned temperature(const struct gpu *gpu)
{
	if (has_fault(gpu, "hot"))
		return SLOWDOWN_TEMPERATURE + 3;
	return value_of(gpu, "reading.temperature", IDLE_TEMPERATURE);
}

unsigned power_limit(const struct gpu *gpu)
{
	return value_of(gpu, "power_limit", MOST_POWER_LIMIT);
}

unsigned power_draw(const struct gpu *gpu)
{
	unsigned by_load = IDLE_POWER + (power_limit(gpu) - IDLE_POWER) / 100 * utilization(gpu);

	return value_of(gpu, "reading.power_draw", by_load);
}

unsigned clock_reasons(const struct gpu *gpu)
{
	if (temperature(gpu) >= SLOWDOWN_TEMPERATURE)
		return HW_SLOWDOWN | HW_THERMAL_SLOWDOWN | SW_THERMAL_SLOWDOWN;
	if (temperature(gpu) > MOST_TEMPERATURE)
		return SW_THERMAL_SLOWDOWN;
	return utilization(gpu) ? 0 : GPU_IDLE;
}

unsigned graphics_clock(const struct gpu *gpu)
{
	unsigned locked = value_of(gpu, "locked_clock", 0);

	if (clock_reasons(gpu) & HW_SLOWDOWN)
		return IDLE_CLOCK;
	if (locked)
		return locked;
	return utilization(gpu) ? value_of(gpu, "applications_clock", DEFAULT_CLOCK) : IDLE_CLOCK;
}

unsigned uncorrected_errors(const struct gpu *gpu)
{
	return has_fault(gpu, "ecc");
}

bool needs_reset(const struct gpu *gpu)
{
	return has_fault(gpu, "ecc") || has_fault(gpu, "xid");
}
