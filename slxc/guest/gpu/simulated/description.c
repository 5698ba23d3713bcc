/* Which GPUs the node has, and which of them the caller may open. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include "driver.h"

#define DESCRIPTION "/etc/slxc/gpu-driver"
#define MOST_FIELDS 16

struct driver driver;
__attribute__((visibility("hidden"))) const char *node_root;

static struct gpu installed[MOST_GPUS * (1 + MOST_INSTANCES)];
static unsigned installed_count;

/* The kernel asks the device cgroup for this too. */
static bool may_open(const char *file)
{
	return !access(file, R_OK | W_OK);
}

static void add_gpu(char **fields)
{
	struct gpu *gpu = &installed[installed_count++];

	*gpu = (struct gpu){
		.file = fields[0], .uuid = fields[1], .name = fields[2], .memory = atoi(fields[3]),
		.major_capability = atoi(fields[4]), .minor_capability = atoi(strchr(fields[4], '.') + 1),
		.bus_id = fields[6], .bus = strtol(fields[6] + strlen("00000000:"), NULL, 16),
		.minor = atoi(fields[0] + strlen("/dev/nvidia")), .index = -1,
	};
	if (may_open(gpu->file))
		driver.gpus[gpu->index = driver.count++] = gpu;
}

static void add_facts(struct gpu *gpu, char **fields)
{
	unsigned *facts[] = {
		&gpu->multiprocessors, &gpu->pci_id, &gpu->links, &gpu->slices,
		&gpu->socket, &gpu->first_cpu, &gpu->last_cpu,
	};

	for (unsigned i = 0; i < COUNT(facts); i++)
		*facts[i] = atoi(fields[i]);
}

static void add_instance(struct gpu *gpu, char **fields)
{
	struct gpu *instance = &installed[installed_count];
	unsigned *facts[] = {
		&instance->id, &instance->profile_id, &instance->start, &instance->size,
		&instance->slices, &instance->memory, &instance->multiprocessors,
	};

	gpu->is_divided = true;
	if (gpu->index < 0 || !may_open(fields[2]) || !may_open(fields[3]))
		return;
	*instance = *gpu;
	instance->parent = gpu;
	instance->uuid = fields[0];
	instance->profile = fields[1];
	instance->is_divided = false;
	instance->instance_count = 0;
	for (unsigned i = 0; i < COUNT(facts); i++)
		*facts[i] = atoi(fields[4 + i]);
	gpu->instances[instance->index = gpu->instance_count++] = instance;
	installed_count++;
}

static void parse(char *text)
{
	struct gpu *last = NULL;

	for (char *line; (line = strsep(&text, "\n"));) {
		char *kind = strsep(&line, "\t"), *fields[MOST_FIELDS];

		for (unsigned i = 0; i < MOST_FIELDS; i++)
			fields[i] = line ? strsep(&line, "\t") : "";
		if (!strcmp(kind, "driver") && !strcmp(fields[2], "simulated")) {
			driver.version = fields[0];
			driver.cuda_version = fields[1];
		} else if (!strcmp(kind, "gpu") && driver.version) {
			last = &installed[installed_count];
			add_gpu(fields);
		} else if (!strcmp(kind, "facts") && last) {
			add_facts(last, fields);
		} else if (!strcmp(kind, "instance") && last) {
			add_instance(last, fields);
		}
	}
}

bool load_driver(void)
{
	/* In a container of enroot or Docker, in one of Apptainer, and in the node. */
	static const char *const roots[] = { "/proc/driver", "/var/lib/slxc-driver", "" };
	static char text[1 << 16];
	static int is_loading;

	while (__sync_lock_test_and_set(&is_loading, 1))
		usleep(100);
	for (unsigned i = 0; i < COUNT(roots) && !node_root; i++) {
		snprintf(text, sizeof(text), "%s" DESCRIPTION, roots[i]);
		int file = open(text, O_RDONLY | O_CLOEXEC);
		ssize_t size = read(file, text, sizeof(text) - 1);

		close(file);
		if (size > 0) {
			text[size] = 0;
			node_root = roots[i];
			parse(text);
		}
	}
	__sync_lock_release(&is_loading);
	return driver.version;
}

bool is_known(const struct gpu *gpu)
{
	for (unsigned i = 0; i < installed_count; i++)
		if (gpu == &installed[i])
			return true;
	return false;
}

int cuda_version_number(void)
{
	return atoi(driver.cuda_version) * 1000 + atoi(strchr(driver.cuda_version, '.') + 1) * 10;
}

struct gpu *find_by_uuid(const char *start)
{
	struct gpu *found = NULL;

	for (struct gpu *gpu = installed; gpu < installed + installed_count; gpu++) {
		if (gpu->index < 0 || strlen(start) < 4 || strncasecmp(gpu->uuid, start, strlen(start)))
			continue;
		if (found)
			return NULL;
		found = gpu;
	}
	return found;
}

/* Its domain has eight digits, four or none. */
struct gpu *find_by_bus(const char *id)
{
	for (unsigned i = 0; i < driver.count; i++) {
		const char *own = driver.gpus[i]->bus_id;

		if (!strcasecmp(own, id) || !strcasecmp(own + 4, id) || !strcasecmp(own + 9, id))
			return driver.gpus[i];
	}
	return NULL;
}

/* GPUs of one model share their links out evenly. One with MIG has none. */
struct gpu *peer_of(const struct gpu *gpu, unsigned link)
{
	struct gpu *peers[MOST_GPUS];
	unsigned count = 0;

	if (gpu->is_divided || gpu->parent)
		return NULL;
	for (struct gpu *other = installed; other < installed + installed_count; other++)
		if (other != gpu && !other->is_divided && !other->parent && !strcmp(other->name, gpu->name))
			peers[count++] = other;
	return count && link < gpu->links / count * count ? peers[link % count] : NULL;
}

unsigned links_between(const struct gpu *gpu, const struct gpu *other)
{
	unsigned count = 0;

	for (unsigned link = 0; link < gpu->links; link++)
		count += peer_of(gpu, link) == other;
	return count;
}

const char *architecture_of(const struct gpu *gpu, unsigned *number)
{
	static const struct { unsigned least; const char *name; } all[] = {
		{ 70, "Volta" }, { 75, "Turing" }, { 80, "Ampere" }, { 89, "Ada Lovelace" },
		{ 90, "Hopper" }, { 100, "Blackwell" },
	};
	unsigned i = COUNT(all) - 1;

	while (i && all[i].least > gpu->major_capability * 10 + gpu->minor_capability)
		i--;
	*number = 5 + i; /* as NVML counts them */
	return all[i].name;
}
