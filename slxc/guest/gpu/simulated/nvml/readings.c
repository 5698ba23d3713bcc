/* Memory, load, processes, power, clocks, temperature and ECC. */
#include <sys/time.h>
#include "common.h"

static wide microseconds(void)
{
	struct timeval now;

	gettimeofday(&now, NULL);
	return now.tv_sec * 1000000ULL + now.tv_usec;
}

int nvmlDeviceGetMemoryInfo(struct gpu *gpu, nvmlMemory_t *memory)
{
	BEGIN_ON(gpu, memory);
	wide total = MIB(gpu->memory), used = MIB(memory_used(gpu));
	*memory = (nvmlMemory_t){ .total = total, .free = total - used, .used = used };
	return NVML_SUCCESS;
}

int nvmlDeviceGetMemoryInfo_v2(struct gpu *gpu, nvmlMemory_v2_t *memory)
{
	BEGIN_ON(gpu, memory);
	REQUIRE(memory->version == (sizeof(*memory) | 2 << 24), NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
	memory->total = MIB(gpu->memory);
	memory->used = MIB(memory_used(gpu));
	memory->free = memory->total - memory->used;
	memory->reserved = 0;
	return NVML_SUCCESS;
}

GIVES(nvmlDeviceGetBAR1MemoryInfo, nvmlBAR1Memory_t, true,
      ((nvmlBAR1Memory_t){ .bar1Total = MIB(gpu->memory), .bar1Free = MIB(gpu->memory) }))

/* A GPU with MIG does not report that. */
GIVES(nvmlDeviceGetUtilizationRates, nvmlUtilization_t, !gpu->parent && !gpu->is_divided,
      ((nvmlUtilization_t){ utilization(gpu), value_of(gpu, "reading.memory_utilization", 0) }))

int nvmlDeviceGetEncoderUtilization(struct gpu *gpu, unsigned *percent, unsigned *period)
{
	BEGIN_ON(gpu, percent && period);
	SUPPORTED(!gpu->parent && !gpu->is_divided);
	*percent = 0;
	*period = 200000;
	return NVML_SUCCESS;
}
ALSO(nvmlDeviceGetDecoderUtilization, nvmlDeviceGetEncoderUtilization);

int nvmlDeviceGetComputeRunningProcesses_v3(struct gpu *gpu, unsigned *count, nvmlProcessInfo_t *list)
{
	struct process found[MOST_PROCESSES];

	BEGIN_ON(gpu, count);
	int status = make_room(processes_on(gpu, found), count, list);
	for (unsigned i = 0; !status && i < *count; i++)
		list[i] = (nvmlProcessInfo_t){
			found[i].pid, MIB(found[i].memory),
			gpu->parent ? gpu->id : NO_INSTANCE, gpu->parent ? 0 : NO_INSTANCE,
		};
	return status;
}
ALSO(nvmlDeviceGetComputeRunningProcesses_v2, nvmlDeviceGetComputeRunningProcesses_v3);

int nvmlDeviceGetComputeRunningProcesses(struct gpu *gpu, unsigned *count, nvmlProcessInfo_v1_t *list)
{
	struct process found[MOST_PROCESSES];

	BEGIN_ON(gpu, count);
	int status = make_room(processes_on(gpu, found), count, list);
	for (unsigned i = 0; !status && i < *count; i++)
		list[i] = (nvmlProcessInfo_v1_t){ found[i].pid, MIB(found[i].memory) };
	return status;
}

int nvmlDeviceGetGraphicsRunningProcesses(struct gpu *gpu, unsigned *count, void *list)
{
	BEGIN_ON(gpu, count);
	return make_room(0, count, list);
}
ALSO(nvmlDeviceGetGraphicsRunningProcesses_v2, nvmlDeviceGetGraphicsRunningProcesses);
ALSO(nvmlDeviceGetGraphicsRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses);
ALSO(nvmlDeviceGetMPSComputeRunningProcesses, nvmlDeviceGetGraphicsRunningProcesses);
ALSO(nvmlDeviceGetMPSComputeRunningProcesses_v2, nvmlDeviceGetGraphicsRunningProcesses);
ALSO(nvmlDeviceGetMPSComputeRunningProcesses_v3, nvmlDeviceGetGraphicsRunningProcesses);

/* The processes share the GPU's load evenly. */
int nvmlDeviceGetProcessUtilization(struct gpu *gpu, nvmlProcessUtilizationSample_t *list,
				    unsigned *count, wide since)
{
	struct process found[MOST_PROCESSES];

	BEGIN_ON(gpu, count);
	SUPPORTED(!gpu->parent && !gpu->is_divided);
	int status = make_room(processes_on(gpu, found), count, list);
	for (unsigned i = 0; !status && i < *count; i++)
		list[i] = (nvmlProcessUtilizationSample_t){
			.pid = found[i].pid, .timeStamp = microseconds(), .smUtil = utilization(gpu) / *count,
		};
	return *count ? status : NVML_ERROR_NOT_FOUND;
}

int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size)
{
	BEGIN(name && size);
	return name_of_process(pid, name, size) ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

OF_WHOLE_GPU(nvmlDeviceGetPowerUsage, power_draw(gpu))
OF_WHOLE_GPU(nvmlDeviceGetPerformanceState, 0)
ALSO(nvmlDeviceGetPowerState, nvmlDeviceGetPerformanceState);

int nvmlDeviceGetClockInfo(struct gpu *gpu, unsigned kind, unsigned *clock)
{
	BEGIN_ON(gpu, clock && kind < NVML_CLOCK_COUNT);
	*clock = kind == NVML_CLOCK_MEM ? MEMORY_CLOCK : graphics_clock(gpu);
	return NVML_SUCCESS;
}

GIVES(nvmlDeviceGetCurrentClocksEventReasons, wide, !gpu->parent, clock_reasons(gpu))
GIVES(nvmlDeviceGetSupportedClocksEventReasons, wide, !gpu->parent, ALL_REASONS)
ALSO(nvmlDeviceGetCurrentClocksThrottleReasons, nvmlDeviceGetCurrentClocksEventReasons);
ALSO(nvmlDeviceGetSupportedClocksThrottleReasons, nvmlDeviceGetSupportedClocksEventReasons);

int nvmlDeviceGetTemperature(struct gpu *gpu, unsigned sensor, unsigned *degrees)
{
	BEGIN_ON(gpu, degrees && !sensor);
	*degrees = temperature(gpu);
	return NVML_SUCCESS;
}

int nvmlDeviceGetTemperatureV(struct gpu *gpu, nvmlTemperature_t *reading)
{
	BEGIN(reading);
	return nvmlDeviceGetTemperature(gpu, reading->sensorType, (unsigned *)&reading->temperature);
}

int nvmlDeviceGetTemperatureThreshold(struct gpu *gpu, unsigned kind, unsigned *degrees)
{
	static const unsigned all[] = {
		SHUTDOWN_TEMPERATURE, SLOWDOWN_TEMPERATURE, SHUTDOWN_TEMPERATURE, MOST_TEMPERATURE,
	};

	BEGIN_ON(gpu, degrees);
	SUPPORTED(kind < COUNT(all));
	*degrees = all[kind];
	return NVML_SUCCESS;
}

int nvmlDeviceGetEccMode(struct gpu *gpu, unsigned *current, unsigned *pending)
{
	BEGIN_ON(gpu, current && pending);
	*current = *pending = true;
	return NVML_SUCCESS;
}

int nvmlDeviceGetMemoryErrorCounter(struct gpu *gpu, unsigned type, unsigned period,
				    unsigned location, wide *count)
{
	BEGIN_ON(gpu, count && type <= NVML_MEMORY_ERROR_TYPE_UNCORRECTED && period <= 1);
	bool is_hit = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && location == NVML_MEMORY_LOCATION_DRAM;
	*count = is_hit ? uncorrected_errors(gpu) : 0;
	return NVML_SUCCESS;
}

int nvmlDeviceGetTotalEccErrors(struct gpu *gpu, unsigned type, unsigned period, wide *count)
{
	return nvmlDeviceGetMemoryErrorCounter(gpu, type, period, NVML_MEMORY_LOCATION_DRAM, count);
}

int nvmlDeviceGetRemappedRows(struct gpu *gpu, unsigned *corrected, unsigned *uncorrected,
			      unsigned *is_pending, unsigned *has_failed)
{
	BEGIN_ON(gpu, corrected && uncorrected && is_pending && has_failed);
	*corrected = *has_failed = 0;
	*uncorrected = *is_pending = uncorrected_errors(gpu);
	return NVML_SUCCESS;
}

static long field_of(struct gpu *gpu, unsigned id)
{
	switch (id) {
	case NVML_FI_DEV_ECC_SBE_VOL_TOTAL:
	case NVML_FI_DEV_ECC_SBE_AGG_TOTAL:
		return 0;
	case NVML_FI_DEV_ECC_DBE_VOL_TOTAL:
	case NVML_FI_DEV_ECC_DBE_AGG_TOTAL:
		return uncorrected_errors(gpu);
	case NVML_FI_DEV_MEMORY_TEMP:
		return temperature(gpu);
	case NVML_FI_DEV_NVLINK_LINK_COUNT:
		return gpu->links;
	case NVML_FI_DEV_POWER_INSTANT:
		return power_draw(gpu);
	}
	return -1;
}

int nvmlDeviceGetFieldValues(struct gpu *gpu, int count, nvmlFieldValue_t *fields)
{
	BEGIN_ON(gpu, fields && count > 0);
	for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
		long value = field_of(gpu, field->fieldId);

		field->timestamp = microseconds();
		field->latencyUsec = 0;
		field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
		field->nvmlReturn = value < 0 ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
		field->value = value < 0 ? 0 : value;
	}
	return NVML_SUCCESS;
}
