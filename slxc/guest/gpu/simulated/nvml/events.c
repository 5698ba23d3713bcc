/* Events, which faults add to a file. */
#include <stdlib.h>
#include <unistd.h>
#include "common.h"

#define ALL_EVENTS                                                                               \
	(nvmlEventTypeSingleBitEccError | nvmlEventTypeDoubleBitEccError | nvmlEventTypePState | \
	 nvmlEventTypeXidCriticalError | nvmlEventTypeClock)
#define PAUSE_MS 20

struct event_set {
	off_t seen;
	/* By the GPU's index. */
	wide wanted[MOST_GPUS];
};

GIVES(nvmlDeviceGetSupportedEventTypes, wide, !gpu->parent, ALL_EVENTS)

int nvmlEventSetCreate(struct event_set **set)
{
	BEGIN(set);
	REQUIRE(*set = calloc(1, sizeof(**set)), NVML_ERROR_MEMORY);
	int events = open_events();
	if (events >= 0) {
		(*set)->seen = lseek(events, 0, SEEK_END);
		close(events);
	}
	return NVML_SUCCESS;
}

int nvmlEventSetFree(struct event_set *set)
{
	BEGIN(set);
	free(set);
	return NVML_SUCCESS;
}

int nvmlDeviceRegisterEvents(struct gpu *gpu, wide types, struct event_set *set)
{
	BEGIN_ON(gpu, set);
	SUPPORTED(!gpu->parent && types & ALL_EVENTS);
	set->wanted[gpu->index] |= types;
	return NVML_SUCCESS;
}

static bool take_event(struct event_set *set, nvmlEventData_t *event)
{
	int events = open_events();
	char line[128] = "", *end, *rest;
	bool is_found = false;

	while (!is_found && events >= 0 && pread(events, memset(line, 0, sizeof(line)), sizeof(line) - 1, set->seen) > 0 &&
	       (end = strchr(line, '\n'))) {
		set->seen += end + 1 - line;
		rest = line;
		struct gpu *gpu = find_by_uuid(strsep(&rest, " "));
		wide type = strtol(rest, &rest, 10);

		if ((is_found = gpu && set->wanted[gpu->index] & type))
			*event = (nvmlEventData_t){ gpu, type, strtol(rest, NULL, 10), NO_INSTANCE, NO_INSTANCE };
	}
	if (events >= 0)
		close(events);
	return is_found;
}

int nvmlEventSetWait_v2(struct event_set *set, nvmlEventData_t *event, unsigned milliseconds)
{
	BEGIN(set && event);
	for (wide waited = 0; !take_event(set, event); waited += PAUSE_MS) {
		REQUIRE(waited < milliseconds, NVML_ERROR_TIMEOUT);
		usleep(PAUSE_MS * 1000);
	}
	return NVML_SUCCESS;
}

/* Its structure ends before the ids of instances. */
int nvmlEventSetWait(struct event_set *set, void *event, unsigned milliseconds)
{
	nvmlEventData_t whole;

	VALID(event);
	int status = nvmlEventSetWait_v2(set, &whole, milliseconds);
	if (!status)
		memcpy(event, &whole, offsetof(nvmlEventData_t, gpuInstanceId));
	return status;
}
