/*
 * The simulated driver, which NVML, CUDA and nvidia-smi share. templates/boot/gpu-driver.j2 describes
 * the GPUs. Each setting, reading and fault is a file that is read anew for every question.
 */
#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

#define MOST_GPUS 32
#define MOST_INSTANCES 7
#define MOST_PROCESSES 64
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

/* All models have these. Power is in milliwatts, clocks in MHz and temperatures in Celsius. */
enum {
	LEAST_POWER_LIMIT = 100000, MOST_POWER_LIMIT = 400000, IDLE_POWER = 50000,
	IDLE_CLOCK = 210, DEFAULT_CLOCK = 1095, MOST_CLOCK = 1410, CLOCK_STEP = 15, MEMORY_CLOCK = 1215,
	IDLE_TEMPERATURE = 30, MOST_TEMPERATURE = 85, SLOWDOWN_TEMPERATURE = 89, SHUTDOWN_TEMPERATURE = 95,
	PCIE_GENERATION = 4, PCIE_WIDTH = 16,
};

/* The bits of NVML's reasons for a low clock. */
enum {
	GPU_IDLE = 0x1, APPLICATIONS_CLOCKS_SETTING = 0x2, SW_POWER_CAP = 0x4, HW_SLOWDOWN = 0x8,
	SYNC_BOOST = 0x10, SW_THERMAL_SLOWDOWN = 0x20, HW_THERMAL_SLOWDOWN = 0x40,
	HW_POWER_BRAKE_SLOWDOWN = 0x80, ALL_REASONS = 0xff,
};

/* A GPU, or one of its MIG instances, which has the same members but for those of its own. */
struct gpu {
	const char *file, *uuid, *name, *bus_id;
	unsigned memory, major_capability, minor_capability, multiprocessors, pci_id;
	unsigned minor, bus, links, first_cpu, last_cpu, socket, slices;
	/* Among those that the caller may open, or else -1. */
	int index;

	bool is_divided;
	struct gpu *instances[MOST_INSTANCES];
	unsigned instance_count;

	struct gpu *parent;
	const char *profile;
	unsigned id, profile_id, start, size;
};

struct process {
	unsigned pid, memory;
};

/* Its GPUs are those that the kernel lets the caller open. */
extern struct driver {
	const char *version, *cuda_version;
	struct gpu *gpus[MOST_GPUS];
	unsigned count;
} driver;

/* False if the node has no simulated driver. */
bool load_driver(void);
bool is_known(const struct gpu *gpu);
/* As CUDA numbers it: 12080 for 12.8. */
int cuda_version_number(void);
/* By the start of its UUID, which may be an instance's. NULL unless there is exactly one. */
struct gpu *find_by_uuid(const char *start);
struct gpu *find_by_bus(const char *id);
/* The GPU at the other end of that NVLink, which the caller may be unable to open. */
struct gpu *peer_of(const struct gpu *gpu, unsigned link);
unsigned links_between(const struct gpu *gpu, const struct gpu *other);
const char *architecture_of(const struct gpu *gpu, unsigned *number);

long value_of(const struct gpu *gpu, const char *name, long by_default);
/* False if the caller is not root. */
bool set_value(const struct gpu *gpu, const char *name, long value);

bool has_fault(const struct gpu *gpu, const char *kind);
bool has_mismatch(void);
/* Returns once the fault "hang" is undone. */
void await_gpu(const struct gpu *gpu);
/* Opens the list of all events, whose lines have a GPU's UUID, NVML's type and its datum. */
int open_events(void);

unsigned processes_on(const struct gpu *gpu, struct process found[MOST_PROCESSES]);
const char *name_of_process(unsigned pid, char *name, size_t size);
/* In MiB. */
unsigned memory_used(const struct gpu *gpu);
unsigned utilization(const struct gpu *gpu);
unsigned temperature(const struct gpu *gpu);
unsigned power_draw(const struct gpu *gpu);
unsigned power_limit(const struct gpu *gpu);
unsigned graphics_clock(const struct gpu *gpu);
unsigned clock_reasons(const struct gpu *gpu);
unsigned uncorrected_errors(const struct gpu *gpu);
bool needs_reset(const struct gpu *gpu);

#pragma GCC visibility pop
