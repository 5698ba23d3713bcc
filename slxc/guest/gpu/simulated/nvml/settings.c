/* What root can change: modes, the power limit and clocks. */
#include "common.h"

static int change(struct gpu *gpu, bool is_valid, const char *name, long value)
{
	BEGIN_ON(gpu, is_valid);
	SUPPORTED(!gpu->parent);
	return set_value(gpu, name, value) ? NVML_SUCCESS : NVML_ERROR_NO_PERMISSION;
}

static bool is_clock(unsigned clock)
{
	return clock >= IDLE_CLOCK && clock <= MOST_CLOCK;
}

OF_WHOLE_GPU(nvmlDeviceGetPersistenceMode, value_of(gpu, "persistence", 0))

int nvmlDeviceSetPersistenceMode(struct gpu *gpu, unsigned mode)
{
	return change(gpu, mode <= 1, "persistence", mode);
}

OF_WHOLE_GPU(nvmlDeviceGetComputeMode, value_of(gpu, "compute_mode", 0))

int nvmlDeviceSetComputeMode(struct gpu *gpu, unsigned mode)
{
	bool is_valid = !mode || mode == NVML_COMPUTEMODE_PROHIBITED || mode == NVML_COMPUTEMODE_EXCLUSIVE_PROCESS;

	return change(gpu, is_valid, "compute_mode", mode);
}

OF_WHOLE_GPU(nvmlDeviceGetPowerManagementMode, true)
OF_WHOLE_GPU(nvmlDeviceGetPowerManagementDefaultLimit, MOST_POWER_LIMIT)
OF_WHOLE_GPU(nvmlDeviceGetPowerManagementLimit, power_limit(gpu))
ALSO(nvmlDeviceGetEnforcedPowerLimit, nvmlDeviceGetPowerManagementLimit);

int nvmlDeviceGetPowerManagementLimitConstraints(struct gpu *gpu, unsigned *least, unsigned *most)
{
	BEGIN_ON(gpu, least && most);
	*least = LEAST_POWER_LIMIT;
	*most = MOST_POWER_LIMIT;
	return NVML_SUCCESS;
}

int nvmlDeviceSetPowerManagementLimit(struct gpu *gpu, unsigned limit)
{
	return change(gpu, limit >= LEAST_POWER_LIMIT && limit <= MOST_POWER_LIMIT, "power_limit", limit);
}

#define GIVES_CLOCK(function, of_graphics)                                     \
	int function(struct gpu *gpu, unsigned kind, unsigned *clock)          \
	{                                                                      \
		BEGIN_ON(gpu, clock && kind < NVML_CLOCK_COUNT);               \
		*clock = kind == NVML_CLOCK_MEM ? MEMORY_CLOCK : (of_graphics); \
		return NVML_SUCCESS;                                           \
	}

GIVES_CLOCK(nvmlDeviceGetMaxClockInfo, MOST_CLOCK)
GIVES_CLOCK(nvmlDeviceGetDefaultApplicationsClock, DEFAULT_CLOCK)
GIVES_CLOCK(nvmlDeviceGetApplicationsClock, value_of(gpu, "applications_clock", DEFAULT_CLOCK))

int nvmlDeviceGetSupportedMemoryClocks(struct gpu *gpu, unsigned *count, unsigned *clocks)
{
	BEGIN_ON(gpu, count);
	int status = make_room(1, count, clocks);
	if (!status)
		*clocks = MEMORY_CLOCK;
	return status;
}

int nvmlDeviceGetSupportedGraphicsClocks(struct gpu *gpu, unsigned memory, unsigned *count, unsigned *clocks)
{
	BEGIN_ON(gpu, count);
	REQUIRE(memory == MEMORY_CLOCK, NVML_ERROR_NOT_FOUND);
	int status = make_room(1 + (MOST_CLOCK - IDLE_CLOCK) / CLOCK_STEP, count, clocks);
	for (unsigned i = 0; !status && i < *count; i++)
		clocks[i] = MOST_CLOCK - i * CLOCK_STEP;
	return status;
}

int nvmlDeviceSetApplicationsClocks(struct gpu *gpu, unsigned memory, unsigned graphics)
{
	return change(gpu, memory == MEMORY_CLOCK && is_clock(graphics), "applications_clock", graphics);
}

int nvmlDeviceResetApplicationsClocks(struct gpu *gpu)
{
	return change(gpu, true, "applications_clock", DEFAULT_CLOCK);
}

int nvmlDeviceSetGpuLockedClocks(struct gpu *gpu, unsigned least, unsigned most)
{
	return change(gpu, is_clock(least) && is_clock(most) && least <= most, "locked_clock", least);
}

int nvmlDeviceResetGpuLockedClocks(struct gpu *gpu)
{
	return change(gpu, true, "locked_clock", 0);
}
